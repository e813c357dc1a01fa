/* Accumulates statistics per call site. Calls are timed as they return. GPU work is sampled: each
 * poller round credits its time to the first item of every stream. */
#include "site_stats.h"

#include <limits.h>
#include <stdlib.h>

#define LONG_KERNEL 0.05 /* seconds */

enum {
    MAX_STATS = 1 << 17,
    LOOK_AHEAD = 32, /* items of a stream in which a copy that waits is looked for */
};

/* Once the table is full, new call sites share a dummy entry. */
static site_stat *site_stat_for(site_stats *all, site_stat_kind kind, const trace_call *call,
                                uint64_t more) {
    static site_stat overflow;
    const uint64_t key = hash_pair(hash_pair((uint64_t)call->site << 8 | kind, call->name), more);
    const uint64_t found = hash_table_get(&all->index, key);

    if (found)
        return &all->items[found - 1];
    if (all->count == all->capacity) {
        const size_t capacity = 2 * all->capacity + STAT_KINDS;
        site_stat *items =
            capacity <= MAX_STATS ? realloc(all->items, capacity * sizeof *items) : NULL;

        if (!items)
            return &overflow;
        all->items = items;
        all->capacity = capacity;
    }
    all->items[all->count++] = (site_stat){.kind = kind, .call = *call};
    hash_table_set(&all->index, key, all->count);
    return &all->items[all->count - 1];
}

static site_stat *count(site_stats *all, site_stat_kind kind, const trace_call *call,
                        uint64_t more) {
    site_stat *t = site_stat_for(all, kind, call, more);

    if (t->count < INT_MAX) {
        t->count++;
        t->rounds += t->last_round != all->round;
    }
    t->last_round = all->round;
    return t;
}

static bool is_kernel(const trace_call *call) {
    return call->work == WORK_KERNEL || call->work == WORK_GRAPH;
}

static bool is_host_copy(const trace_call *call) {
    return call->work == WORK_UPLOAD || call->work == WORK_DOWNLOAD;
}

static void record_call(site_stats *all, const trace_event *event) {
    const trace_call *call = &event->call;
    site_stat_kind kind = STAT_KINDS;

    if (call->kind == CALL_COPY) {
        all->round++;
        all->copies_alone += event->idle;
        if (call->traits & TRAIT_PAGEABLE)
            count(all, STAT_PAGEABLE, call, 0)->seconds += event->idle;
        if (call->traits & TRAIT_DEFAULT_STREAM)
            count(all, STAT_DEFAULT_STREAM, call, 0)->busy += event->idle;
    }
    if (call->kind == CALL_PIN || call->kind == CALL_UNPIN)
        kind = STAT_PINNING;
    if (call->kind == CALL_ALLOCATE || call->kind == CALL_FREE)
        kind = STAT_ALLOCATING;
    if (call->kind == CALL_WAIT_DEVICE)
        kind = STAT_DEVICE_WAIT;
    if (kind == STAT_KINDS)
        return;

    site_stat *t = count(all, kind, call, 0);
    t->seconds += event->idle;
    if (call->kind != CALL_PIN && call->kind != CALL_ALLOCATE)
        t->busy += event->seconds - event->idle;
}

/* A copy in the opposite direction that was issued before this one and is not yet first in its
 * stream. A single copy engine runs copies in issue order, so it would idle until that one is
 * ready. */
static const trace_call *blocking_copy(const work *w, const trace_call *copy) {
    for (const work_stream *s = w->streams; s < w->streams + w->stream_count; s++) {
        if (s->id == copy->stream || s->context != copy->context || !s->count ||
            is_host_copy(&work_at(s, 0)->call))
            continue;
        for (size_t i = 1; i < s->count && i < LOOK_AHEAD; i++) {
            const trace_call *other = &work_at(s, i)->call;

            if (other->order < copy->order && is_host_copy(other) && other->work != copy->work)
                return other;
        }
    }
    return NULL;
}

