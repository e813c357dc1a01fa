/* The wait-for graph. Its nodes, the parties, are a state's threads followed by its streams. */
#ifndef CHECK_EXPLAIN_WAIT_GRAPH_H
#define CHECK_EXPLAIN_WAIT_GRAPH_H

#include "state.h"

/* A shorter wait is taken for normal progress, and gets no edge. */
#define STALL_SECONDS 1.0

typedef enum wait_reason {
    /* Explicit waits. */
    FOR_LOCK,
    FOR_JOIN,
    FOR_SIGNAL, /* from a party that has signalled before, or has queued the write */
    FOR_GUESS,  /* for a party that might end an ownerless wait */
    FOR_STREAM,
    FOR_EVENT,
    FOR_DEVICE,
    FOR_CONTEXT_END,
    FOR_DEFAULT_STREAM,
    FOR_OWN_HOST_FUNCTION,

    /* Implicit synchronization by the driver. */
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

/* A party proceeds only after all the targets of its edges have. Of its FOR_SIGNAL edges, any one
 * is enough. */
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

    bool ignored;        /* an idle stream, or a driver thread outside a host function */
    bool ownerless_wait; /* it waits for a signal, a flag or a value */
    bool blocked;        /* it is in an ownerless wait, or waits for a blocked party */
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

/* The index of the stream with this ID, or -1 if it has no pending work. */
int wait_graph_stream_party(const wait_graph *w, int id);

#endif
