/* Reads a trace buffer as the process runs, and builds the state of a completed run. */
#include "process.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* Symbolizing is slow, so only this many statistics of each kind are symbolized. */
enum {
    MAX_SYMBOLIZED = 48
};

#define MIN_SYMBOLIZED 0.0002 /* seconds */

process *process_open(int file, int pid) {
    struct stat about;

    if (fstat(file, &about) != 0 || about.st_size != sizeof(trace_buffer))
        return NULL;

    trace_buffer *l = mmap(NULL, sizeof *l, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (l == MAP_FAILED)
        return NULL;

    process *p = l->pid == pid ? calloc(1, sizeof *p) : NULL;
    if (!p) {
        munmap(l, sizeof *l);
        return NULL;
    }
    p->trace = l;
    p->pid = l->pid;
    return p;
}

void process_close(process *p) {
    symbols_close(p->symbols);
    work_free(&p->work);
    site_stats_free(&p->site_stats);
    json_decref(p->deadlock);
    json_decref(p->python_stacks);
    free(p->views);
    munmap(p->trace, sizeof *p->trace);
    free(p);
}

thread_view *process_view_of(const process *p, int tid) {
    for (thread_view *view = p->views; view < p->views + p->view_count; view++)
        if (view->record.taken && view->record.tid == tid)
            return view;
    return NULL;
}

static bool read_event(trace_buffer *l, uint64_t index, trace_event *event) {
    trace_entry *entry = &l->events[index % TRACE_EVENTS];

    if (atomic_load_explicit(&entry->number, memory_order_acquire) != index + 1)
        return false;
    *event = entry->event;

    /* Unlike a load, a read-modify-write cannot be reordered before the copy above. */
    return atomic_fetch_add(&entry->number, 0) == index + 1;
}

static void read_events(process *p, bool ended) {
    const uint64_t count = p->trace->event_count;
    trace_event event;

    if (count - p->events_read > TRACE_EVENTS) {
        p->events_read = count - TRACE_EVENTS / 2;
        p->lost_events = true;
        work_reset(&p->work);
    }
    for (; p->events_read < count; p->events_read++) {
        if (read_event(p->trace, p->events_read, &event))
            site_stats_apply(&p->site_stats, &p->work, &event, p->clock);
        else if (!ended)
            break;
    }
}

static void read_thread(thread_view *view, const trace_thread *record, double now) {
    trace_thread fresh;
    const trace_thread *old = &view->record;

    memcpy(&fresh, record, sizeof fresh);

    const bool is_new = fresh.thread_serial != old->thread_serial;
    if (is_new || fresh.serial != old->serial)
        view->changed = now;
    if (is_new || fresh.wait.object != old->wait.object || fresh.poll.serial != old->poll.serial)
        view->sharing_known = false;
    if (is_new || fresh.poll.serial != old->poll.serial || old->poll.count == 0)
        view->poll_began = now;
    if (is_new || fresh.poll.count != old->poll.count)
        view->polled = now;
    if (is_new || fresh.host.serial != old->host.serial) {
        view->host_began = now;
        view->sample_count = 0;
        view->spins = 0;
    }
    memcpy(&view->record, &fresh, sizeof fresh);
}

static void read_threads(process *p) {
    const uint32_t count = p->trace->thread_count;

    if (count > p->view_count && count <= TRACE_THREADS) {
        thread_view *more = realloc(p->views, count * sizeof *more);

        if (more) {
            memset(more + p->view_count, 0, (count - p->view_count) * sizeof *more);
            p->views = more;
            p->view_count = count;
        }
    }
    for (uint32_t i = 0; i < p->view_count; i++)
        read_thread(&p->views[i], &p->trace->threads[i], p->clock);
}

void process_read(process *p, double elapsed, bool ended) {
    p->clock += p->stopped ? 0 : elapsed;
    p->trace->tick++;
    read_events(p, ended);
    read_threads(p);
    if (p->poller_rounds != p->trace->poller_rounds)
        p->poller_seen = p->clock;
    p->poller_rounds = p->trace->poller_rounds;
}

/* Its first thread may end before the others do. */
bool process_refresh(process *p) {
    task first;

    if (!task_read(p->pid, p->pid, &first) || (strchr("ZX", first.state) && first.threads <= 1))
        return false;
    p->stopped = first.state == 'T' || first.state == 't';
    return true;
}

symbolizer process_symbolizer(process *p, bool symbolized) {
    if (symbolized && !p->symbols)
        p->symbols = symbols_open(p->trace);
    return (symbolizer){.trace = p->trace, .symbols = symbolized ? p->symbols : NULL};
}

static int by_time(const void *a, const void *b) {
    const site_stat *x = a, *y = b;
    const double difference = y->seconds + y->busy - x->seconds - x->busy;

    return (difference > 0) - (difference < 0);
}

static bool is_worth_symbolizing(const site_stats *all, const site_stat *t) {
    if (t->kind == STAT_HELD_ACROSS)
        return hash_table_get(&all->host_locks, t->lock.object);
    return t->kind > STAT_ISSUE_ORDER || t->seconds + t->busy >= MIN_SYMBOLIZED;
}

run_state process_run_state(process *p) {
    site_stats *all = &p->site_stats;
    run_state state = {.pid = p->pid,
                       .copy_engines = (int)p->trace->copy_engines,
                       .copies_alone = fmax(all->copies_alone, 0),
                       .kernels_alone = all->kernels_alone,
                       .site_stats = calloc(STAT_KINDS * MAX_SYMBOLIZED, sizeof *state.site_stats)};
    int symbolized[STAT_KINDS] = {0};
    hash_table crossed = {0};

    site_stats_finish(all, &p->work);
    if (all->count)
        qsort(all->items, all->count, sizeof *all->items, by_time);
    for (size_t i = 0; i < all->count; i++)
        if (all->items[i].kind == STAT_HELD_ACROSS)
            hash_table_set(&crossed, all->items[i].lock.object, 1);

    for (size_t i = 0; state.site_stats && i < all->count; i++) {
        const site_stat *t = &all->items[i];

        if (!is_worth_symbolizing(all, t) ||
            (t->kind == STAT_HOST_LOCKED && !hash_table_get(&crossed, t->lock.object)) ||
            symbolized[t->kind]++ >= MAX_SYMBOLIZED)
            continue;

        const symbolizer n = process_symbolizer(p, true);
        site_stat_state *out = &state.site_stats[state.site_stat_count++];
        *out = (site_stat_state){
            .kind = (int)t->kind,
            .call = symbolize_call(n, &(work_item){.call = t->call}),
            .other = symbolize_call(n, &(work_item){.call = t->other}),
            .lock = symbolize_object(n, t->lock.kind, t->lock.object, t->lock.site),
            .count = t->count,
            .rounds = t->rounds,
            .seconds = t->seconds,
            .busy = t->busy};
        if (t->kind == STAT_HOST_CALLED)
            symbolize_default_location(n, t->other.object, &out->call.at);
        if (t->kind == STAT_HOST_LOCKED)
            symbolize_default_location(n, t->call.object, &out->lock.at);
    }
    hash_table_free(&crossed);
    return state;
}
