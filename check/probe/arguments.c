/* Decodes each layout of arguments. A null pointer is left for the driver to reject. */
#include "arguments.h"

#include "graphs.h"
#include "host_function.h"
#include "kernels.h"

#include <stdlib.h>
#include <string.h>

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a type. */
#define ARGUMENT(type, offset) (*(type *)((char *)data->functionParams + (offset)))

static bool is_captured(CUstream stream) {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;

    return driver.cuStreamIsCapturing(stream, &status) != CUDA_SUCCESS ||
           status != CU_STREAM_CAPTURE_STATUS_NONE;
}

/* Also false for a stream that is being captured: any further query would invalidate the
 * capture. */
static bool find_stream(open_call *open, const CUpti_CallbackData *data, bool per_thread) {
    const call_info *info = open->info;
    trace_call *call = &open->call;
    CUstream stream = info->stream == NULL_STREAM ? NULL : ARGUMENT(CUstream, info->stream);
    unsigned flags = 0;

    if (info->layout == ARGS_KERNEL_CONFIG && stream)
        stream = ARGUMENT(const CUlaunchConfig *, info->stream)->hStream;
    if (!stream)
        stream = per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
    open->stream = stream;
    if (is_captured(stream))
        return false;

    /* A stream need not be of the current context. */
    if (stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD &&
        (driver.cuStreamGetCtx(stream, &open->context) != CUDA_SUCCESS ||
         driver.cuStreamGetFlags(stream, &flags) != CUDA_SUCCESS ||
         driver.cuptiGetContextId(open->context, &call->context) != CUPTI_SUCCESS))
        return false;
    if (stream == CU_STREAM_LEGACY)
        call->traits |= TRAIT_DEFAULT_STREAM;
    else if (!(flags & CU_STREAM_NON_BLOCKING))
        call->traits |= TRAIT_BLOCKING_STREAM;

    const bool named = stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD;
    return open->context && driver.cuptiGetStreamIdEx(open->context, named ? stream : NULL,
                                                      stream == CU_STREAM_PER_THREAD,
                                                      &call->stream) == CUPTI_SUCCESS;
}

static void use_kernel(trace_call *call, const void *handle, const char *name) {
    call->kernel = probe_intern(name);
    if (!kernels_first_use(call->context, handle))
        return;
    call->traits |= TRAIT_FIRST_LOAD;
    probe_post(&(trace_event){.type = EVENT_LOADING, .call = *call});
}

static const char *symbol_of(const CUpti_CallbackData *data) {
    return data->symbolName ? data->symbolName : "";
}

/* Whether this side of a copy is host memory. Marks the call if it is pageable. */
static bool in_host(trace_call *call, CUmemorytype declared, uint64_t host, uint64_t device) {
    CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    unsigned type = 0;

    if (declared != CU_MEMORYTYPE_HOST && declared != CU_MEMORYTYPE_UNIFIED)
        return false;
    driver.cuPointerGetAttributes(1, &attribute, (void *[]){&type},
                                  declared == CU_MEMORYTYPE_HOST ? host : device);
    if (!type) {
        call->traits |= TRAIT_PAGEABLE;
        call->kind = CALL_COPY;
    }
    return !type || type == CU_MEMORYTYPE_HOST;
}

static void set_direction(trace_call *call, bool from_host, bool to_host) {
    if (from_host != to_host)
        call->work = from_host ? WORK_UPLOAD : WORK_DOWNLOAD;
}

#define READ_COPY(call, copy)                                                                     \
    set_direction(                                                                                \
        call, in_host(call, (copy)->srcMemoryType, (uint64_t)(copy)->srcHost, (copy)->srcDevice), \
        in_host(call, (copy)->dstMemoryType, (uint64_t)(copy)->dstHost, (copy)->dstDevice))

static void begin_copy(open_call *open, const CUpti_CallbackData *data) {
    trace_call *call = &open->call;
    const arg_layout layout = open->info->layout;
    const uint64_t *pointers = &ARGUMENT(const uint64_t, open->info->argument);

    if (layout == ARGS_HOST_MEMORY)
        in_host(call, CU_MEMORYTYPE_HOST, pointers[0], 0);
    else if (layout == ARGS_ANY_MEMORY)
        set_direction(call, in_host(call, CU_MEMORYTYPE_UNIFIED, 0, pointers[1]),
                      in_host(call, CU_MEMORYTYPE_UNIFIED, 0, pointers[0]));
    else if (layout == ARGS_COPY_2D && pointers[0])
        READ_COPY(call, (const CUDA_MEMCPY2D *)pointers[0]);
    else if (pointers[0])
        READ_COPY(call, (const CUDA_MEMCPY3D *)pointers[0]);
}

/* The program's struct may be constant, so the driver gets a copy. */
static void wrap_node_params(open_call *open, void **argument, size_t size, size_t function_at) {
    if (!*argument || !(open->patched_copy = malloc(size)))
        return;
    memcpy(open->patched_copy, *argument, size);
    host_wrap_node((char *)open->patched_copy + function_at, open->call.context);
    open->original = *argument;
    *argument = open->patched_copy;
}

