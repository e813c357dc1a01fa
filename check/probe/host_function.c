/* The wrappers around host functions, stream callbacks and host nodes. */
#include "host_function.h"

#include "hash_table.h"
#include "real.h"
#include "site.h"
#include "wait.h"

#include <stdlib.h>
#include <string.h>

typedef struct closure {
    void *function, *data;
} closure;

typedef struct wrapper {
    closure inner;
    uint64_t user_function; /* as the program passed it */
    uint64_t order;         /* 0 for a node */
    _Atomic uint64_t graph;
    uint32_t context;
} wrapper;

/* Graphs are cloned and updated, so it is never safe to free a node's wrapper. There is one per
 * function and user data, for the life of the process. */
static hash_table nodes;

static closure begin(wrapper *w) {
    trace_thread *record = probe_trace ? probe_record() : NULL;
    const closure inner = w->inner;

    if (record) {
        wait_progress(record);
        record->host = (trace_host){.function = w->user_function,
                                    .order = w->order,
                                    .graph = w->graph,
                                    .context = w->context,
                                    .serial = record->host.serial + 1};
    }
    if (w->order) {
        this_thread.in_probe++;
        free(w);
        this_thread.in_probe--;
    }
    return inner;
}

static void end(void) {
    if (!this_thread.record)
        return;
    this_thread.record->host.function = 0;
    this_thread.record->host.serial++;
    wait_progress(this_thread.record);
}

static void run_function(void *w) {
    const closure inner = begin(w);

    ((CUhostFn)inner.function)(inner.data);
    end();
}

static void run_callback(CUstream stream, CUresult status, void *w) {
    const closure inner = begin(w);

    ((CUstreamCallback)inner.function)(stream, status, inner.data);
    end();
}

static closure read_pair(const void *pair) {
    closure c;

    memcpy(&c, pair, sizeof c);
    return c;
}

static wrapper *new_wrapper(closure inner, const trace_call *call) {
    /* The driver is left to refuse a null function. */
    wrapper *w = inner.function ? malloc(sizeof *w) : NULL;

    if (w)
        *w = (wrapper){.inner = inner,
                       .user_function = call->object,
                       .order = call->order,
                       .context = call->context};
    return w;
}

static void install_wrapper(void *pair, void *trampoline, wrapper *w) {
    if (w)
        memcpy(pair, &(closure){trampoline, w}, sizeof(closure));
}

void host_wrap_function(void *pair, const trace_call *call) {
    install_wrapper(pair, (void *)run_function, new_wrapper(read_pair(pair), call));
}

void host_wrap_callback(void *pair, const trace_call *call) {
    install_wrapper(pair, (void *)run_callback, new_wrapper(read_pair(pair), call));
}

void host_wrap_node(void *pair, uint32_t context) {
    const closure inner = read_pair(pair);
    const uint64_t key = hash_pair((uint64_t)inner.function, (uint64_t)inner.data);

    driver_lock();
    wrapper *w = (wrapper *)hash_table_get(&nodes, key);
    if (!w || memcmp(&w->inner, &inner, sizeof inner) != 0) {
        w = new_wrapper(inner,
                        &(trace_call){.object = (uint64_t)inner.function, .context = context});
        hash_table_set(&nodes, key, (uint64_t)w);
    }
    driver_unlock();
    install_wrapper(pair, (void *)run_function, w);
}

void host_unwrap(void *pair, bool unqueued) {
    const closure outer = read_pair(pair);
    wrapper *w = outer.data;

    if (outer.function != (void *)run_function && outer.function != (void *)run_callback)
        return;
    memcpy(pair, &w->inner, sizeof w->inner);
    if (unqueued && w->order)
        free(w);
}

void host_set_graph(const CUDA_HOST_NODE_PARAMS *node, uint64_t graph) {
    if (node->fn == run_function)
        ((wrapper *)node->userData)->graph = graph;
}

/* CUPTI makes no callbacks on the thread that runs host functions. But every driver call begins
 * with pthread_getspecific(), which reveals it. */
static __attribute__((noinline)) void record_driver_call(const void *caller) {
    if (this_thread.in_probe || this_thread.depth || (uint64_t)caller < driver.start ||
        (uint64_t)caller >= driver.end)
        return;
    probe_post(&(trace_event){.type = EVENT_HOST_CALLED,
                              .call.site = site_capture_rate_limited(caller, 0),
                              .object = this_thread.record->host.function});
}

EXPORTED void *pthread_getspecific(pthread_key_t key) {
    if (this_thread.record && this_thread.record->host.function)
        record_driver_call(__builtin_return_address(0));
    return REAL(pthread_getspecific)(key);
}
