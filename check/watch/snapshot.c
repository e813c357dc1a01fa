/* Builds the current state of a process, from its trace buffer and from /proc. */
#include "snapshot.h"

#include "explain/wait_graph.h"
#include "gil.h"
#include "py_spy.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define POLL_GAP 1.5     /* seconds without an attempt, after which a thread no longer polls */
#define MIN_TIMEOUT 1e-3 /* stands for a deadline that has passed */

enum {
    MIN_POLLS = 3,
    SAMPLES_AT_ONCE = 8,
    SAMPLE_SLEEP_US = 100,
    SPIN_CREDIT = 4, /* rounds of new samples that outweigh one of repeats */
};

static bool is_driver_thread(const process *p, const task *t, const thread_view *view) {
    if (view && view->record.routine)
        return address_is_in_driver(p->trace, view->record.routine);
    return t->id == p->trace->poller_tid ||
           (t->id != p->pid && strncmp(t->name, "cuda", strlen("cuda")) == 0);
}

static double seconds_until(int64_t deadline) {
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e-9 * (double)(deadline - now.tv_nsec) - (double)now.tv_sec;
}

/* Detects a busy-wait: a loop that only reads a flag returns to identical registers, and one that
 * computes does not. Only samples with CPU time between them are compared. */
static void sample_registers(const process *p, const task *t, thread_view *view) {
    const size_t known =
        view->sample_count < PROCESS_SAMPLES ? view->sample_count : PROCESS_SAMPLES;
    task_registers now[SAMPLES_AT_ONCE];
    int repeats = 0;

    if (t->ticks < view->ticks + 2)
        return;
    for (int i = 0; i < SAMPLES_AT_ONCE; i++) {
        bool seen = false;

        usleep(SAMPLE_SLEEP_US);
        if (!task_read_registers(p->pid, t, &now[i]))
            return;
        for (size_t j = 0; j < known; j++)
            seen |= view->samples[j] == now[i].hash;
        repeats += seen;
    }
    for (int i = 0; i < SAMPLES_AT_ONCE; i++)
        view->samples[view->sample_count++ % PROCESS_SAMPLES] = now[i].hash;
    view->ticks = t->ticks;
    if (repeats >= (view->spins ? 1 : SAMPLES_AT_ONCE / 2))
        view->spins = SPIN_CREDIT;
    else if (view->spins)
        view->spins--;
}

/* A node does not say which launch of its graph it belongs to; the oldest is taken. */
static int stream_running(const work *w, const trace_host *host) {
    const work_stream *best = NULL;
    bool exact = false;

    for (const work_stream *s = w->streams; s < w->streams + w->stream_count; s++) {
        const trace_call *first = s->count ? &work_at(s, 0)->call : NULL;

        if (first && host->order && first->order == host->order)
            return (int)s->id;
        if (!first || host->order || !(first->traits & TRAIT_HAS_HOST_NODE))
            continue;

        const bool same = first->object == host->graph;
        if (!best || same > exact ||
            (same == exact && first->order < work_at(best, 0)->call.order)) {
            best = s;
            exact = same;
        }
    }
    return best ? (int)best->id : 0;
}

static void fill_call(const process *p, symbolizer n, const trace_call *call, thread_state *out) {
    work_item item = {.call = *call};

    if (call->kind == CALL_WAIT_EVENT)
        work_find_awaited(&p->work, &item);
    out->wait.kind = WAIT_CUDA;
    out->call = symbolize_call(n, &item);
}

static void fill_wait(const process *p, symbolizer n, thread_view *view, const trace_wait *wait,
                      thread_state *out) {
    out->wait =
        symbolize_object(n, wait->kind, wait->kind == WAIT_JOIN ? 0 : wait->object, wait->site);
    out->mutex = wait->mutex;
    out->timeout =
        wait->deadline && !out->polling ? fmax(seconds_until(wait->deadline), MIN_TIMEOUT) : 0;

    for (uint32_t i = 0; wait->kind == WAIT_JOIN && i < p->view_count; i++)
        if (p->views[i].record.tid && p->views[i].record.handle == wait->object)
            out->joined = p->views[i].record.tid;
    if (wait->kind > WAIT_JOIN && wait->object && out->seconds >= STALL_SECONDS) {
        if (!view->sharing_known)
            view->process_shared = task_shares_memory(p->pid, wait->object);
        view->sharing_known = true;
        out->process_shared = view->process_shared;
    }
}

static bool is_polling(const process *p, const thread_view *view, bool running) {
    const trace_wait *wait = &view->record.wait, *tried = &view->record.poll.wait;
    const double still = p->clock - view->changed;
    const bool timed = wait->kind != WAIT_NONE && wait->deadline;

    if (view->record.poll.count < (tried->object ? 1 : MIN_POLLS))
        return false;

    /* A wait on a condition variable that is past its deadline is blocked on the mutex. */
    if (still >= STALL_SECONDS &&
        (view->record.call.name || (wait->kind != WAIT_NONE && !running &&
                                    (!timed || seconds_until(wait->deadline) < -STALL_SECONDS))))
        return false;
    return p->clock - view->polled < POLL_GAP ||
           (timed &&
            (running || still < 2 * POLL_GAP || (wait->object && wait->object == tried->object)));
}

