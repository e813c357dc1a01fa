/* A queue for each stream. Without memory, work goes unrecorded. */
#include "work.h"

#include <stdlib.h>

enum {
    INITIAL_CAPACITY = 16
};

work_item *work_at(const work_stream *stream, size_t index) {
    return &stream->items[(stream->first + index) % stream->capacity];
}

static work_stream *find_stream(const work *w, uint32_t id) {
    for (size_t i = 0; i < w->stream_count; i++)
        if (w->streams[i].id == id)
            return &w->streams[i];
    return NULL;
}

static work_stream *add_stream(work *w, const trace_call *call) {
    work_stream *more = realloc(w->streams, (w->stream_count + 1) * sizeof *more);

    if (!more)
        return NULL;
    w->streams = more;
    more[w->stream_count] =
        (work_stream){.id = call->stream,
                      .context = call->context,
                      .traits = call->traits & (TRAIT_DEFAULT_STREAM | TRAIT_BLOCKING_STREAM)};
    return &more[w->stream_count++];
}

static bool reserve(work_stream *stream) {
    if (stream->count < stream->capacity)
        return true;

    const size_t capacity = stream->capacity ? 2 * stream->capacity : INITIAL_CAPACITY;
    work_item *items = calloc(capacity, sizeof *items);
    if (!items)
        return false;
    for (size_t i = 0; i < stream->capacity; i++)
        items[i] = *work_at(stream, i);
    free(stream->items);
    stream->items = items;
    stream->capacity = capacity;
    stream->first = 0;
    return true;
}

void work_find_awaited(const work *w, work_item *item) {
    const uint64_t order = hash_table_get(&w->event_orders, item->call.object);

    if (order > item->call.order)
        return;
    item->awaited_order = order;
    item->awaited_stream = (uint32_t)hash_table_get(&w->event_streams, item->call.object);
}

void work_find_writer(const work *w, work_item *item) {
    for (const work_stream *s = w->streams; s < w->streams + w->stream_count; s++) {
        for (size_t i = 0; i < s->count; i++) {
            const trace_call *write = &work_at(s, i)->call;

            if (write->work == WORK_WRITE_VALUE && write->object == item->call.object &&
                write->value == item->call.value &&
                (!item->awaited_order || write->order < item->awaited_order)) {
                item->awaited_stream = s->id;
                item->awaited_order = write->order;
            }
        }
    }
}

static void queue(work *w, const trace_call *call, double now) {
    work_stream *stream = find_stream(w, call->stream);
    work_item item = {.call = *call};

    if (!stream)
        stream = add_stream(w, call);
    if (!stream || !reserve(stream))
        return;
    if (call->work == WORK_WAIT_EVENT)
        work_find_awaited(w, &item);
    if (call->work == WORK_RECORD_EVENT) {
        hash_table_set(&w->event_streams, call->object, call->stream);
        hash_table_set(&w->event_orders, call->object, call->order);
    }
    if (stream->count == 0)
        stream->head_since = now;
    *work_at(stream, stream->count++) = item;
}

static void finish(work *w, const trace_call *last, double now, work_observer *observe,
                   void *state) {
    work_stream *stream = find_stream(w, last->stream);
    size_t index = 0;

    while (stream && index < stream->count && work_at(stream, index)->call.order != last->order)
        index++;
    if (!stream || index == stream->count)
        return;

    for (size_t i = 0; i <= index; i++)
        observe(w, work_at(stream, i), state);
    stream->first = (stream->first + index + 1) % stream->capacity;
    stream->count -= index + 1;
    stream->head_since = now;
}

static void drop_ended(work *w) {
    size_t kept = 0;

    for (size_t i = 0; i < w->stream_count; i++) {
        if (w->streams[i].ended && w->streams[i].count == 0)
            free(w->streams[i].items);
        else
            w->streams[kept++] = w->streams[i];
    }
    w->stream_count = kept;
}

void work_apply(work *w, const trace_event *event, double now, work_observer *observe,
                void *state) {
    const trace_call *call = &event->call;

    if (event->type == EVENT_QUEUED)
        queue(w, call, now);
    if (event->type == EVENT_DONE)
        finish(w, call, now, observe, state);
    if (event->type == EVENT_LOADING)
        w->loads[w->load_count++ % WORK_LOADS] = *call;
    if (event->type != EVENT_STREAM_ENDED && event->type != EVENT_CONTEXT_ENDED)
        return;

    for (work_stream *s = w->streams; s < w->streams + w->stream_count; s++)
        s->ended |=
            event->type == EVENT_STREAM_ENDED ? s->id == call->stream : s->context == call->context;
    drop_ended(w);
}

bool work_waits_for_default_stream(const work *w, const work_stream *stream) {
    const uint64_t order = work_at(stream, 0)->call.order;

    for (size_t i = 0; stream->traits && i < w->stream_count; i++) {
        const work_stream *other = &w->streams[i];

        if (other->count && other->context == stream->context && other->traits &&
            other->traits != stream->traits && work_at(other, 0)->call.order < order)
            return true;
    }
    return false;
}

void work_reset(work *w) {
    for (size_t i = 0; i < w->stream_count; i++)
        w->streams[i].count = 0;
    hash_table_free(&w->event_streams);
    hash_table_free(&w->event_orders);
}

void work_free(work *w) {
    work_reset(w);
    for (size_t i = 0; i < w->stream_count; i++)
        free(w->streams[i].items);
    free(w->streams);
}