static void begin_host_work(open_call *open, void **argument) {
    const arg_layout layout = open->info->layout;

    if (!open->call.object)
        open->call.object = (uint64_t)*argument;
    if (layout == ARGS_HOST_FUNCTION && is_captured(open->stream))
        host_wrap_node(argument, open->call.context);
    else if (layout == ARGS_HOST_FUNCTION)
        host_wrap_function(argument, &open->call);
    else if (layout == ARGS_STREAM_CALLBACK)
        host_wrap_callback(argument, &open->call);
    else if (layout == ARGS_HOST_NODE)
        wrap_node_params(open, argument, sizeof(CUDA_HOST_NODE_PARAMS), 0);
#if CUDA_VERSION >= 12030
    else if (*argument && ((CUgraphNodeParams *)*argument)->type == CU_GRAPH_NODE_TYPE_HOST)
        wrap_node_params(open, argument, sizeof(CUgraphNodeParams),
                         offsetof(CUgraphNodeParams, host));
#endif
}

void arguments_begin(open_call *open, const CUpti_CallbackData *data, bool per_thread) {
    const call_info *info = open->info;
    trace_call *call = &open->call;
    const int at = info->argument;

    if (info->stream != NO_STREAM && find_stream(open, data, per_thread))
        open->queues = info->kind == CALL_QUEUE;

    switch (info->layout) {
    case ARGS_KERNEL:
    case ARGS_KERNEL_CONFIG:
        use_kernel(call, ARGUMENT(CUfunction, at), symbol_of(data));
        if (kernels_grows_stack(call->context, symbol_of(data)))
            call->traits |= TRAIT_GROWS_STACK;
        break;
    case ARGS_GET_FUNCTION:
        call->kernel = ARGUMENT(char *, at) ? probe_intern(ARGUMENT(char *, at)) : 0;
        break;
    case ARGS_GET_KERNEL:
        use_kernel(call, ARGUMENT(CUkernel, at), kernels_name(NULL, ARGUMENT(CUkernel, at)));
        break;
    case ARGS_LOAD:
        use_kernel(call, ARGUMENT(CUfunction, at), kernels_name(ARGUMENT(CUfunction, at), NULL));
        break;
    case ARGS_HOST_MEMORY:
    case ARGS_ANY_MEMORY:
    case ARGS_COPY_2D:
    case ARGS_COPY_3D:
        begin_copy(open, data);
        break;
    case ARGS_OBJECT:
        call->object = ARGUMENT(uint64_t, at);
        break;
    case ARGS_VALUE:
        call->object = ARGUMENT(CUdeviceptr, at);
        call->value = ARGUMENT(uint32_t, at + sizeof(CUdeviceptr));
        break;
    case ARGS_MEMORY_OPERATIONS:
        call->object = graphs_wait_address(ARGUMENT(cuStreamBatchMemOp_v2_params, 0).paramArray,
                                           ARGUMENT(unsigned, at));
        call->work = call->object ? WORK_WAIT_VALUE : WORK_WRITE_VALUE;
        break;
    case ARGS_HOST_FUNCTION:
    case ARGS_STREAM_CALLBACK:
    case ARGS_HOST_NODE:
    case ARGS_ANY_NODE:
        begin_host_work(open, &ARGUMENT(void *, at));
        break;
    case ARGS_GRAPH:
        graphs_describe(ARGUMENT(CUgraphExec, at), call);
        break;
    default:
        break;
    }
}

bool arguments_end(open_call *open, const CUpti_CallbackData *data, bool succeeded) {
    const arg_layout layout = open->info->layout;
    trace_call *call = &open->call;
    const int at = open->info->argument;

    if (open->patched_copy) {
        ARGUMENT(void *, at) = open->original;
        free(open->patched_copy);
    }
    if (!succeeded && (layout == ARGS_HOST_FUNCTION || layout == ARGS_STREAM_CALLBACK))
        host_unwrap(&ARGUMENT(void *, at), true);

    switch (succeeded ? layout : ARGS_PLAIN) {
    case ARGS_KERNEL:
    case ARGS_KERNEL_CONFIG:
        /* Only after the launch is its module certain to have been loaded and read. */
        call->traits |= kernels_poll_traits(symbol_of(data));
        if (open->queues && call->traits & (TRAIT_FIRST_LOAD | TRAIT_GROWS_STACK))
            kernels_ran(call->context, symbol_of(data));
        break;
    case ARGS_GET_FUNCTION:
        use_kernel(call, *ARGUMENT(CUfunction *, 0), ARGUMENT(char *, at));
        break;
    case ARGS_GET_KERNEL:
        kernels_first_use(call->context, *ARGUMENT(CUfunction *, 0));
        break;
    case ARGS_HOST_NODE_READ:
        host_unwrap(ARGUMENT(void *, at), false);
        break;
    case ARGS_INSTANTIATE:
        graphs_summarize(*ARGUMENT(CUgraphExec *, 0), ARGUMENT(CUgraph, at));
        break;
    case ARGS_UPDATE:
        graphs_summarize(ARGUMENT(CUgraphExec, 0), ARGUMENT(CUgraph, at));
        break;
    case ARGS_END_STREAM:
        probe_post(&(trace_event){.type = EVENT_STREAM_ENDED, .call = *call});
        break;
    case ARGS_LIMIT:
        if (ARGUMENT(CUlimit, at) == CU_LIMIT_STACK_SIZE)
            kernels_set_stack(call->context, ARGUMENT(cuCtxSetLimit_params, 0).value);
        break;
    default:
        break;
    }

    /* Waiting for a captured event makes the stream join that capture. */
    return succeeded && open->queues &&
           !(call->work == WORK_WAIT_EVENT && is_captured(open->stream));
}
