/* Searches the wait-for graph for a deadlock.
 *
 * There are two sorts of cycle. In one, every wait has an owner, and the cycle is a fact. In the
 * other, one party waits for a signal or a flag, and the cycle closes if the signaller is among
 * those that wait for that party. That is proven only if no other party is left that could
 * signal. */
#include "cycle.h"

#include <stdlib.h>
#include <string.h>

/* Seconds before a likely cycle is reported: if no other party could break it, and if one could. */
#define REPORT_DELAY 2.0
#define REPORT_DELAY_WITH_ACTIVE_THREADS 6.0

/* A sleep that began within these seconds of the cycle counts as one long sleep, not as a loop. */
#define FIRST_SLEEP_WINDOW 2.0

/* How likely a party is to be the signaller of an ownerless wait, from least to most. */
enum {
    RANK_NONE,
    RANK_IDLE,
    RANK_SAME_FUNCTION,
    RANK_WAITING,
    RANK_EXCLUDED,
    RANK_BLOCKED_CALL,
    RANK_BLOCKED_LAUNCH,
    RANK_BLOCKED_WORK,
    RANK_LOADING,
    RANK_SAME_ADDRESS,
    RANK_KNOWN,
};

/* The parties that are not blocked, and so could still signal. */
typedef struct unblocked_counts {
    int active, polling;
    int long_sleepers;  /* asleep until after the hang timeout */
    int short_sleepers; /* in one long sleep that ends before that */
} unblocked_counts;

typedef struct search {
    const wait_graph *w;
    const edge **next; /* each party's first edge on a shortest path to the goal */
    int *queue;
    cycle candidate, best;
    int best_score;
} search;

typedef enum edge_filter {
    CERTAIN_EDGES,
    OWNED_EDGES,
    ALL_EDGES,
} edge_filter;

static bool passes_filter(const edge *e, edge_filter allowed) {
    return allowed == ALL_EDGES ||
           (e->reason != FOR_SIGNAL && (e->certain || allowed == OWNED_EDGES));
}

static void find_paths_to(search *s, int goal, edge_filter allowed) {
    const wait_graph *w = s->w;
    int count = 1;

    memset(s->next, 0, (size_t)w->party_count * sizeof *s->next);
    s->queue[0] = goal;
    for (int taken = 0; taken < count; taken++) {
        /* The stream of a host function is as near as the function itself, so it comes first. */
        for (int own = 1; own >= 0; own--) {
            for (const edge *e = w->edges; e < w->edges + w->edge_count; e++) {
                if (e->to != s->queue[taken] || s->next[e->from] || !passes_filter(e, allowed) ||
                    (e->reason == FOR_OWN_HOST_FUNCTION) != own)
                    continue;
                s->next[e->from] = e;
                if (e->from != goal)
                    s->queue[count++] = e->from;
            }
        }
    }
}

/* Builds the candidate from `first` and the path back from its target. A guessed edge closes the
 * cycle if there is no such path. */
static void build_candidate(search *s, edge first) {
    cycle *c = &s->candidate;

    *c = (cycle){.edges = c->edges, .length = 1, .seconds = s->w->parties[first.from].seconds};
    c->edges[0] = first;
    for (int at = first.to; at != first.from; at = c->edges[c->length++].to)
        c->edges[c->length] =
            s->next[at] ? *s->next[at] : (edge){.from = at, .to = first.from, .reason = FOR_GUESS};

    for (int i = 0; i < c->length; i++) {
        const double seconds = s->w->parties[c->edges[i].from].seconds;

        c->seconds = seconds < c->seconds ? seconds : c->seconds;
        c->longest = seconds > c->longest ? seconds : c->longest;
    }
}

static void keep_if_better(search *s, int score) {
    if (s->best.length && (score < s->best_score ||
                           (score == s->best_score && s->candidate.length >= s->best.length)))
        return;

    const cycle spare = s->best;
    s->best = s->candidate;
    s->candidate = spare;
    s->best_score = score;
}

static bool lasted(const search *s, double seconds) {
    return s->candidate.seconds >= seconds || s->candidate.seconds >= s->w->state->hang_timeout;
}

static void find_owned_cycle(search *s, edge_filter allowed) {
    for (int i = 0; i < s->w->party_count; i++) {
        if (!s->w->parties[i].blocked)
            continue;
        find_paths_to(s, i, allowed);
        if (!s->next[i])
            continue;
        build_candidate(s, *s->next[i]);
        s->candidate.proven = allowed == CERTAIN_EDGES;
        s->candidate.due = s->candidate.proven || lasted(s, REPORT_DELAY);

        /* A cycle begins with its host function, whichever thread is the oldest. */
        const thread_state *first = s->w->parties[i].thread;
        keep_if_better(s, first && first->in_host_function);
    }
}

