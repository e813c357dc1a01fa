/* What a stream whose first work has not finished for a while waits for. */
#include "wait_graph.h"

static bool add_host_function(wait_graph *w, edge e, const stream_state *stream, bool own) {
    e.reason = own ? FOR_OWN_HOST_FUNCTION : FOR_OTHER_HOST_FUNCTION;
    for (e.to = 0; e.to < w->state->thread_count; e.to++) {
        const thread_state *thread = &w->state->threads[e.to];

        if (thread->in_host_function && (own ? thread->host_stream == stream->id
                                             : thread->host_context == stream->head.context)) {
            wait_graph_add_edge(w, e);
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
            wait_graph_add_streams(w, e, head->context, e.load->order, 0) > 0)
            return true;
    }
    return false;
}

static bool add_event(wait_graph *w, edge e, const call_state *head) {
    e.reason = FOR_EVENT;
    e.to = head->work == WORK_WAIT_EVENT ? wait_graph_stream_party(w, head->awaited_stream) : -1;
    if (e.to < 0 || e.to == e.from || w->parties[e.to].stream->head.order > head->awaited_order)
        return false;
    wait_graph_add_edge(w, e);
    return true;
}

static void add_writer(wait_graph *w, edge e, const call_state *head) {
    e.reason = FOR_SIGNAL;
    e.to = wait_graph_stream_party(w, head->awaited_stream);
    if (e.to >= 0)
        wait_graph_add_edge(w, e);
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
        const stream_state *other = w->parties[e.to].stream;

        if (stream_is_at_wait_value(other) && other->head.context == head->context &&
            other->head.order < head->order)
            wait_graph_add_edge(w, e);
    }
    return true;
}

void add_stream_edges(wait_graph *w, int index) {
    const stream_state *stream = w->parties[index].stream;
    const call_state *head = &stream->head;
    edge e = {.from = index, .certain = true};

    if (add_host_function(w, e, stream, true))
        return;
    e.certain = !w->state->stale;
    if (add_event(w, e, head) || wait_graph_add_default_stream(w, e, head) > 0 ||
        add_loads(w, e, head))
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