static void record_blocked_copy(site_stats *all, const work *w, const trace_call *copy,
                                double seconds) {
    const trace_call *other = blocking_copy(w, copy);

    if (!other)
        return;

    site_stat *t = site_stat_for(all, STAT_ISSUE_ORDER, copy, 0);
    if (t->last_round != copy->order && t->count < INT_MAX)
        t->rounds = ++t->count;
    t->last_round = copy->order;
    t->other = *other;
    t->seconds += seconds;
}

static void sample(site_stats *all, const work *w, double seconds) {
    bool copying = false, computing = false;

    for (const work_stream *s = w->streams; s < w->streams + w->stream_count; s++) {
        work_item *first = s->count && !work_waits_for_default_stream(w, s) ? work_at(s, 0) : NULL;

        if (!first || !(is_kernel(&first->call) || is_host_copy(&first->call)))
            continue;
        first->ran += seconds;
        computing |= is_kernel(&first->call);
        copying |= is_host_copy(&first->call);
        if (s->traits & TRAIT_DEFAULT_STREAM)
            site_stat_for(all, STAT_DEFAULT_STREAM, &first->call, 0)->busy += seconds;
        if (is_host_copy(&first->call))
            record_blocked_copy(all, w, &first->call, seconds);
    }
    all->copies_alone += copying && !computing ? seconds : 0;
    all->kernels_alone += computing && !copying ? seconds : 0;
}

/* Events come in order, so each load that is later than this item began while it was pending. */
static void record_done(const work *w, const work_item *done, void *state) {
    if (!is_kernel(&done->call) || done->ran < LONG_KERNEL)
        return;

    for (uint64_t i = 0; i < w->load_count && i < WORK_LOADS; i++) {
        const trace_call *load = &w->loads[i];

        if (load->order <= done->call.order || load->context != done->call.context ||
            load->stream == done->call.stream)
            continue;

        site_stat *t = count(state, STAT_LOAD_BEHIND, load, load->kernel);
        if (t->count == 1 || done->call.order < t->other.order) {
            t->other = done->call;
            t->seconds = done->ran;
        }
    }
}

static void record_lock(site_stats *all, site_stat_kind kind, const trace_event *event) {
    count(all, kind, &event->call, hash_pair(event->object, event->site))->lock =
        (trace_hold){.object = event->object, .kind = event->lock, .site = event->site};
    if (kind == STAT_HOST_LOCKED && all->count < MAX_STATS / 2)
        hash_table_set(&all->host_locks, event->object, 1);
}

void site_stats_apply(site_stats *all, work *w, const trace_event *event, double now) {
    const trace_call *call = &event->call;

    work_apply(w, event, now, record_done, all);
    switch (event->type) {
    case EVENT_QUEUED:
        all->round += is_kernel(call) || is_host_copy(call);
        if (call->traits & TRAIT_DEFAULT_STREAM && call->kind == CALL_QUEUE &&
            (is_kernel(call) || is_host_copy(call)))
            count(all, STAT_DEFAULT_STREAM, call, 0);
        break;
    case EVENT_POLLED:
        sample(all, w, event->seconds);
        break;
    case EVENT_CALLED:
        record_call(all, event);
        break;
    case EVENT_HOST_CALLED:
        count(all, STAT_HOST_CALLED, call, event->object)->other =
            (trace_call){.work = WORK_HOST, .object = event->object};
        break;
    case EVENT_HOST_LOCKED:
        record_lock(all, STAT_HOST_LOCKED, event);
        break;
    case EVENT_HELD_ACROSS:
        record_lock(all, STAT_HELD_ACROSS, event);
        break;
    default:
        break;
    }
}

void site_stats_finish(site_stats *all, const work *w) {
    for (const work_stream *s = w->streams; s < w->streams + w->stream_count; s++)
        if (s->count)
            record_done(w, work_at(s, 0), all);
}

void site_stats_free(site_stats *all) {
    free(all->items);
    hash_table_free(&all->index);
    hash_table_free(&all->host_locks);
}
