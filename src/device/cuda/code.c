/* Code on the CUDA device: modules, launches, and replays, which are graphs of kernel nodes. */
#include "base/os/thread.h"
#include "device/cuda/context.h"

#include <stdlib.h>
#include <string.h>

typedef struct replay_node {
    CUgraphNode node;
    fwr_launch launch; /* what the executable graph now holds for it */
} replay_node;

struct fwr_replay {
    CUgraph graph; /* kept, since updates name its nodes */
    CUgraphExec exec;
    int count;
    replay_node nodes[];
};

/* A launch in the driver's terms. It points into itself and into the launch. */
typedef struct kernel_call {
    CUDA_KERNEL_NODE_PARAMS params;
    size_t size;
    void *extra[5];
} kernel_call;

static fwr_status cuda_module_load(fwr_device *device, const void *image, fwr_module **module) {
    char log[2048] = "";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)(uintptr_t)(sizeof log - 1)};
    CUmodule loaded = NULL;

    const bool entered = fwr_cuda_enter(device);
    const fwr_status status = fwr_cuda_leave_with(
        entered, fwr_cuda.module_load(&loaded, image, 2, options, values), "cuModuleLoadDataEx");
    *module = status == FWR_OK ? (fwr_module *)loaded : NULL;
    if (status != FWR_OK && log[0])
        return fwr_fail(status, "%s\n%s", fwr_last_error(), log);
    return status;
}

static void cuda_module_unload(fwr_device *device, fwr_module *module) {
    if (!module || atomic_load(&device->abandoned))
        return;

    const bool entered = fwr_cuda_enter(device);
    fwr_cuda.module_unload((CUmodule)module);
    fwr_cuda_leave(entered);
}

/* A launch that needs more stack than the context has waits for every stream while the driver
 * grows it. Raising the limit grows it now. */
static fwr_status reserve_stack(CUfunction function) {
    /* Keeps one thread from lowering the limit that another has just raised. */
    static fwr_mutex limit_lock = FWR_MUTEX_INIT;
    size_t limit = 0;
    int needed = 0;

    FWR_TRY(fwr_cuda_check(
        fwr_cuda.function_attribute(&needed, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, function),
        "cuFuncGetAttribute"));

    fwr_lock(&limit_lock);
    CUresult result = fwr_cuda.limit_get(&limit, CU_LIMIT_STACK_SIZE);
    const bool raise = result == CUDA_SUCCESS && limit < (size_t)needed;
    if (raise)
        result = fwr_cuda.limit_set(CU_LIMIT_STACK_SIZE, (size_t)needed);
    fwr_unlock(&limit_lock);
    return fwr_cuda_check(result, raise ? "cuCtxSetLimit of the stack" : "cuCtxGetLimit");
}

static fwr_status load_function(CUmodule module, const char *name, CUfunction *function) {
    const CUresult found = fwr_cuda.function_get(function, module, name);

    if (found == CUDA_ERROR_NOT_FOUND)
        return fwr_fail(FWR_ERR_USAGE,
                        "the module has no kernel of that name; in C++, declare it extern \"C\"");
    FWR_TRY(fwr_cuda_check(found, "cuModuleGetFunction"));

    /* Drivers that lack this call have loaded the code by now. */
    if (fwr_cuda.function_load)
        FWR_TRY(fwr_cuda_check(fwr_cuda.function_load(*function), "cuFuncLoad"));
    return reserve_stack(*function);
}

static fwr_status cuda_function_get(fwr_device *device, fwr_module *module, const char *name,
                                    fwr_function **function) {
    CUfunction loaded = NULL;
    const bool entered = fwr_cuda_enter(device);
    const fwr_status status = load_function((CUmodule)module, name, &loaded);

    fwr_cuda_leave(entered);
    *function = status == FWR_OK ? (fwr_function *)loaded : NULL;
    if (status != FWR_OK)
        return fwr_fail(status, "cannot load the kernel \"%s\": %s", name, fwr_last_error());
    return FWR_OK;
}

static fwr_status cuda_function_set_carveout(fwr_device *device, fwr_function *function,
                                             int percent) {
    const bool entered = fwr_cuda_enter(device);

    return fwr_cuda_leave_with(
        entered,
        fwr_cuda.function_set_attribute(
            (CUfunction)function, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, percent),
        "cuFuncSetAttribute");
}

static void describe_call(kernel_call *call, const fwr_launch *launch) {
    *call = (kernel_call){
        .params = {.func = (CUfunction)launch->function,
                   .gridDimX = launch->grid[0],
                   .gridDimY = launch->grid[1],
                   .gridDimZ = launch->grid[2],
                   .blockDimX = launch->block[0],
                   .blockDimY = launch->block[1],
                   .blockDimZ = launch->block[2],
                   .sharedMemBytes = launch->shared_bytes,
                   .extra = launch->args_size ? call->extra : NULL},
        .size = launch->args_size,
        .extra = {CU_LAUNCH_PARAM_BUFFER_POINTER, (void *)launch->args, CU_LAUNCH_PARAM_BUFFER_SIZE,
                  &call->size, CU_LAUNCH_PARAM_END},
    };
}

static fwr_status check_launch(CUresult result, const char *call, const fwr_launch *launch) {
    if (result == CUDA_SUCCESS)
        return FWR_OK;

    const fwr_status status = fwr_cuda_failure(result, call);
    return fwr_fail(status,
                    "%s; the launch has %ux%ux%u blocks of %ux%ux%u threads, %u bytes of shared "
                    "memory and %u of arguments",
                    fwr_last_error(), launch->grid[0], launch->grid[1], launch->grid[2],
                    launch->block[0], launch->block[1], launch->block[2], launch->shared_bytes,
                    launch->args_size);
}

