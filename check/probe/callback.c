/* The CUPTI callback: records each thread's current CUDA call, and posts events for its effects.
 *
 * A runtime API call has its own name and call site, and the effect of the driver call inside
 * it. */
#include "callback.h"

#include "arguments.h"
#include "completion.h"
#include "kernels.h"
#include "loader.h"
#include "site.h"
#include "wait.h"

#include <errno.h>
#include <string.h>

/* A query's site is of interest only once it has been repeated this often. */
enum {
    QUERIES_TO_POLL = 3
};

typedef struct thread_call {
    uint32_t name, site; /* of the outermost call */
    uint64_t callback;   /* the program's stream callback, which the runtime wraps */
    open_call open;      /* has `info` while in a driver call of the call table */
    int open_depth;
    int64_t began, busy_before;
} thread_call;

static PER_THREAD thread_call current;

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/* Unwinding costs about as much as a launch, so plain getters get no call site. */
static bool needs_site(const trace_thread *record, const char *name, bool has_info) {
    if (record && record->host.function)
        return true;
    if (strstr(name, "Query"))
        return record && record->poll.count >= QUERIES_TO_POLL && !record->poll.call.site;
    return has_info || !(strstr(name, "Get") || strstr(name, "Current") ||
                         strstr(name, "StreamIs") || starts_with(name, "cudaSetDevice") ||
                         starts_with(name, "cudaPeek") || starts_with(name, "__"));
}

static void publish(trace_thread *record, const trace_call *call) {
    if (!record)
        return;
    record->call = *call;
    record->serial++;
}

static void begin_outermost(trace_thread *record, const CUpti_CallbackData *data, bool has_info) {
    current.name = probe_intern(data->functionName);
    current.site =
        needs_site(record, data->functionName, has_info) ? site_capture(TRACE_FRAMES) : 0;
    if (current.site)
        loader_record_modules();
    current.callback =
        starts_with(data->functionName, "cudaStreamAddCallback")
            ? (uint64_t)((const cudaStreamAddCallback_v5000_params *)data->functionParams)->callback
            : 0;

    const trace_call call = {.name = current.name,
                             .site = current.site,
                             .context = data->contextUid,
                             .order = probe_trace->orders + 1};
    publish(record, &call);
    if (record && record->host.function && !starts_with(data->functionName, "__"))
        probe_post(&(trace_event){
            .type = EVENT_HOST_CALLED, .call = call, .object = record->host.function});
}

static bool may_wait(const open_call *open) {
    const call_kind kind = open->call.kind;

    return !open->info->query && kind >= CALL_COPY && kind != CALL_ALLOCATE && kind != CALL_PIN &&
           kind != CALL_LOAD;
}

static void post_holds(const trace_thread *record, const trace_call *call) {
    for (uint32_t i = 0; i < record->hold_count; i++)
        probe_post(&(trace_event){.type = EVENT_HELD_ACROSS,
                                  .call = *call,
                                  .object = record->holds[i].object,
                                  .lock = (uint16_t)record->holds[i].kind,
                                  .site = record->holds[i].site});
}

static void begin_driver_call(trace_thread *record, const CUpti_CallbackData *data,
                              const call_info *info, bool per_thread) {
    open_call *open = &current.open;

    /* Some calls that look like lookups load a kernel. */
    if (!current.site && !info->query)
        current.site = site_capture(TRACE_FRAMES);
    current.open_depth = this_thread.depth;
    *open = (open_call){.info = info,
                        .context = data->context,
                        .call = {.order = ++probe_trace->orders,
                                 .object = current.callback,
                                 .name = current.name,
                                 .site = current.site,
                                 .context = data->contextUid,
                                 .kind = (uint8_t)info->kind,
                                 .work = (uint8_t)info->work}};
    arguments_begin(open, data, per_thread);
    publish(record, &open->call);

    if (open->queues)
        completion_begin_enqueue(open->context, open->call.context);
    if (record && !record->host.function && may_wait(open))
        post_holds(record, &open->call);
    if (!info->query) {
        current.began = probe_clock(CLOCK_MONOTONIC);
        current.busy_before = completion_busy_time();
    }
}

static void record_not_ready_query(trace_thread *record, const trace_call *call) {
    const trace_call last = record->poll.call;
    const bool repeated = record->poll.wait.kind == WAIT_CUDA;

    wait_count_attempt(record, &(trace_wait){.kind = WAIT_CUDA});
    record->poll.call = *call;
    if (repeated && !call->site)
        record->poll.call.site = last.site;
}

static void end_driver_call(trace_thread *record, const CUpti_CallbackData *data) {
    open_call *open = &current.open;
    const CUresult result = *(const CUresult *)data->functionReturnValue;

    if (arguments_end(open, data, result == CUDA_SUCCESS))
        completion_track(open->stream, &open->call);
    if (open->queues)
        completion_end_enqueue();

    if (result == CUDA_SUCCESS && !open->info->query && open->call.kind >= CALL_COPY) {
        const int64_t took = probe_clock(CLOCK_MONOTONIC) - current.began;
        const int64_t busy = completion_busy_time() - current.busy_before;

        probe_post(&(trace_event){.type = EVENT_CALLED,
                                  .call = open->call,
                                  .seconds = 1e-9F * took,
                                  .idle = 1e-9F * (took - busy)});
    }
    if (record && result == CUDA_ERROR_NOT_READY)
        record_not_ready_query(record, &open->call);
    else if (record)
        wait_progress(record);

    open->info = NULL;
    publish(record, &(trace_call){.name = current.name,
                                  .site = current.site,
                                  .context = open->call.context,
                                  .order = open->call.order});
}

static void on_call(bool of_driver, CUpti_CallbackId id, const CUpti_CallbackData *data) {
    trace_thread *record = probe_record();
    bool per_thread = false;
    const call_info *info = of_driver ? calls_lookup(id, &per_thread) : NULL;

    if (data->callbackSite == CUPTI_API_ENTER) {
        if (this_thread.depth++ == 0)
            begin_outermost(record, data, info != NULL);
        if (info && !current.open.info)
            begin_driver_call(record, data, info, per_thread);
    } else if (this_thread.depth > 0) {
        if (current.open.info && current.open_depth == this_thread.depth)
            end_driver_call(record, data);
        if (--this_thread.depth == 0)
            publish(record, &(trace_call){0});
    }
}

static void on_resource(CUpti_CallbackId id, const CUpti_ResourceData *data) {
    trace_event ended = {.type = EVENT_CONTEXT_ENDED};

    if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED) {
        const CUpti_ModuleResourceData *module = data->resourceDescriptor;

        kernels_read_module(module->pCubin, module->cubinSize);
    } else if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING &&
               driver.cuptiGetContextId(data->context, &ended.call.context) == CUPTI_SUCCESS) {
        completion_end_context(ended.call.context);
        probe_post(&ended);
    }
}

void callback_dispatch(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                       const void *data) {
    (void)unused;
    if (this_thread.in_probe || !probe_trace || probe_forked_after_cuda())
        return;

    const int error = errno;
    this_thread.in_probe++;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        on_resource(id, data);
    else
        on_call(domain == CUPTI_CB_DOMAIN_DRIVER_API, id, data);
    this_thread.in_probe--;
    errno = error;
}
