/* What each shape of call means for the record. A null pointer is left for the driver to refuse. */
#include "arguments.h"

#include "graphs.h"
#include "host.h"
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

/* False also for a stream that is being captured: to ask any more of it would break the capture. */
static bool find_stream(open_call *open, const CUpti_CallbackData *data, bool per_thread) {
    const call_form *form = open->form;
    ledger_call *call = &open->call;
    CUstream stream = form->stream == NULL_STREAM ? NULL : ARGUMENT(CUstream, form->stream);
    unsigned flags = 0;

    if (form->shape == SHAPE_KERNEL_CONFIG && stream)
        stream = ARGUMENT(const CUlaunchConfig *, form->stream)->hStream;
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

static void need_kernel(ledger_call *call, const void *handle, const char *name) {
    call->kernel = probe_name(name);
    if (!kernels_need(call->context, handle))
        return;
    call->traits |= TRAIT_FIRST_LOAD;
    probe_post(&(ledger_event){.type = EVENT_LOADING, .call = *call});
}

static const char *symbol_of(const CUpti_CallbackData *data) {
    return data->symbolName ? data->symbolName : "";
}

/* Whether that end of a copy is in the host's memory. */
static bool in_host(ledger_call *call, CUmemorytype declared, uint64_t host, uint64_t device) {
    CUpointer_attribute question = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    unsigned type = 0;

    if (declared != CU_MEMORYTYPE_HOST && declared != CU_MEMORYTYPE_UNIFIED)
        return false;
    driver.cuPointerGetAttributes(1, &question, (void *[]){&type},
                                  declared == CU_MEMORYTYPE_HOST ? host : device);
    if (!type) {
        call->traits |= TRAIT_PAGEABLE;
        call->kind = CALL_COPY;
    }
    return !type || type == CU_MEMORYTYPE_HOST;
}

static void set_direction(ledger_call *call, bool from_host, bool to_host) {
    if (from_host != to_host)
        call->work = from_host ? WORK_UPLOAD : WORK_DOWNLOAD;
}

#define READ_COPY(call, copy)                                                                     \
    set_direction(                                                                                \
        call, in_host(call, (copy)->srcMemoryType, (uint64_t)(copy)->srcHost, (copy)->srcDevice), \
        in_host(call, (copy)->dstMemoryType, (uint64_t)(copy)->dstHost, (copy)->dstDevice))

static void begin_copy(open_call *open, const CUpti_CallbackData *data) {
    ledger_call *call = &open->call;
    const call_shape shape = open->form->shape;
    const uint64_t *words = &ARGUMENT(const uint64_t, open->form->argument);

    if (shape == SHAPE_HOST_MEMORY)
        in_host(call, CU_MEMORYTYPE_HOST, words[0], 0);
    else if (shape == SHAPE_ANY_MEMORY)
        set_direction(call, in_host(call, CU_MEMORYTYPE_UNIFIED, 0, words[1]),
                      in_host(call, CU_MEMORYTYPE_UNIFIED, 0, words[0]));
    else if (shape == SHAPE_COPY_2D && words[0])
        READ_COPY(call, (const CUDA_MEMCPY2D *)words[0]);
    else if (words[0])
        READ_COPY(call, (const CUDA_MEMCPY3D *)words[0]);
}

/* The program's struct may be constant, so the driver gets a copy. */
static void lend_node(open_call *open, void **argument, size_t size, size_t function_at) {
    if (!*argument || !(open->lent = malloc(size)))
        return;
    memcpy(open->lent, *argument, size);
    host_wrap_node((char *)open->lent + function_at, open->call.context);
    open->lender = *argument;
    *argument = open->lent;
}

static void begin_host_work(open_call *open, void **argument) {
    const call_shape shape = open->form->shape;

    if (!open->call.object)
        open->call.object = (uint64_t)*argument;
    if (shape == SHAPE_HOST_FUNCTION && is_captured(open->stream))
        host_wrap_node(argument, open->call.context);
    else if (shape == SHAPE_HOST_FUNCTION)
        host_wrap_function(argument, &open->call);
    else if (shape == SHAPE_STREAM_CALLBACK)
        host_wrap_callback(argument, &open->call);
    else if (shape == SHAPE_HOST_NODE)
        lend_node(open, argument, sizeof(CUDA_HOST_NODE_PARAMS), 0);
#if CUDA_VERSION >= 12030
    else if (*argument && ((CUgraphNodeParams *)*argument)->type == CU_GRAPH_NODE_TYPE_HOST)
        lend_node(open, argument, sizeof(CUgraphNodeParams), offsetof(CUgraphNodeParams, host));
#endif
}

void arguments_begin(open_call *open, const CUpti_CallbackData *data, bool per_thread) {
    const call_form *form = open->form;
    ledger_call *call = &open->call;
    const int at = form->argument;

    if (form->stream != NO_STREAM && find_stream(open, data, per_thread))
        open->queues = form->kind == CALL_QUEUE;

    switch (form->shape) {
    case SHAPE_KERNEL:
    case SHAPE_KERNEL_CONFIG:
        need_kernel(call, ARGUMENT(CUfunction, at), symbol_of(data));
        if (kernels_lack_stack(call->context, symbol_of(data)))
            call->traits |= TRAIT_GROWS_STACK;
        break;
    case SHAPE_GET_FUNCTION:
        call->kernel = ARGUMENT(char *, at) ? probe_name(ARGUMENT(char *, at)) : 0;
        break;
    case SHAPE_GET_KERNEL:
        need_kernel(call, ARGUMENT(CUkernel, at), kernels_name(NULL, ARGUMENT(CUkernel, at)));
        break;
    case SHAPE_LOAD:
        need_kernel(call, ARGUMENT(CUfunction, at), kernels_name(ARGUMENT(CUfunction, at), NULL));
        break;
    case SHAPE_HOST_MEMORY:
    case SHAPE_ANY_MEMORY:
    case SHAPE_COPY_2D:
    case SHAPE_COPY_3D:
        begin_copy(open, data);
        break;
    case SHAPE_OBJECT:
        call->object = ARGUMENT(uint64_t, at);
        break;
    case SHAPE_VALUE:
        call->object = ARGUMENT(CUdeviceptr, at);
        call->value = ARGUMENT(uint32_t, at + sizeof(CUdeviceptr));
        break;
    case SHAPE_MEMORY_OPERATIONS:
        call->object = graphs_awaited(ARGUMENT(cuStreamBatchMemOp_v2_params, 0).paramArray,
                                      ARGUMENT(unsigned, at));
        call->work = call->object ? WORK_WAIT_VALUE : WORK_WRITE_VALUE;
        break;
    case SHAPE_HOST_FUNCTION:
    case SHAPE_STREAM_CALLBACK:
    case SHAPE_HOST_NODE:
    case SHAPE_ANY_NODE:
        begin_host_work(open, &ARGUMENT(void *, at));
        break;
    case SHAPE_GRAPH:
        graphs_describe(ARGUMENT(CUgraphExec, at), call);
        break;
    default:
        break;
    }
}

bool arguments_end(open_call *open, const CUpti_CallbackData *data, bool succeeded) {
    const call_shape shape = open->form->shape;
    ledger_call *call = &open->call;
    const int at = open->form->argument;

    if (open->lent) {
        ARGUMENT(void *, at) = open->lender;
        free(open->lent);
    }
    if (!succeeded && (shape == SHAPE_HOST_FUNCTION || shape == SHAPE_STREAM_CALLBACK))
        host_unwrap(&ARGUMENT(void *, at), true);

    switch (succeeded ? shape : SHAPE_PLAIN) {
    case SHAPE_KERNEL:
    case SHAPE_KERNEL_CONFIG:
        /* Only now is its module sure to have been read. */
        call->traits |= kernels_polling(symbol_of(data));
        if (open->queues && call->traits & (TRAIT_FIRST_LOAD | TRAIT_GROWS_STACK))
            kernels_ran(call->context, symbol_of(data));
        break;
    case SHAPE_GET_FUNCTION:
        need_kernel(call, *ARGUMENT(CUfunction *, 0), ARGUMENT(char *, at));
        break;
    case SHAPE_GET_KERNEL:
        kernels_need(call->context, *ARGUMENT(CUfunction *, 0));
        break;
    case SHAPE_HOST_NODE_READ:
        host_unwrap(ARGUMENT(void *, at), false);
        break;
    case SHAPE_INSTANTIATE:
        graphs_note(*ARGUMENT(CUgraphExec *, 0), ARGUMENT(CUgraph, at));
        break;
    case SHAPE_UPDATE:
        graphs_note(ARGUMENT(CUgraphExec, 0), ARGUMENT(CUgraph, at));
        break;
    case SHAPE_END_STREAM:
        probe_post(&(ledger_event){.type = EVENT_STREAM_ENDED, .call = *call});
        break;
    case SHAPE_LIMIT:
        if (ARGUMENT(CUlimit, at) == CU_LIMIT_STACK_SIZE)
            kernels_set_stack(call->context, ARGUMENT(cuCtxSetLimit_params, 0).value);
        break;
    default:
        break;
    }

    /* To wait for a captured event draws the stream into that capture. */
    return succeeded && open->queues &&
           !(call->work == WORK_WAIT_EVENT && is_captured(open->stream));
}
