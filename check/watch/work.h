/* The work that is pending on each stream of a process, as its events tell. */
#ifndef CHECK_WATCH_WORK_H
#define CHECK_WATCH_WORK_H

#include "hash_table.h"
#include "trace.h"

#include <stdbool.h>

enum {
    WORK_LOADS = 256
};

typedef struct work_item {
    trace_call call;
    uint32_t awaited_stream;
    uint64_t awaited_order;
    double ran; /* seconds for which the poller found it first and runnable */
} work_item;

typedef struct work_stream {
    uint32_t id, context;
    uint16_t traits;
    bool ended;
    double head_since; /* when its first item became the first */
    size_t first, count, capacity;
    work_item *items; /* a ring */
} work_stream;

/* Zero-initialise it. */
typedef struct work {
    work_stream *streams;
    size_t stream_count;
    hash_table event_streams, event_orders; /* by the program's events, as last recorded */
    trace_call loads[WORK_LOADS];           /* a ring */
    uint64_t load_count;
} work;

typedef void work_observer(const work *w, const work_item *done, void *state);

/* Applies an event at the time `now`, and calls `observe` for each item that it completes. */
void work_apply(work *w, const trace_event *event, double now, work_observer *observe, void *state);

/* After events were lost, nothing is known to be pending. */
void work_reset(work *w);
void work_free(work *w);

work_item *work_at(const work_stream *stream, size_t index);

/* Fills in where the event that `item` waits for was last recorded, if that was before it. */
void work_find_awaited(const work *w, work_item *item);

/* Likewise for a wait-value: where a write of just that value is pending, if one is. */
void work_find_writer(const work *w, work_item *item);

/* Whether the stream's first item waits because of the default stream's implicit
 * synchronization. */
bool work_waits_for_default_stream(const work *w, const work_stream *stream);

#endif
