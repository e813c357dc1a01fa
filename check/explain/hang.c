/* Turns the wait-for graph into the report of a deadlock or a stall. */
#include "explain.h"

#include "describe.h"
#include "remedy.h"

#include <math.h>
#include <stdlib.h>

static double tenths(double seconds) {
    return round(10 * seconds) / 10;
}

/* The party's edge to a selected party, or to any if `selected` is NULL. Prefers a blocked
 * target. */
static const edge *step_of(const wait_graph *w, int index, const bool *selected) {
    const edge *found = NULL;

    for (const edge *e = w->edges; e < w->edges + w->edge_count; e++)
        if (e->from == index && e->reason != FOR_SIGNAL && (!selected || selected[e->to]) &&
            (!found || (w->parties[e->to].blocked && !w->parties[found->to].blocked)))
            found = e;
    return found;
}

/* The report begins with a thread in a CUDA call, which is what a debugger shows; failing that,
 * with the ownerless wait. */
static int first_in(const wait_graph *w, const cycle *c) {
    for (int i = 0; i < c->length; i++) {
        const thread_state *thread = w->parties[c->edges[i].from].thread;

        if (thread && thread->wait.kind == WAIT_CUDA)
            return i;
    }
    return 0;
}

static json_t *list_cycle(const wait_graph *w, const cycle *c, bool *listed) {
    const int first = first_in(w, c);
    json_t *list = json_array();

    for (int i = 0; i < c->length; i++) {
        const edge *e = &c->edges[(first + i) % c->length];

        listed[e->from] = true;
        if (e->reason != FOR_OWN_HOST_FUNCTION)
            json_array_append_new(list, describe_party(w, e->from, e, false));
    }
    return list;
}

static json_t *list_behind(const wait_graph *w, bool *listed) {
    json_t *list = json_array();

    for (bool more = true; more;) {
        more = false;
        for (int i = 0; i < w->party_count; i++) {
            const edge *step = listed[i] ? NULL : step_of(w, i, listed);

            if (!step)
                continue;
            listed[i] = more = true;
            if (step->reason != FOR_OWN_HOST_FUNCTION)
                json_array_append_new(list, describe_party(w, i, step, false));
        }
    }
    return list;
}

/* Any thread may be the one that a guess should have named. */
static json_t *list_others(const wait_graph *w, const cycle *c, const bool *listed) {
    json_t *list = json_array();

    for (int i = 0; c->edges[0].reason == FOR_GUESS && i < w->state->thread_count; i++)
        if (!listed[i] && w->state->threads[i].number)
            json_array_append_new(list, describe_party(w, i, step_of(w, i, NULL), false));
    return list;
}

static void add_alternative(const wait_graph *w, const cycle *other, void *list) {
    json_t *finding = json_object();

    describe_guess(w, other, finding);
    remedy_describe(w, other, finding);
    json_array_append_new(list, finding);
}

static json_t *list_alternatives(const wait_graph *w, const cycle *c) {
    json_t *list = json_array();

    cycle_visit_alternatives(w, c, add_alternative, list);
    return list;
}

static json_t *report_cycle(const wait_graph *w, const cycle *c) {
    bool *listed = calloc((size_t)w->party_count, sizeof *listed);
    json_t *finding = listed ? json_pack("{si sb sf}", "process", w->state->pid, "proven",
                                         c->proven, "seconds", tenths(c->seconds))
                             : NULL;

    if (finding) {
        remedy_describe(w, c, finding);
        json_object_set_new(finding, "cycle", list_cycle(w, c, listed));
        json_object_set_new(finding, "behind", list_behind(w, listed));
        json_object_set_new(finding, "others", list_others(w, c, listed));
        json_object_set_new(finding, "alternatives", list_alternatives(w, c));
    }
    free(listed);
    return finding;
}

verdict explain_deadlock(const hang_state *state) {
    verdict v = {0};
    wait_graph w;

    if (wait_graph_build(&w, state)) {
        const cycle c = cycle_find(&w);

        if (c.length)
            v = (verdict){.deadlock = report_cycle(&w, &c),
                          .due = c.due,
                          .final = c.proven || (c.due && c.seconds >= state->hang_timeout),
                          .longest = c.longest};
        free(c.edges);
    }
    wait_graph_free(&w);
    return v;
}

/* Seconds for which the longest stall has lasted. A call may be long because its streams have much
 * to do, and a program may be idle; neither counts. */
static double stall_of(const hang_state *state) {
    double longest = 0, all_threads = INFINITY;
    bool streams_move = false;

    for (const stream_state *s = state->streams; s < state->streams + state->stream_count; s++) {
        longest = fmax(longest, s->pending ? s->seconds : 0);
        streams_move |= s->pending && s->seconds < state->hang_timeout;
    }
    for (const thread_state *t = state->threads; t < state->threads + state->thread_count; t++) {
        const bool unbounded = t->wait.kind != WAIT_NONE && t->wait.kind != WAIT_SLEEP &&
                               !t->polling && t->timeout == 0;

        if (t->in_host_function)
            longest = fmax(longest, t->host_seconds);
        if (t->number && t->wait.kind == WAIT_CUDA && !streams_move)
            longest = fmax(longest, t->seconds);
        if (t->number)
            all_threads = fmin(all_threads, unbounded ? t->seconds : 0);
    }
    return streams_move || isinf(all_threads) ? longest : fmax(longest, all_threads);
}

bool explain_is_stalled(const hang_state *state) {
    return state->uses_cuda && stall_of(state) >= fmax(state->hang_timeout, STALL_SECONDS);
}

json_t *explain_stall(const hang_state *state) {
    json_t *threads = json_array(), *streams = json_array();
    wait_graph w;

    const bool built = wait_graph_build(&w, state);
    for (int i = 0; built && i < w.party_count; i++) {
        const party *p = &w.parties[i];

        if (p->thread && (p->ignored || describe_is_merged(&w, i)))
            continue;

        json_t *item =
            describe_party(&w, i, step_of(&w, describe_effective_party(&w, i), NULL), true);
        if (p->stream)
            json_object_set_new(item, "pending", json_integer(p->stream->pending));
        json_array_append_new(p->thread ? threads : streams, item);
    }
    wait_graph_free(&w);
    return json_pack("{si sf so so}", "process", state->pid, "seconds", tenths(stall_of(state)),
                     "threads", threads, "streams", streams);
}
