/* Cycles are of two sorts. In one every wait has an owner, and the cycle is a fact. In the other
 * one party hopes for a signal or a flag, and the cycle closes if whoever should give it is among
 * those that wait for that party. That is proven only if nobody else is left who could. */
#include "cycle.h"

#include <stdlib.h>
#include <string.h>

/* Seconds before a likely cycle is reported: with nobody else who could break it, and with some. */
#define EARLY 2.0
#define LATE 6.0

/* A sleep that began this soon after the cycle still counts as its sleeper's first. */
#define FIRST_SLEEP 2.0

/* How well a party fits as the one that should end a hope. */
enum {
    FITS_NOT,
    FITS_IDLE,
    FITS_SAME_FUNCTION,
    FITS_WAITING,
    FITS_SHUT_OUT,
    FITS_HELD_CALL,
    FITS_HELD_LAUNCH,
    FITS_HELD_WORK,
    FITS_LOADING,
    FITS_SAME_ADDRESS,
    FITS_KNOWN,
};

/* Those that are not stuck. */
typedef struct others {
    int active, ticking;
    int dormant;  /* asleep until the patience has run out */
    int rescuers; /* in one long sleep that ends before that */
} others;

typedef struct search {
    const waits *w;
    const edge **next; /* each party's first step on a shortest way to the goal */
    int *queue;
    cycle trial, best;
    int best_score;
} search;

typedef enum roads {
    CERTAIN_ROADS,
    OWNED_ROADS,
    ALL_ROADS,
} roads;

static bool is_open(const edge *e, roads allowed) {
    return allowed == ALL_ROADS || (e->why != FOR_SIGNAL && (e->certain || allowed == OWNED_ROADS));
}

static void find_ways_to(search *s, int goal, roads allowed) {
    const waits *w = s->w;
    int count = 1;

    memset(s->next, 0, (size_t)w->party_count * sizeof *s->next);
    s->queue[0] = goal;
    for (int taken = 0; taken < count; taken++) {
        /* The stream of a host function is as near as the function itself, so it comes first. */
        for (int own = 1; own >= 0; own--) {
            for (const edge *e = w->edges; e < w->edges + w->edge_count; e++) {
                if (e->to != s->queue[taken] || s->next[e->from] || !is_open(e, allowed) ||
                    (e->why == FOR_OWN_HOST_FUNCTION) != own)
                    continue;
                s->next[e->from] = e;
                if (e->from != goal)
                    s->queue[count++] = e->from;
            }
        }
    }
}

/* Makes the trial cycle of `first`, and of the way back from its end, which a guess closes if there
 * is none. */
static void trace(search *s, edge first) {
    cycle *c = &s->trial;

    *c = (cycle){.edges = c->edges, .length = 1, .seconds = s->w->parties[first.from].seconds};
    c->edges[0] = first;
    for (int at = first.to; at != first.from; at = c->edges[c->length++].to)
        c->edges[c->length] =
            s->next[at] ? *s->next[at] : (edge){.from = at, .to = first.from, .why = FOR_GUESS};

    for (int i = 0; i < c->length; i++) {
        const double seconds = s->w->parties[c->edges[i].from].seconds;

        c->seconds = seconds < c->seconds ? seconds : c->seconds;
        c->longest = seconds > c->longest ? seconds : c->longest;
    }
}

static void keep_if_better(search *s, int score) {
    if (s->best.length &&
        (score < s->best_score || (score == s->best_score && s->trial.length >= s->best.length)))
        return;

    const cycle spare = s->best;
    s->best = s->trial;
    s->trial = spare;
    s->best_score = score;
}

static bool lasted(const search *s, double seconds) {
    return s->trial.seconds >= seconds || s->trial.seconds >= s->w->state->patience;
}

static void find_owned(search *s, roads allowed) {
    for (int i = 0; i < s->w->party_count; i++) {
        if (!s->w->parties[i].stuck)
            continue;
        find_ways_to(s, i, allowed);
        if (!s->next[i])
            continue;
        trace(s, *s->next[i]);
        s->trial.proven = allowed == CERTAIN_ROADS;
        s->trial.due = s->trial.proven || lasted(s, EARLY);

        /* A cycle begins with its host function, whichever thread is the oldest. */
        const thread_state *first = s->w->parties[i].thread;
        keep_if_better(s, first && first->in_host_function);
    }
}

