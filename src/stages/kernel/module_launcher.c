/* The launcher for a kernel in a CUDA module, which comes from source, PTX or a binary. */
#include "stages/kernel/module_launcher.h"

#include "base/arith.h"
#include "base/log.h"
#include "device/cuda/context.h"
#include "stages/kernel/code.h"
#include "stages/kernel/ptx.h"

#include <stdlib.h>
#include <string.h>

enum {
    WARP = 32,
    DEFAULT_THREADS = 256,
    MAX_BLOCK_DEPTH = 64,
    MAX_GRID_SIDE = 65535 /* in y and z */
};

typedef struct module_launcher {
    fwr_launcher launcher;
    const fwr_stage *stage;
    const fwr_log *log;

    fwr_code code;
    fwr_bytes symbol;
    fwr_module *module;
    fwr_function *function;
    unsigned block[3], grid[3];
    size_t shared_size;
    int input_count;
    fwr_signature signature;
} module_launcher;

/* A binary does not list its kernels, so a C++ name can only be tried. */
static fwr_status find_in_binary(module_launcher *c) {
    fwr_device *device = c->stage->device;
    fwr_bytes mangled = {0};
    fwr_status status = device->ops->function_get(device, c->module, c->symbol.data, &c->function);

    if (status != FWR_ERR_USAGE)
        return status;

    fwr_bytes_print(&mangled, "_Z%zu%s15fwr_kernel_args", c->symbol.size, c->symbol.data);
    status = mangled.failed
                 ? fwr_out_of_memory()
                 : device->ops->function_get(device, c->module, mangled.data, &c->function);
    fwr_bytes_free(&mangled);
    if (status == FWR_ERR_USAGE)
        return fwr_fail(status, "its code has no kernel \"%s\" that takes a fwr_kernel_args",
                        c->symbol.data);
    return status;
}

/* Leaves the signature unchanged where the driver cannot report it. */
static void query_signature(module_launcher *c) {
    CUfunction function = (CUfunction)c->function;
    size_t offset, size = 0, second_size;

    if (!fwr_cuda.function_param)
        return;

    const CUresult first = fwr_cuda.function_param(function, 0, &offset, &size);
    if (first == CUDA_ERROR_INVALID_VALUE)
        c->signature.parameters = 0;
    else if (first == CUDA_SUCCESS)
        c->signature = (fwr_signature){
            fwr_cuda.function_param(function, 1, &offset, &second_size) == CUDA_SUCCESS ? 2 : 1,
            size};
}

static fwr_status check_signature(const module_launcher *c) {
    const size_t fixed = offsetof(fwr_kernel_args, input), size = c->signature.size;
    const char *problem = NULL;

    if (c->signature.parameters != 1)
        problem = c->signature.parameters ? "several parameters" : "no parameter";
    else if (size <= fixed || size > sizeof(fwr_kernel_args) ||
             (size - fixed) % sizeof(fwr_kernel_image))
        problem = "a parameter of another size";
    if (problem)
        return fwr_fail(FWR_ERR_USAGE,
                        "it takes %s, but is given one fwr_kernel_args; declare it as in "
                        "<frameweir/kernel_args.h>",
                        problem);

    const int capacity = (int)((size - fixed) / sizeof(fwr_kernel_image));
    if (capacity < c->input_count)
        return fwr_fail(
            FWR_ERR_USAGE,
            "it has %d inputs, but was compiled for at most %d; raise FWR_KERNEL_INPUT_ROOM",
            c->input_count, capacity);
    return FWR_OK;
}

static fwr_status attribute(const module_launcher *c, CUfunction_attribute which, int *value) {
    return fwr_cuda_check(fwr_cuda.function_attribute(value, which, (CUfunction)c->function),
                          "cuFuncGetAttribute");
}

static fwr_status choose_dimensions(module_launcher *c) {
    const fwr_format *output = &c->stage->video.format;
    const unsigned pixels[3] = {(unsigned)output->width, (unsigned)output->height, 1};
    unsigned *block = c->block, *grid = c->grid;
    int max_threads;

    FWR_TRY(attribute(c, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, &max_threads));
    if (!block[0] && !block[1] && !block[2]) {
        block[0] = (unsigned)FWR_MIN(max_threads, WARP);
        block[1] = (unsigned)FWR_MIN(max_threads, DEFAULT_THREADS) / WARP;
    }
    for (int i = 0; i < 3; i++)
        block[i] = FWR_MAX(block[i], 1);
    if ((double)block[0] * block[1] * block[2] > max_threads || block[2] > MAX_BLOCK_DEPTH)
        return fwr_fail(
            FWR_ERR_USAGE,
            "its block is %ux%ux%u threads, but this kernel allows %d in all and %d deep", block[0],
            block[1], block[2], max_threads, MAX_BLOCK_DEPTH);

    for (int i = 0; i < 3; i++)
        grid[i] = grid[i] ? grid[i] : FWR_DIV_UP(pixels[i], block[i]);
    if (grid[0] > INT32_MAX || grid[1] > MAX_GRID_SIDE || grid[2] > MAX_GRID_SIDE)
        return fwr_fail(FWR_ERR_USAGE, "its grid is %ux%ux%u blocks, but CUDA allows %dx%dx%d",
                        grid[0], grid[1], grid[2], INT32_MAX, MAX_GRID_SIDE, MAX_GRID_SIDE);
    return FWR_OK;
}