static bool wait_graph_for_memory(const party *p) {
    return !p->thread || p->thread->wait.kind == WAIT_SLEEP || p->thread->wait.kind == WAIT_BUSY;
}

static unblocked_counts count_unblocked(const wait_graph *w, const party *waiter, double seconds) {
    unblocked_counts o = {.active = w->state->has_peers && wait_graph_for_memory(waiter)};

    for (const party *p = w->parties; p < w->parties + w->party_count; p++) {
        const thread_state *t = p->thread;

        if (p->ignored || p->blocked || (!t && !wait_graph_for_memory(waiter)))
            continue;
        if (t && t->polling && t->wait.kind != WAIT_CUDA)
            o.polling++;
        else if (t && t->timeout > 0 && seconds + t->timeout >= w->state->hang_timeout)
            o.long_sleepers++;
        else if (t && t->timeout > 0 && t->seconds + FIRST_SLEEP_WINDOW >= seconds)
            o.short_sleepers++;
        else
            o.active++;
    }
    return o;
}

/* Whether every party waits without a timeout: for a signal, or certainly for a blocked party. */
static bool all_are_blocked(const wait_graph *w) {
    if (w->state->has_handlers || w->state->has_unseen_work)
        return false;

    for (int i = 0; i < w->party_count; i++) {
        const party *p = &w->parties[i];
        bool sure = p->ignored || (p->blocked && p->ownerless_wait && !wait_graph_for_memory(p) &&
                                   !p->thread->polling && p->thread->timeout == 0);

        for (const edge *e = w->edges; !sure && e < w->edges + w->edge_count; e++)
            sure =
                e->from == i && e->certain && e->reason != FOR_SIGNAL && w->parties[e->to].blocked;
        if (!sure)
            return false;
    }
    return true;
}

/* Those that meet at a barrier are peers, which run the same function. At any other wait they are
 * a producer and a consumer, which do not. */
static int host_function_rank(const thread_state *waiter, const call_state *held) {
    const bool same = held->object == waiter->host_address;

    if (waiter->wait.kind == WAIT_BARRIER)
        return same ? RANK_BLOCKED_WORK : RANK_EXCLUDED;
    return same ? RANK_SAME_FUNCTION : RANK_BLOCKED_WORK;
}

/* A download on the default stream is just how a program waits for a kernel's result. */
static bool is_setter_behind_default_stream(const edge *step, const call_state *call) {
    return step->reason == FOR_DEFAULT_STREAM &&
           (call->work == WORK_KERNEL || call->work == WORK_UPLOAD || call->work == WORK_COPY);
}

static int stream_rank(const party *waiter, const stream_state *stream, const edge *step) {
    const call_state *head = &stream->head;

    if (step->reason == FOR_OTHER_HOST_FUNCTION && waiter->thread)
        return host_function_rank(waiter->thread, head);
    if (step->reason == FOR_OWN_HOST_FUNCTION ||
        (!wait_graph_for_memory(waiter) && head->work != WORK_HOST))
        return RANK_NONE;
    if (waiter->stream && head->work == WORK_WRITE_VALUE &&
        head->object == waiter->stream->head.object)
        return RANK_SAME_ADDRESS;
    if (step->reason == FOR_FIRST_LOAD && head->order == step->load->order)
        return RANK_LOADING;
    if (step->reason >= FIRST_IMPLICIT)
        return RANK_BLOCKED_WORK;
    return is_setter_behind_default_stream(step, head) ? RANK_EXCLUDED : RANK_IDLE;
}

static int signaller_rank(const search *s, int waiter, int index) {
    const wait_graph *w = s->w;
    const party *p = &w->parties[index];
    const edge *step = s->next[index];

    if (!step)
        return index != waiter && p->thread && p->ownerless_wait && p->thread->number ? RANK_IDLE
                                                                                      : RANK_NONE;
    for (const edge *e = w->edges; e < w->edges + w->edge_count; e++)
        if (e->from == waiter && e->to == index && e->reason == FOR_SIGNAL)
            return RANK_KNOWN;
    if (index == waiter)
        return RANK_NONE;
    if (p->stream)
        return stream_rank(&w->parties[waiter], p->stream, step);
    if (step->reason >= FIRST_IMPLICIT)
        return step->reason == FOR_OTHER_CALL && p->thread->call.kind == CALL_QUEUE
                   ? RANK_BLOCKED_LAUNCH
                   : RANK_BLOCKED_CALL;
    if (step->reason == FOR_LOCK || is_setter_behind_default_stream(step, &p->thread->call))
        return RANK_EXCLUDED;
    return p->thread->wait.kind == WAIT_CUDA ? RANK_WAITING : RANK_IDLE;
}

