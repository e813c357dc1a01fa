/* Who waits for whom. The parties are a state's threads, and then its streams. */
#ifndef CHECK_EXPLAIN_WAITS_H
#define CHECK_EXPLAIN_WAITS_H

#include "state.h"

/* Seconds after which a party counts as waiting, and not as passing through. */
#define STALL 1.0

typedef enum reason {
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
    REASONS,
    FIRST_UNASKED = FOR_FREE,
} reason;

/* A party moves only after all those to which it has an edge, but for those of FOR_SIGNAL, of which
 * one is enough. */
typedef struct edge {
    int from, to;
    reason why;
    bool certain;
    const call_state *load; /* for a first load */
} edge;

typedef struct party {
    const thread_state *thread; /* one of these two */
    const stream_state *stream;
    double seconds;

    bool absent; /* an idle stream, or a thread of the driver's at its own business */
    bool hopes;  /* it waits for something that has no owner: a signal, a flag, a value */
    bool stuck;  /* it hopes, or waits for somebody who is stuck */
} party;

typedef struct waits {
    const hang_state *state;
    int party_count, edge_count, edge_room;
    party *parties;
    edge *edges;
} waits;

/* False if memory runs out; free it either way. */
bool waits_build(waits *w, const hang_state *state);
void waits_free(waits *w);

/* Whether it is at a wait-value, or in a graph that has one. */
bool waits_is_parked(const stream_state *stream);

/* For the two files that find the edges. Without memory, an edge is left out. */
void waits_add(waits *w, edge e);
int waits_stream_party(const waits *w, int id); /* -1 if that stream has no work */
void waits_of_thread(waits *w, int index);
void waits_of_stream(waits *w, int index);

/* Adds edges to each stream of the context with work that is older than `order` and has one of
 * `traits`, if any are given. Returns how many. */
int waits_add_streams(waits *w, edge e, int context, uint64_t order, int traits);

/* Adds those that the default stream imposes on work or a wait of `call`'s stream. */
int waits_add_default_stream(waits *w, edge e, const call_state *call);

#endif
