/* Builds the wait-for graph from a state, and finds which parties are blocked. */
#include "wait_graph.h"

#include <stdlib.h>
#include <string.h>

/* A launch queue holds about a thousand small launches, and fewer with large arguments. */
enum {
    FULL_QUEUE = 64
};

static const stream_state *stream_of(const wait_graph *w, int index) {
    return &w->state->streams[index - w->state->thread_count];
}

/* If memory runs out, the edge is left out. */
static void add_edge(wait_graph *w, edge e) {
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

/* Adds edges to each stream of the context with work that is older than `order` and has one of
 * `traits`, if any are given. Returns how many. */
static int add_streams(wait_graph *w, edge e, int context, uint64_t order, int traits) {
    int added = 0;

    for (e.to = w->state->thread_count; e.to < w->party_count; e.to++) {
        const stream_state *stream = stream_of(w, e.to);

        if (e.to != e.from && stream->pending && stream->head.context == context &&
            stream->head.order < order && (!traits || stream->traits & traits)) {
            add_edge(w, e);
            added++;
        }
    }
    return added;
}

/* Adds the edges that the default stream imposes on work or a wait of `call`'s stream. */
static int add_default_stream(wait_graph *w, edge e, const call_state *call) {
    e.reason = FOR_DEFAULT_STREAM;
    if (call->traits & TRAIT_DEFAULT_STREAM)
        return add_streams(w, e, call->context, call->order, TRAIT_BLOCKING_STREAM);
    if (call->traits & TRAIT_BLOCKING_STREAM)
        return add_streams(w, e, call->context, call->order, TRAIT_DEFAULT_STREAM);
    return 0;
}

static bool holds(const thread_state *thread, uint64_t lock, bool shared_is_fine) {
    for (int i = 0; i < thread->hold_count; i++)
        if (thread->holds[i].address == lock &&
            !(shared_is_fine && thread->holds[i].kind == WAIT_READ_LOCK))
            return true;
    return false;
}

/* A thread that waits on a condition variable has released its mutex meanwhile. */
static bool excludes(const thread_state *thread, uint64_t lock, bool to_read) {
    return thread->mutex != lock && holds(thread, lock, to_read);
}

static void add_holders(wait_graph *w, edge e, uint64_t lock, bool to_read) {
    int sole_holders = 0;

    /* A lock that was freed while held leaves a false holder for the next one at its address. */
    for (int i = 0; i < w->state->thread_count; i++)
        sole_holders += excludes(&w->state->threads[i], lock, true);

    for (e.to = 0; sole_holders <= 1 && e.to < w->state->thread_count; e.to++) {
        if (!excludes(&w->state->threads[e.to], lock, to_read))
            continue;

        /* A lock that is taken twice may be meant as a semaphore, for another thread to unlock. */
        e.reason = e.to == e.from ? FOR_SIGNAL : FOR_LOCK;
        w->parties[e.from].ownerless_wait |= e.to == e.from;
        add_edge(w, e);
    }
}

static void add_signallers(wait_graph *w, edge e, uint64_t object) {
    e.reason = FOR_SIGNAL;
    for (e.to = 0; e.to < w->state->thread_count; e.to++) {
        const thread_state *other = &w->state->threads[e.to];

        /* Threads at the same barrier all wait for some other thread. */
        if (e.to == e.from || w->parties[e.to].ignored ||
            (other->wait.kind == WAIT_BARRIER && other->wait.address == object))
            continue;
        for (int i = 0; i < other->signal_count; i++)
            if (other->signals[i] == object)
                add_edge(w, e);
    }
}

static bool blocks_host_function(const hang_state *state, const thread_state *thread) {
    for (int i = 0; i < state->thread_count; i++)
        if (state->threads[i].in_host_function && state->threads[i].wait.address &&
            excludes(thread, state->threads[i].wait.address, false))
            return true;
    return false;
}

static int add_own_stream(wait_graph *w, edge e, const call_state *call) {
    e.to = wait_graph_stream_party(w, call->stream);

    const bool older = e.to >= 0 && stream_of(w, e.to)->head.order < call->order;
    if (older)
        add_edge(w, e);

    /* Whether a wait for an idle stream synchronizes with the default stream is not documented. */
    e.certain &= call->kind == CALL_COPY || call->traits & TRAIT_DEFAULT_STREAM;
    return older + add_default_stream(w, e, call);
}

/* Why this call synchronizes with the whole context, or WAIT_REASONS if it does not. */
static wait_reason context_wide_reason(const call_state *call) {
    if (call->traits & TRAIT_GROWS_STACK && call->kind == CALL_QUEUE)
        return FOR_STACK;
    if (call->traits & TRAIT_FIRST_LOAD)
        return FOR_FIRST_LOAD;

    switch (call->kind) {
    case CALL_FREE:
        return FOR_FREE;
    case CALL_UNPIN:
        return FOR_UNPIN;
    case CALL_MODULE:
    case CALL_LOAD:
        return FOR_MODULE;
    case CALL_STACK:
        return FOR_STACK;
    case CALL_CONTEXT:
        return FOR_CONTEXT_END;
    default:
        return WAIT_REASONS;
    }
}

static bool has_full_queue(const wait_graph *w, const call_state *call) {
    const int own = wait_graph_stream_party(w, call->stream);

    return call->kind == CALL_QUEUE && own >= 0 && stream_of(w, own)->pending >= FULL_QUEUE;
}

/* The thread that has been longest in a call that blocks this call, or -1. */
static int thread_ahead(const wait_graph *w, const call_state *call, bool or_full_queue) {
    int ahead = -1;

    for (int i = 0; i < w->state->thread_count; i++) {
        const thread_state *other = &w->state->threads[i];

        if (other->wait.kind == WAIT_CUDA && !other->polling && other->seconds >= STALL_SECONDS &&
            other->call.context == call->context && other->call.order < call->order &&
            (context_wide_reason(&other->call) != WAIT_REASONS ||
             (or_full_queue && has_full_queue(w, &other->call))) &&
            (ahead < 0 || other->call.order < w->state->threads[ahead].call.order))
            ahead = i;
    }
    return ahead;
}

static int add_explicit_wait(wait_graph *w, edge e, const call_state *call) {
    switch (call->kind) {
    case CALL_WAIT_DEVICE:
        e.reason = FOR_DEVICE;
        return add_streams(w, e, call->context, call->order, 0);
    case CALL_WAIT_STREAM:
        e.reason = FOR_STREAM;
        return add_own_stream(w, e, call);
    case CALL_COPY:
        e.reason = call->name && strstr(call->name, "Async") ? FOR_PAGEABLE_COPY : FOR_STREAM;
        return add_own_stream(w, e, call);
    case CALL_WAIT_EVENT:
        e.reason = FOR_EVENT;
        e.to = wait_graph_stream_party(w, call->awaited_stream);
        if (e.to < 0 || stream_of(w, e.to)->head.order > call->awaited_order)
            return 0;
        add_edge(w, e);
        return 1;
    default:
        return 0;
    }
}

/* Streams share the queues, so other streams' work may be what fills this one's. */
static void add_fullest_stream(wait_graph *w, edge e, const call_state *call) {
    int most = FULL_QUEUE - 1;

    e.to = -1;
    for (int i = w->state->thread_count; i < w->party_count; i++) {
        const stream_state *stream = stream_of(w, i);

        if (stream->head.context == call->context && stream->pending > most) {
            most = stream->pending;
            e.to = i;
        }
    }
    e.reason = FOR_FULL_QUEUE;
    e.certain = false;
    if (e.to >= 0)
        add_edge(w, e);
}

static void add_call(wait_graph *w, edge e, const call_state *call) {
    const wait_reason context_wide = context_wide_reason(call);

    if (add_explicit_wait(w, e, call) > 0 || w->parties[e.from].thread->polling)
        return;

    if ((e.to = thread_ahead(w, call, false)) >= 0) {
        e.reason = FOR_OTHER_CALL;
        e.certain = call->kind == CALL_QUEUE || context_wide != WAIT_REASONS;
        add_edge(w, e);
    } else if (has_full_queue(w, call) && context_wide != FOR_STACK) {
        e.reason = FOR_FULL_QUEUE;
        e.to = wait_graph_stream_party(w, call->stream);
        add_edge(w, e);
    } else if (context_wide != WAIT_REASONS) {
        /* Compiling a module can take long, and a release need not end its context. */
        e.reason = context_wide;
        e.load = call;
        e.certain = call->kind != CALL_LOAD && context_wide != FOR_CONTEXT_END &&
                    context_wide != FOR_FIRST_LOAD;
        add_streams(w, e, call->context, call->order, 0);
    } else if ((e.to = thread_ahead(w, call, true)) >= 0) {
        e.reason = FOR_OTHER_CALL;
        e.certain = false;
        add_edge(w, e);
    } else if (call->kind == CALL_QUEUE) {
        add_fullest_stream(w, e, call);
    }
}

static void add_join(wait_graph *w, edge e, int tid) {
    e.reason = FOR_JOIN;
    for (e.to = 0; e.to < w->state->thread_count; e.to++)
        if (w->state->threads[e.to].tid == tid)
            add_edge(w, e);
}

/* Whether the wait ends only if another party signals. Unless a host function depends on it, a
 * polling thread is taken for a heartbeat, and a semaphore as one that a signal handler may
 * post. */
static bool needs_signaller(const hang_state *state, const thread_state *thread) {
    if (thread->process_shared || (thread->wait.kind == WAIT_SLEEP && !thread->polling))
        return false;
    if (thread->in_host_function || blocks_host_function(state, thread))
        return true;
    return !thread->polling && !(thread->wait.kind == WAIT_SEMAPHORE && state->has_handlers);
}

/* The edges of a thread that has made no progress for STALL_SECONDS. */
static void add_thread_edges(wait_graph *w, int index) {
    const thread_state *thread = w->parties[index].thread;
    const wait_kind kind = thread->wait.kind;
    const edge e = {.from = index, .certain = !thread->polling && thread->timeout == 0};

    /* Even after its timeout, a wait on a condition variable must reacquire the mutex. */
    if (thread->mutex && !thread->polling)
        add_holders(w, (edge){.from = index, .certain = true}, thread->mutex, false);
    if (kind == WAIT_NONE || (!thread->polling && thread->timeout > 0 &&
                              thread->seconds + thread->timeout < w->state->hang_timeout))
        return;

    if (kind == WAIT_CUDA) {
        add_call(w, e, &thread->call);
    } else if (kind == WAIT_JOIN) {
        add_join(w, e, thread->joined);
    } else if (kind < WAIT_JOIN) {
        add_holders(w, e, thread->wait.address, kind == WAIT_READ_LOCK);
    } else if (needs_signaller(w->state, thread)) {
        w->parties[index].ownerless_wait = true;
        if (thread->wait.address)
            add_signallers(w, e, thread->wait.address);
    }
}

static bool add_host_function(wait_graph *w, edge e, const stream_state *stream, bool own) {
    e.reason = own ? FOR_OWN_HOST_FUNCTION : FOR_OTHER_HOST_FUNCTION;
    for (e.to = 0; e.to < w->state->thread_count; e.to++) {
        const thread_state *thread = &w->state->threads[e.to];

        if (thread->in_host_function && (own ? thread->host_stream == stream->id
                                             : thread->host_context == stream->head.context)) {
            add_edge(w, e);
            return true;
        }
    }
    return false;
}

/* A load returns at once, but all work that comes after it waits for all that came before. */
static bool add_loads(wait_graph *w, edge e, const call_state *head) {
    e.reason = FOR_FIRST_LOAD;
    e.certain = false;
    for (int i = w->state->load_count; i-- > 0;) {
        e.load = &w->state->loads[i];
        if (e.load->context == head->context && e.load->order <= head->order &&
            add_streams(w, e, head->context, e.load->order, 0) > 0)
            return true;
    }
    return false;
}

static bool add_event(wait_graph *w, edge e, const call_state *head) {
    e.reason = FOR_EVENT;
    e.to = head->work == WORK_WAIT_EVENT ? wait_graph_stream_party(w, head->awaited_stream) : -1;
    if (e.to < 0 || e.to == e.from || stream_of(w, e.to)->head.order > head->awaited_order)
        return false;
    add_edge(w, e);
    return true;
}

static void add_writer(wait_graph *w, edge e, const call_state *head) {
    e.reason = FOR_SIGNAL;
    e.to = wait_graph_stream_party(w, head->awaited_stream);
    if (e.to >= 0)
        add_edge(w, e);
}

bool stream_is_at_wait_value(const stream_state *stream) {
    return stream->pending &&
           (stream->head.work == WORK_WAIT_VALUE || stream->head.traits & TRAIT_HAS_WAIT_VALUE);
}

/* The driver does not say which streams share a hardware queue, and spreads them while it has idle
 * ones. So a kernel that does not finish is attributed to wait-values only once those occupy most
 * queues; a write or a copy, which cannot be long, always is. */
static bool add_hardware_queue(wait_graph *w, edge e, const call_state *head) {
    const bool may_be_long = head->work == WORK_KERNEL || head->work == WORK_GRAPH;
    int at_wait_value = 0, stalled = 0;

    for (int i = 0; i < w->state->stream_count; i++) {
        const stream_state *other = &w->state->streams[i];

        if (!other->pending || other->seconds < STALL_SECONDS ||
            other->head.context != head->context)
            continue;
        stalled++;
        at_wait_value += stream_is_at_wait_value(other) && other->head.order < head->order;
    }
    if (!at_wait_value || (may_be_long && 2 * at_wait_value <= w->state->hardware_queues &&
                           stalled <= w->state->hardware_queues))
        return false;

    e.reason = FOR_HARDWARE_QUEUE;
    e.certain = false;
    for (e.to = w->state->thread_count; e.to < w->party_count; e.to++) {
        const stream_state *other = stream_of(w, e.to);

        if (stream_is_at_wait_value(other) && other->head.context == head->context &&
            other->head.order < head->order)
            add_edge(w, e);
    }
    return true;
}

/* The edges of a stream whose first work has been pending for STALL_SECONDS. */
static void add_stream_edges(wait_graph *w, int index) {
    const stream_state *stream = stream_of(w, index);
    const call_state *head = &stream->head;
    edge e = {.from = index, .certain = true};

    if (add_host_function(w, e, stream, true))
        return;
    e.certain = !w->state->stale;
    if (add_event(w, e, head) || add_default_stream(w, e, head) > 0 || add_loads(w, e, head))
        return;

    /* A graph may be at any of its nodes. */
    e.certain &= head->work == WORK_HOST;
    if ((head->work == WORK_HOST || head->traits & TRAIT_HAS_HOST_NODE) &&
        add_host_function(w, e, stream, false))
        return;

    if (stream_is_at_wait_value(stream)) {
        w->parties[index].ownerless_wait = true;
        add_writer(w, e, head);
    } else if (head->work != WORK_WAIT_EXTERNAL && head->work != WORK_WAIT_EVENT &&
               !add_hardware_queue(w, e, head)) {
        w->parties[index].ownerless_wait = (head->traits & (TRAIT_POLLS | TRAIT_MAY_POLL)) != 0;
    }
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
            (i < state->thread_count ? add_thread_edges : add_stream_edges)(w, i);
    find_blocked(w);
    return true;
}

void wait_graph_free(wait_graph *w) {
    free(w->parties);
    free(w->edges);
}