/* A program that waits explicitly for a kernel may just have a long one. So a kernel counts as
 * spinning only if the driver, a lock or the default stream blocks another party behind it. */
static bool is_plausible(const search *s, const party *waiter, int rank, unblocked_counts o) {
    bool implicit = false, in_cuda = false;

    for (const edge *e = s->candidate.edges; e < s->candidate.edges + s->candidate.length; e++) {
        const party *p = &s->w->parties[e->from];

        implicit |= e->reason >= FIRST_IMPLICIT;
        in_cuda |= p->stream || p->thread->in_host_function;
    }
    if (!in_cuda)
        return s->candidate.proven && s->next[s->candidate.edges[0].to];
    if (implicit && rank != RANK_SAME_FUNCTION)
        return true;
    if (waiter->thread || rank == RANK_KNOWN)
        return !o.active && !o.short_sleepers;

    const call_state *head = &waiter->stream->head;
    return !o.active && !o.short_sleepers && !o.polling && !o.long_sleepers &&
           (head->work == WORK_WAIT_VALUE || head->traits & TRAIT_HAS_WAIT_VALUE ||
            (rank == RANK_EXCLUDED && head->traits & TRAIT_POLLS));
}

static void find_signal_cycle(search *s, int waiter, bool proven) {
    const wait_graph *w = s->w;
    const party *p = &w->parties[waiter];

    find_paths_to(s, waiter, ALL_EDGES);
    for (int i = 0; i < w->party_count; i++) {
        const int rank = w->parties[i].blocked ? signaller_rank(s, waiter, i) : RANK_NONE;

        if (rank == RANK_NONE || (!s->next[i] && p->thread && !p->thread->in_host_function))
            continue;
        build_candidate(
            s,
            (edge){.from = waiter, .to = i, .reason = rank == RANK_KNOWN ? FOR_SIGNAL : FOR_GUESS});
        s->candidate.proven = proven;

        const unblocked_counts o = count_unblocked(w, p, s->candidate.seconds);
        if (!is_plausible(s, p, rank, o))
            continue;
        s->candidate.due =
            proven ||
            (!o.short_sleepers &&
             lasted(s, o.active || o.polling ? REPORT_DELAY_WITH_ACTIVE_THREADS : REPORT_DELAY));

        /* A wait that blocks a stream ranks above that of an ordinary thread. */
        keep_if_better(s, rank + (!p->thread || p->thread->in_host_function ? RANK_KNOWN : 0));
    }
}

/* False if memory runs out; call search_end() either way. */
static bool search_begin(search *s, const wait_graph *w) {
    const size_t capacity = (size_t)w->party_count + 1;

    *s = (search){.w = w,
                  .next = calloc(capacity, sizeof *s->next),
                  .queue = calloc(capacity, sizeof *s->queue),
                  .candidate.edges = calloc(capacity, sizeof(edge)),
                  .best.edges = calloc(capacity, sizeof(edge))};
    return s->next && s->queue && s->candidate.edges && s->best.edges;
}

static cycle search_end(search *s) {
    free(s->next);
    free(s->queue);
    free(s->candidate.edges);
    return s->best;
}

cycle cycle_find(const wait_graph *w) {
    search s;

    if (search_begin(&s, w)) {
        find_owned_cycle(&s, CERTAIN_EDGES);
        if (!s.best.length)
            find_owned_cycle(&s, OWNED_EDGES);

        const bool found = s.best.length > 0, proven = !found && all_are_blocked(w);
        for (int i = 0; !found && i < w->party_count; i++)
            if (w->parties[i].blocked && w->parties[i].ownerless_wait)
                find_signal_cycle(&s, i, proven);
    }
    return search_end(&s);
}

void cycle_visit_alternatives(const wait_graph *w, const cycle *c,
                              void (*visit)(const wait_graph *w, const cycle *other, void *user),
                              void *user) {
    const edge guess = c->edges[0];
    bool visited[WAIT_REASONS] = {0};
    search s;

    if (guess.reason != FOR_GUESS || c->length < 2)
        return;
    visited[c->edges[1].reason] = true;
    if (search_begin(&s, w)) {
        find_paths_to(&s, guess.from, ALL_EDGES);

        const bool ambiguous = signaller_rank(&s, guess.from, guess.to) < RANK_SAME_ADDRESS;
        for (int i = 0; ambiguous && i < w->party_count; i++) {
            const edge *step = s.next[i];

            if (!step || visited[step->reason] || signaller_rank(&s, guess.from, i) < RANK_EXCLUDED)
                continue;
            visited[step->reason] = true;
            build_candidate(&s, (edge){.from = guess.from, .to = i, .reason = FOR_GUESS});
            visit(w, &s.candidate, user);
        }
    }
    free(search_end(&s).edges);
}