static bool waits_for_memory(const party *p) {
    return !p->thread || p->thread->wait.kind == WAIT_SLEEP || p->thread->wait.kind == WAIT_BUSY;
}

static others count_others(const waits *w, const party *hoper, double seconds) {
    others o = {.active = w->state->has_peers && waits_for_memory(hoper)};

    for (const party *p = w->parties; p < w->parties + w->party_count; p++) {
        const thread_state *t = p->thread;

        if (p->absent || p->stuck || (!t && !waits_for_memory(hoper)))
            continue;
        if (t && t->polling && t->wait.kind != WAIT_CUDA)
            o.ticking++;
        else if (t && t->timeout > 0 && seconds + t->timeout >= w->state->patience)
            o.dormant++;
        else if (t && t->timeout > 0 && t->seconds + FIRST_SLEEP >= seconds)
            o.rescuers++;
        else
            o.active++;
    }
    return o;
}

/* Whether every party waits without limit, for a signal or for certain for another such party. */
static bool nobody_is_left(const waits *w) {
    if (w->state->has_handlers || w->state->has_unseen_work)
        return false;

    for (int i = 0; i < w->party_count; i++) {
        const party *p = &w->parties[i];
        bool sure = p->absent || (p->stuck && p->hopes && !waits_for_memory(p) &&
                                  !p->thread->polling && p->thread->timeout == 0);

        for (const edge *e = w->edges; !sure && e < w->edges + w->edge_count; e++)
            sure = e->from == i && e->certain && e->why != FOR_SIGNAL && w->parties[e->to].stuck;
        if (!sure)
            return false;
    }
    return true;
}

/* Those that meet at a barrier are peers, which run the same function. At any other wait they are
 * a producer and a consumer, which do not. */
static int host_function_fit(const thread_state *hoper, const call_state *held) {
    const bool same = held->object == hoper->host_address;

    if (hoper->wait.kind == WAIT_BARRIER)
        return same ? FITS_HELD_WORK : FITS_SHUT_OUT;
    return same ? FITS_SAME_FUNCTION : FITS_HELD_WORK;
}

/* A download on the default stream is just how a program waits for a kernel's result. */
static bool is_shut_out_setter(const edge *step, const call_state *call) {
    return step->why == FOR_DEFAULT_STREAM &&
           (call->work == WORK_KERNEL || call->work == WORK_UPLOAD || call->work == WORK_COPY);
}

static int stream_fit(const party *hoper, const stream_state *stream, const edge *step) {
    const call_state *head = &stream->head;

    if (step->why == FOR_OTHER_HOST_FUNCTION && hoper->thread)
        return host_function_fit(hoper->thread, head);
    if (step->why == FOR_OWN_HOST_FUNCTION || (!waits_for_memory(hoper) && head->work != WORK_HOST))
        return FITS_NOT;
    if (hoper->stream && head->work == WORK_WRITE_VALUE &&
        head->object == hoper->stream->head.object)
        return FITS_SAME_ADDRESS;
    if (step->why == FOR_FIRST_LOAD && head->order == step->load->order)
        return FITS_LOADING;
    if (step->why >= FIRST_UNASKED)
        return FITS_HELD_WORK;
    return is_shut_out_setter(step, head) ? FITS_SHUT_OUT : FITS_IDLE;
}

static int fit(const search *s, int hoper, int index) {
    const waits *w = s->w;
    const party *p = &w->parties[index];
    const edge *step = s->next[index];

    if (!step)
        return index != hoper && p->thread && p->hopes && p->thread->number ? FITS_IDLE : FITS_NOT;
    for (const edge *e = w->edges; e < w->edges + w->edge_count; e++)
        if (e->from == hoper && e->to == index && e->why == FOR_SIGNAL)
            return FITS_KNOWN;
    if (index == hoper)
        return FITS_NOT;
    if (p->stream)
        return stream_fit(&w->parties[hoper], p->stream, step);
    if (step->why >= FIRST_UNASKED)
        return step->why == FOR_OTHER_CALL && p->thread->call.kind == CALL_QUEUE ? FITS_HELD_LAUNCH
                                                                                 : FITS_HELD_CALL;
    if (step->why == FOR_LOCK || is_shut_out_setter(step, &p->thread->call))
        return FITS_SHUT_OUT;
    return p->thread->wait.kind == WAIT_CUDA ? FITS_WAITING : FITS_IDLE;
}

