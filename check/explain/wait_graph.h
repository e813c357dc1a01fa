/* Who waits for whom. The parties are a state's threads, and then its streams. */
#ifndef CHECK_EXPLAIN_WAIT_GRAPH_H
#define CHECK_EXPLAIN_WAIT_GRAPH_H

#include "state.h"

/* Seconds after which a party counts as waiting, and not as passing through. */
#define STALL_SECONDS 1.0

typedef enum wait_reason {
    /* What the program asked for. */
    FOR_LOCK,
    FOR_JOIN,
    FOR_SIGNAL, /* from somebody who has given it before, or has queued it */
    FOR_GUESS,  /* for somebody who might end the wait */
    FOR_STREAM,
    FOR_EVENT,
    FOR_DEVICE,
    FOR_CONTEXT_END,
    FOR_DEFAULT_STREAM,
    FOR_OWN_HOST_FUNCTION,

    /* What the driver adds unasked. */
    FOR_FREE,
    FOR_UNPIN,
    FOR_MODULE,
    FOR_STACK,
    FOR_FIRST_LOAD,
    FOR_PAGEABLE_COPY,
    FOR_FULL_QUEUE,
    FOR_OTHER_CALL,
    FOR_OTHER_HOST_FUNCTION,
    FOR_HARDWARE_QUEUE,
    WAIT_REASONS,
    FIRST_IMPLICIT = FOR_FREE,
} wait_reason;

/* A party moves only after all those to which it has an edge, but for those of FOR_SIGNAL, of which
 * one is enough. */
typedef struct edge {
    int from, to;
    wait_reason reason;
    bool certain;
    const call_state *load; /* for a first load */
} edge;

typedef struct party {
    const thread_state *thread; /* one of these two */
    const stream_state *stream;
    double seconds;

    bool ignored;        /* an idle stream, or a thread of the driver's at its own business */
    bool ownerless_wait; /* it waits for something that has no owner: a signal, a flag, a value */
    bool blocked;        /* it hopes, or waits for somebody who is stuck */
} party;

typedef struct wait_graph {
    const hang_state *state;
    int party_count, edge_count, edge_capacity;
    party *parties;
    edge *edges;
} wait_graph;

/* False if memory runs out; free it either way. */
bool wait_graph_build(wait_graph *w, const hang_state *state);
void wait_graph_free(wait_graph *w);

/* Whether it is at a wait-value, or in a graph that has one. */
bool stream_is_at_wait_value(const stream_state *stream);

/* For the two files that find the edges. Without memory, an edge is left out. */
void wait_graph_add_edge(wait_graph *w, edge e);
int wait_graph_stream_party(const wait_graph *w, int id); /* -1 if that stream has no work */
void add_thread_edges(wait_graph *w, int index);
void add_stream_edges(wait_graph *w, int index);

/* Adds edges to each stream of the context with work that is older than `order` and has one of
 * `traits`, if any are given. Returns how many. */
int wait_graph_add_streams(wait_graph *w, edge e, int context, uint64_t order, int traits);

/* Adds those that the default stream imposes on work or a wait of `call`'s stream. */
int wait_graph_add_default_stream(wait_graph *w, edge e, const call_state *call);

#endif
