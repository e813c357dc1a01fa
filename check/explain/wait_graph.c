/* Builds the wait-for graph from a state, and finds which parties are blocked. */
#include "wait_graph.h"

#include <stdlib.h>

void wait_graph_add_edge(wait_graph *w, edge e) {
    if (w->edge_count == w->edge_capacity) {
        const int capacity = 2 * w->edge_capacity + w->party_count;
        edge *more = realloc(w->edges, (size_t)capacity * sizeof *more);

        if (!more)
            return;
        w->edges = more;
        w->edge_capacity = capacity;
    }
    w->edges[w->edge_count++] = e;
}

int wait_graph_stream_party(const wait_graph *w, int id) {
    for (int i = 0; i < w->state->stream_count; i++)
        if (w->state->streams[i].id == id && w->state->streams[i].pending)
            return w->state->thread_count + i;
    return -1;
}

int wait_graph_add_streams(wait_graph *w, edge e, int context, uint64_t order, int traits) {
    int added = 0;

    for (e.to = w->state->thread_count; e.to < w->party_count; e.to++) {
        const stream_state *stream = w->parties[e.to].stream;

        if (e.to != e.from && stream->pending && stream->head.context == context &&
            stream->head.order < order && (!traits || stream->traits & traits)) {
            wait_graph_add_edge(w, e);
            added++;
        }
    }
    return added;
}

int wait_graph_add_default_stream(wait_graph *w, edge e, const call_state *call) {
    e.reason = FOR_DEFAULT_STREAM;
    if (call->traits & TRAIT_DEFAULT_STREAM)
        return wait_graph_add_streams(w, e, call->context, call->order, TRAIT_BLOCKING_STREAM);
    if (call->traits & TRAIT_BLOCKING_STREAM)
        return wait_graph_add_streams(w, e, call->context, call->order, TRAIT_DEFAULT_STREAM);
    return 0;
}

/* A party in an ownerless wait counts as unblocked if it has known signallers and none is
 * blocked. */
static bool stays_blocked(const wait_graph *w, int index) {
    bool has_signaller = false;

    for (const edge *e = w->edges; e < w->edges + w->edge_count; e++) {
        if (e->from != index)
            continue;
        if (w->parties[e->to].blocked)
            return true;
        has_signaller |= e->reason == FOR_SIGNAL;
    }
    return w->parties[index].ownerless_wait && !has_signaller;
}

/* A fixed point: all start as blocked, and progress spreads from those that wait for nobody. */
static void find_blocked(wait_graph *w) {
    for (int i = 0; i < w->party_count; i++)
        w->parties[i].blocked = !w->parties[i].ignored;

    for (bool changed = true; changed;) {
        changed = false;
        for (int i = 0; i < w->party_count; i++) {
            if (w->parties[i].blocked && !stays_blocked(w, i)) {
                w->parties[i].blocked = false;
                changed = true;
            }
        }
    }
}

bool wait_graph_build(wait_graph *w, const hang_state *state) {
    *w = (wait_graph){.state = state, .party_count = state->thread_count + state->stream_count};
    w->parties = calloc((size_t)w->party_count + 1, sizeof *w->parties);
    if (!w->parties)
        return false;

    for (int i = 0; i < state->thread_count; i++) {
        const thread_state *thread = &state->threads[i];

        w->parties[i] = (party){.thread = thread,
                                .seconds = thread->seconds,
                                .ignored = !thread->number && !thread->in_host_function};
    }
    for (int i = 0; i < state->stream_count; i++) {
        const stream_state *stream = &state->streams[i];

        w->parties[state->thread_count + i] =
            (party){.stream = stream, .seconds = stream->seconds, .ignored = !stream->pending};
    }

    for (int i = 0; i < w->party_count; i++)
        if (!w->parties[i].ignored && w->parties[i].seconds >= STALL_SECONDS)
            (w->parties[i].thread ? add_thread_edges : add_stream_edges)(w, i);
    find_blocked(w);
    return true;
}

void wait_graph_free(wait_graph *w) {
    free(w->parties);
    free(w->edges);
}