static void fill_activity(const process *p, symbolizer n, const task *t, thread_view *view,
                          thread_state *out) {
    const trace_thread *r = &view->record;
    const double still = p->clock - view->changed;

    /* A thread that has been woken but not yet scheduled still has its wait on record. */
    const bool waiting =
        r->wait.kind != WAIT_NONE && (!out->running || r->wait.kind == WAIT_SPIN_LOCK);

    out->polling = is_polling(p, view, out->running);
    out->seconds = out->polling ? p->clock - view->poll_began : still;
    if (out->polling && r->poll.wait.kind == WAIT_CUDA)
        fill_call(p, n, &r->poll.call, out);
    else if (out->polling)
        fill_wait(p, n, view, &r->poll.wait, out);
    else if (r->call.name)
        fill_call(p, n, &r->call, out);
    else if (waiting)
        fill_wait(p, n, view, &r->wait, out);

    if (out->in_host_function && out->running && out->wait.kind == WAIT_NONE &&
        out->host_seconds >= STALL_SECONDS / 2) {
        sample_registers(p, t, view);
        out->wait.kind = view->spins ? WAIT_BUSY : WAIT_NONE;
        out->polling = view->spins > 0;
        out->seconds = out->host_seconds;
    }
}

static void fill_thread(const process *p, symbolizer n, const task *t, thread_view *view,
                        thread_state *out) {
    const trace_thread *r = &view->record;

    if (r->host.function) {
        out->in_host_function = true;
        out->in_host_node = !r->host.order;
        out->host_function = symbolize_function(n, r->host.function);
        out->host_address = r->host.function;
        out->host_stream = stream_running(&p->work, &r->host);
        out->host_context = (int)r->host.context;
        out->host_seconds = p->clock - view->host_began;
    }
    fill_activity(p, n, t, view, out);

    for (uint32_t i = 0; i < r->hold_count && i < STATE_HOLDS; i++)
        if (r->holds[i].object)
            out->holds[out->hold_count++] =
                symbolize_object(n, r->holds[i].kind, r->holds[i].object, r->holds[i].site);
    for (int i = 0; i < STATE_SIGNALS; i++)
        if (r->signals[i])
            out->signals[out->signal_count++] = r->signals[i];
}

/* Linux lists threads in the order of their creation. */
static void fill_threads(process *p, symbolizer n, hang_state *state) {
    size_t count;
    task *tasks = task_list(p->pid, &count);
    int number = 0;

    state->threads = calloc(count + 1, sizeof *state->threads);
    for (const task *t = tasks; state->threads && t < tasks + count; t++) {
        thread_view *view = process_view_of(p, t->id);
        const bool drivers = is_driver_thread(p, t, view);

        if (t->state == 'Z' || (drivers && !(view && view->record.host.function)))
            continue;

        thread_state *out = &state->threads[state->thread_count++];
        *out = (thread_state){.tid = t->id,
                              .number = drivers ? 0 : ++number,
                              .running = t->state == 'R' || t->state == 't'};
        if (view)
            fill_thread(p, n, t, view, out);

        location *at = out->wait.kind == WAIT_CUDA ? &out->call.at : &out->wait.at;
        if (!at->file && !at->binary)
            *at = symbolize_thread(n, t);
        symbolize_default_location(n, view ? view->record.host.function : 0, at);
    }
    free(tasks);
}

static void fill_streams(const process *p, symbolizer n, hang_state *state) {
    const work *w = &p->work;
    uint64_t oldest = UINT64_MAX;

    state->streams = calloc(w->stream_count + 1, sizeof *state->streams);
    for (const work_stream *s = w->streams; state->streams && s < w->streams + w->stream_count;
         s++) {
        stream_state *out = &state->streams[state->stream_count++];

        *out = (stream_state){.id = (int)s->id, .traits = s->traits, .pending = (int)s->count};
        if (!s->count)
            continue;
        out->seconds = p->clock - s->head_since;

        work_item head = *work_at(s, 0);
        if (head.call.work == WORK_WAIT_VALUE && out->seconds >= STALL_SECONDS)
            work_find_writer(w, &head);
        out->head = symbolize_call(n, &head);
        oldest = out->head.order < oldest ? out->head.order : oldest;
    }

    state->loads = calloc(WORK_LOADS, sizeof *state->loads);
    for (uint64_t i = w->load_count > WORK_LOADS ? w->load_count - WORK_LOADS : 0;
         state->loads && i < w->load_count; i++)
        if (w->loads[i % WORK_LOADS].order > oldest)
            state->loads[state->load_count++] =
                symbolize_call(n, &(work_item){.call = w->loads[i % WORK_LOADS]});
}

hang_state snapshot_take(process *p, bool symbolized) {
    const symbolizer n = process_symbolizer(p, symbolized);
    hang_state state = {.pid = p->pid,
                        .hardware_queues = (int)p->trace->hardware_queues,
                        .uses_cuda = p->trace->cuda != CUDA_UNUSED,
                        .has_handlers = task_has_handlers(p->pid),
                        .has_unseen_work = p->trace->cuda == CUDA_UNWATCHED || p->lost_events,
                        .stale = p->poller_rounds && p->clock - p->poller_seen > STALL_SECONDS / 2};

    fill_threads(p, n, &state);
    fill_streams(p, n, &state);
    gil_find(p, &state);
    if (symbolized)
        py_spy_locate(p, &state);
    return state;
}