/* A program that asks to wait for a kernel may just have a long one; so a kernel is blamed only if
 * the driver, a lock or the default stream shuts somebody out behind it. */
static bool is_credible(const search *s, const party *hoper, int fitness, others o) {
    bool unasked = false, in_cuda = false;

    for (const edge *e = s->trial.edges; e < s->trial.edges + s->trial.length; e++) {
        const party *p = &s->w->parties[e->from];

        unasked |= e->why >= FIRST_UNASKED;
        in_cuda |= p->stream || p->thread->in_host_function;
    }
    if (!in_cuda)
        return s->trial.proven && s->next[s->trial.edges[0].to];
    if (unasked && fitness != FITS_SAME_FUNCTION)
        return true;
    if (hoper->thread || fitness == FITS_KNOWN)
        return !o.active && !o.rescuers;

    const call_state *head = &hoper->stream->head;
    return !o.active && !o.rescuers && !o.ticking && !o.dormant &&
           (head->work == WORK_WAIT_VALUE || head->traits & TRAIT_HAS_WAIT_VALUE ||
            (fitness == FITS_SHUT_OUT && head->traits & TRAIT_POLLS));
}

static void find_hoped(search *s, int hoper, bool proven) {
    const waits *w = s->w;
    const party *p = &w->parties[hoper];

    find_ways_to(s, hoper, ALL_ROADS);
    for (int i = 0; i < w->party_count; i++) {
        const int fitness = w->parties[i].stuck ? fit(s, hoper, i) : FITS_NOT;

        if (fitness == FITS_NOT || (!s->next[i] && p->thread && !p->thread->in_host_function))
            continue;
        trace(
            s,
            (edge){.from = hoper, .to = i, .why = fitness == FITS_KNOWN ? FOR_SIGNAL : FOR_GUESS});
        s->trial.proven = proven;

        const others o = count_others(w, p, s->trial.seconds);
        if (!is_credible(s, p, fitness, o))
            continue;
        s->trial.due = proven || (!o.rescuers && lasted(s, o.active || o.ticking ? LATE : EARLY));

        /* What holds a stream comes before a thread that only waits with the rest. */
        keep_if_better(s, fitness + (!p->thread || p->thread->in_host_function ? FITS_KNOWN : 0));
    }
}

/* False if memory runs out; end it either way. */
static bool search_begin(search *s, const waits *w) {
    const size_t room = (size_t)w->party_count + 1;

    *s = (search){.w = w,
                  .next = calloc(room, sizeof *s->next),
                  .queue = calloc(room, sizeof *s->queue),
                  .trial.edges = calloc(room, sizeof(edge)),
                  .best.edges = calloc(room, sizeof(edge))};
    return s->next && s->queue && s->trial.edges && s->best.edges;
}

static cycle search_end(search *s) {
    free(s->next);
    free(s->queue);
    free(s->trial.edges);
    return s->best;
}

cycle cycle_find(const waits *w) {
    search s;

    if (search_begin(&s, w)) {
        find_owned(&s, CERTAIN_ROADS);
        if (!s.best.length)
            find_owned(&s, OWNED_ROADS);

        const bool found = s.best.length > 0, proven = !found && nobody_is_left(w);
        for (int i = 0; !found && i < w->party_count; i++)
            if (w->parties[i].stuck && w->parties[i].hopes)
                find_hoped(&s, i, proven);
    }
    return search_end(&s);
}

void cycle_visit_alternatives(const waits *w, const cycle *c,
                              void (*visit)(const waits *w, const cycle *other, void *user),
                              void *user) {
    const edge guess = c->edges[0];
    bool visited[REASONS] = {0};
    search s;

    if (guess.why != FOR_GUESS || c->length < 2)
        return;
    visited[c->edges[1].why] = true;
    if (search_begin(&s, w)) {
        find_ways_to(&s, guess.from, ALL_ROADS);

        const bool in_doubt = fit(&s, guess.from, guess.to) < FITS_SAME_ADDRESS;
        for (int i = 0; in_doubt && i < w->party_count; i++) {
            const edge *step = s.next[i];

            if (!step || visited[step->why] || fit(&s, guess.from, i) < FITS_SHUT_OUT)
                continue;
            visited[step->why] = true;
            trace(&s, (edge){.from = guess.from, .to = i, .why = FOR_GUESS});
            visit(w, &s.trial, user);
        }
    }
    free(search_end(&s).edges);
}
