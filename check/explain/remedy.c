/* The kinds of a cycle, as docs/hangs.md lists them, and what to do about each. */
#include "remedy.h"

#include "text.h"

#include <string.h>

typedef struct remedy_entry {
    const char *kind, *remedy;
} remedy_entry;

static const remedy_entry remedies[WAIT_REASONS] = {
    [FOR_FIRST_LOAD] = {"first-load",
                        "run with CUDA_MODULE_LOADING=EAGER, or load each kernel beforehand with "
                        "cudaFuncGetAttributes"},
    [FOR_FREE] = {"free", "free only when no stream is held, or use cudaMallocAsync and "
                          "cudaFreeAsync, which do not wait"},
    [FOR_UNPIN] = {"unpin", "pin buffers once, and unpin them only when no stream is held"},
    [FOR_MODULE] = {"module-load", "load and unload modules only when no stream is held"},
    [FOR_STACK] = {"stack-growth", "reserve the stack at the start, with "
                                   "cudaDeviceSetLimit(cudaLimitStackSize, bytes)"},
    [FOR_PAGEABLE_COPY] = {"pageable-copy", "copy to and from pinned memory, which does not wait"},
    [FOR_FULL_QUEUE] = {"full-queue", "release the stream before queueing more on it, or keep only "
                                      "a few hundred launches pending"},
    [FOR_OTHER_CALL] = {"launch-behind-call", NULL},
    [FOR_OTHER_HOST_FUNCTION] = {"host-function-queue",
                                 "let no host function wait for another; order them with events"},
    [FOR_HARDWARE_QUEUE] = {"hardware-queue",
                            "queue a wait-value only after the work that writes its value, or use "
                            "an event; a larger CUDA_DEVICE_MAX_CONNECTIONS only moves the limit"},
    [FOR_DEFAULT_STREAM] = {"default-stream", "create streams with cudaStreamNonBlocking, and keep "
                                              "work off the default stream"},
};

typedef struct remedy_builder {
    json_t *kinds;
    text remedy;
} remedy_builder;

/* Returns whether the kind is new. */
static bool add_kind(remedy_builder *p, const char *kind) {
    for (size_t i = 0; i < json_array_size(p->kinds); i++)
        if (strcmp(json_string_value(json_array_get(p->kinds, i)), kind) == 0)
            return false;
    json_array_append_new(p->kinds, json_string(kind));
    return true;
}

static void add_remedy(remedy_builder *p, const char *remedy) {
    text_add(&p->remedy, "%s%s", p->remedy.length ? "; or " : "", remedy);
}

/* Returns whether that is the whole remedy. */
static bool add_host_function_remedy(remedy_builder *p, const wait_graph *w, const cycle *c,
                                     const edge *e) {
    const thread_state *holder = w->parties[e->to].thread;

    if (w->parties[e->from].thread->wait.kind == WAIT_GIL || !add_kind(p, "host-function-wait"))
        return false;
    if (e->reason != FOR_LOCK) {
        add_remedy(p, "never wait in a host function: hand its work to a thread of your own");
        return false;
    }

    add_remedy(p, "take no lock in a host function");
    if (holder->wait.kind == WAIT_CUDA)
        text_add(&p->remedy, ", or release it before calling %s", text_name(holder->call.name));
    else if (c->length > 1)
        text_add(&p->remedy, ", or hold that lock across no wait");
    return true;
}

/* A thread that is in no launch or upload can only set the flag from the host, after its call has
 * returned; so the remedy is to swap the two. */
static bool add_reorder_remedy(remedy_builder *p, const wait_graph *w, const edge *e) {
    const stream_state *stream = w->parties[e->from].stream;
    const thread_state *setter = w->parties[e->to].thread;

    if (!stream || e->reason != FOR_GUESS || !setter || setter->wait.kind != WAIT_CUDA ||
        setter->call.kind == CALL_QUEUE || setter->call.work == WORK_UPLOAD ||
        setter->call.traits & TRAIT_FIRST_LOAD)
        return false;
    text_add(&p->remedy, "%s before calling %s",
             stream_is_at_wait_value(stream) ? "write the value" : "set the flag",
             text_name(setter->call.name));
    return true;
}

static void add_lock_remedy(remedy_builder *p, const wait_graph *w, const edge *e) {
    const thread_state *holder = w->parties[e->to].thread;

    if (e->reason == FOR_LOCK && holder->wait.kind == WAIT_CUDA) {
        add_remedy(p, "release the lock before calling ");
        text_add(&p->remedy, "%s", text_name(holder->call.name));
    }
}

/* Returns whether the edge is a wait for the GIL, whose remedy is the whole one. */
static bool add_gil_remedy(remedy_builder *p, const wait_graph *w, const edge *e) {
    const thread_state *waiter = w->parties[e->from].thread, *holder = w->parties[e->to].thread;

    if (!waiter || !holder || waiter->wait.kind != WAIT_GIL || !add_kind(p, "gil"))
        return false;
    add_remedy(p, "release the GIL before ");
    if (holder->wait.kind == WAIT_CUDA)
        text_add(&p->remedy, "calling %s", text_name(holder->call.name));
    else
        text_add(&p->remedy, "waiting");
    text_add(&p->remedy, ", as Py_BEGIN_ALLOW_THREADS and pybind11's gil_scoped_release do");
    if (waiter->in_host_function)
        add_remedy(p, "run no Python in a host function");
    return true;
}

void remedy_describe(const wait_graph *w, const cycle *c, json_t *finding) {
    const edge *const end = c->edges + c->length;
    remedy_builder p = {.kinds = json_array()};
    bool complete = false, reordered = false;

    for (const edge *e = c->edges; e < end && !reordered; e++)
        reordered = add_reorder_remedy(&p, w, e);
    for (const edge *e = c->edges; e < end; e++)
        complete |= add_gil_remedy(&p, w, e);
    for (const edge *e = c->edges; e < end; e++)
        if (w->parties[e->from].thread && w->parties[e->from].thread->in_host_function)
            complete |= add_host_function_remedy(&p, w, c, e);
    for (const edge *e = c->edges; e < end && !complete; e++)
        add_lock_remedy(&p, w, e);

    for (const edge *e = c->edges; e < end; e++)
        if (remedies[e->reason].kind && add_kind(&p, remedies[e->reason].kind) &&
            remedies[e->reason].remedy && !complete)
            add_remedy(&p, remedies[e->reason].remedy);

    for (const edge *e = c->edges; e < end; e++) {
        const stream_state *stream = w->parties[e->from].stream;

        if (!stream || (e->reason != FOR_GUESS && e->reason != FOR_SIGNAL))
            continue;
        if (stream_is_at_wait_value(stream)) {
            if (add_kind(&p, "wait-value") && !p.remedy.length)
                add_remedy(&p,
                           e->reason == FOR_SIGNAL
                               ? "queue each write-value before the wait for it, or use an event"
                               : "write the value before waiting for that stream, or use an event");
        } else if (add_kind(&p, "spinning-kernel") && !reordered) {
            add_remedy(&p, "let no kernel spin on a flag: launch it once the flag is set");
        }
    }

    if (!p.remedy.length && add_kind(&p, "threads"))
        add_remedy(&p,
                   c->length == 1
                       ? "release the lock before taking it again, or use a recursive one"
                       : "take locks in one order, and hold none while waiting for another thread");
    json_object_set_new(finding, "kinds", p.kinds);
    json_object_set_new(finding, "remedy", text_json(p.remedy.chars));
}