static fwr_status cuda_launch(fwr_device *device, fwr_stream *stream, const fwr_launch *launch) {
    kernel_call call;

    describe_call(&call, launch);

    const bool entered = fwr_cuda_enter(device);
    const CUresult result =
        fwr_cuda.launch(call.params.func, launch->grid[0], launch->grid[1], launch->grid[2],
                        launch->block[0], launch->block[1], launch->block[2], launch->shared_bytes,
                        (CUstream)stream, NULL, call.params.extra);
    fwr_cuda_leave(entered);
    return check_launch(result, "cuLaunchKernel", launch);
}

/* The bytes of a launch that mean something. */
static size_t used_size(const fwr_launch *launch) {
    return offsetof(fwr_launch, args) + launch->args_size;
}

_Static_assert(offsetof(fwr_launch, args_size) == sizeof(void *) + 7 * sizeof(unsigned),
               "launches are compared as bytes");

static bool same_launch(const fwr_launch *a, const fwr_launch *b) {
    return a->args_size == b->args_size && !memcmp(a, b, offsetof(fwr_launch, args_size)) &&
           !memcmp(a->args, b->args, a->args_size);
}

fwr_status fwr_cuda_instantiate(const fwr_device *device, CUgraph graph, CUgraphExec *exec) {
    CUstream setup = fwr_cuda_setup_stream(device);

    *exec = NULL;
    FWR_TRY(fwr_cuda_check(fwr_cuda.exec_create(exec, graph, 0), "cuGraphInstantiate"));
    FWR_TRY(fwr_cuda_check(fwr_cuda.exec_upload(*exec, setup), "cuGraphUpload"));
    return fwr_cuda_check(fwr_cuda.stream_wait(setup), "cuGraphUpload");
}

static fwr_status build_chain(fwr_device *device, fwr_replay *replay, const fwr_launch *launches) {
    FWR_TRY(fwr_cuda_check(fwr_cuda.graph_create(&replay->graph, 0), "cuGraphCreate"));

    for (int i = 0; i < replay->count; i++) {
        replay_node *node = &replay->nodes[i];
        kernel_call call;

        memcpy(&node->launch, &launches[i], used_size(&launches[i]));
        describe_call(&call, &launches[i]);
        FWR_TRY(check_launch(fwr_cuda.graph_add_kernel(&node->node, replay->graph,
                                                       i ? &node[-1].node : NULL, i ? 1 : 0,
                                                       &call.params),
                             "cuGraphAddKernelNode", &launches[i]));
    }
    return fwr_cuda_instantiate(device, replay->graph, &replay->exec);
}

static void cuda_replay_destroy(fwr_device *device, fwr_replay *replay) {
    if (!replay)
        return;

    const bool entered = fwr_cuda_enter(device);
    if (replay->exec)
        fwr_cuda.exec_destroy(replay->exec);
    if (replay->graph)
        fwr_cuda.graph_destroy(replay->graph);
    fwr_cuda_leave(entered);
    free(replay);
}

static fwr_status cuda_replay_create(fwr_device *device, const fwr_launch *launches, int count,
                                     fwr_replay **result) {
    fwr_replay *replay = calloc(1, sizeof *replay + (size_t)count * sizeof(replay_node));

    *result = NULL;
    if (!replay)
        return fwr_out_of_memory();
    replay->count = count;

    const bool entered = fwr_cuda_enter(device);
    const fwr_status status = build_chain(device, replay, launches);
    fwr_cuda_leave(entered);

    if (status == FWR_OK)
        *result = replay;
    else
        cuda_replay_destroy(device, replay);
    return status;
}

/* An update touches only later launches of the graph, so earlier ones may still be running. */
static fwr_status update_chain(fwr_replay *replay, const fwr_launch *launches) {
    for (int i = 0; i < replay->count; i++) {
        replay_node *node = &replay->nodes[i];
        kernel_call call;

        if (same_launch(&node->launch, &launches[i]))
            continue;
        describe_call(&call, &launches[i]);
        FWR_TRY(check_launch(fwr_cuda.exec_set_kernel(replay->exec, node->node, &call.params),
                             "cuGraphExecKernelNodeSetParams", &launches[i]));
        memcpy(&node->launch, &launches[i], used_size(&launches[i]));
    }
    return FWR_OK;
}

static fwr_status cuda_replay_launch(fwr_device *device, fwr_stream *stream, fwr_replay *replay,
                                     const fwr_launch *launches) {
    const bool entered = fwr_cuda_enter(device);
    fwr_status status = launches ? update_chain(replay, launches) : FWR_OK;

    if (status == FWR_OK)
        status =
            fwr_cuda_check(fwr_cuda.exec_launch(replay->exec, (CUstream)stream), "cuGraphLaunch");
    fwr_cuda_leave(entered);
    return status;
}

void fwr_cuda_code_ops(fwr_device_ops *ops) {
    ops->module_load = cuda_module_load;
    ops->module_unload = cuda_module_unload;
    ops->function_get = cuda_function_get;
    ops->function_set_carveout = cuda_function_set_carveout;
    ops->launch = cuda_launch;
    ops->replay_create = cuda_replay_create;
    ops->replay_destroy = cuda_replay_destroy;
    ops->replay_launch = cuda_replay_launch;
}