static fwr_status fit_to_function(module_launcher *c) {
    int stack;

    if (!c->code.ptx.size)
        query_signature(c);
    FWR_TRY(check_signature(c));
    FWR_TRY(choose_dimensions(c));

    if (c->shared_size &&
        (c->shared_size > INT32_MAX ||
         fwr_cuda.function_set_attribute((CUfunction)c->function,
                                         CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                         (int)c->shared_size) != CUDA_SUCCESS))
        return fwr_fail(FWR_ERR_USAGE, "this GPU cannot give a block %zu bytes of shared memory",
                        c->shared_size);

    FWR_TRY(attribute(c, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, &stack));
    if ((size_t)stack >= c->signature.size)
        fwr_warn(c->log,
                 "%s needs %d bytes of stack for each thread, which is slow; if that is a copy of "
                 "its argument, declare that const __grid_constant__",
                 c->stage->name, stack);
    return FWR_OK;
}

static fwr_status module_prepare(fwr_launcher *launcher, const fwr_stage_setup *setup) {
    module_launcher *c = (module_launcher *)launcher;
    fwr_device *device = c->stage->device;
    (void)setup;

    FWR_TRY(device->uncached_ops->module_load(
        device, c->code.binary.size ? c->code.binary.data : c->code.ptx.data, &c->module));
    FWR_TRY(c->code.ptx.size
                ? device->ops->function_get(device, c->module, c->symbol.data, &c->function)
                : find_in_binary(c));

    const bool entered = fwr_cuda_enter(device);
    const fwr_status status = fit_to_function(c);
    fwr_cuda_leave(entered);
    return status;
}

static void module_describe(const fwr_launcher *launcher, fwr_launch *launch) {
    const module_launcher *c = (const module_launcher *)launcher;

    launch->function = c->function;
    memcpy(launch->grid, c->grid, sizeof c->grid);
    memcpy(launch->block, c->block, sizeof c->block);
    launch->shared_bytes = (unsigned)c->shared_size;
    launch->args_size = (unsigned)c->signature.size;
}

static fwr_status module_run(fwr_launcher *launcher, const fwr_step *step, fwr_kernel_args *args) {
    fwr_device *device = ((module_launcher *)launcher)->stage->device;
    fwr_launch launch;

    module_describe(launcher, &launch);
    memcpy(launch.args, args, launch.args_size);
    return device->ops->launch(device, step->stream, &launch);
}

static void module_destroy(fwr_launcher *launcher) {
    module_launcher *c = (module_launcher *)launcher;

    c->stage->device->uncached_ops->module_unload(c->stage->device, c->module);
    fwr_bytes_free(&c->symbol);
    fwr_code_free(&c->code);
    free(c);
}

fwr_status fwr_module_launcher_create(const fwr_stage *stage, const fwr_log *log,
                                      const fwr_kernel_params *params, fwr_launcher **launcher) {
    module_launcher *c = calloc(1, sizeof *c);

    if (!c)
        return fwr_out_of_memory();
    *launcher = &c->launcher;
    c->launcher = (fwr_launcher){module_prepare, module_run, module_describe, module_destroy};
    c->stage = stage;
    c->log = log;
    c->input_count = 1 + (int)params->more_input_count;
    c->signature = (fwr_signature){1, sizeof(fwr_kernel_args)};
    c->shared_size = params->shared_size;
    memcpy(c->block, params->block, sizeof c->block);
    memcpy(c->grid, params->grid, sizeof c->grid);

    FWR_TRY(fwr_code_get(params, stage->device->info.compute_capability, log, &c->code));
    if (c->code.ptx.size)
        return fwr_ptx_find_entry(c->code.ptx.data, params->entry, &c->symbol, &c->signature);

    if (!params->entry)
        return fwr_fail(FWR_ERR_USAGE, "name the entry, which a cubin or fat binary needs");
    fwr_bytes_print(&c->symbol, "%s", params->entry);
    return fwr_bytes_status(&c->symbol);
}
