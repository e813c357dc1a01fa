/* The fake driver's modules and launches, with lazy loading and a stack that must be grown. */
#include "fake.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_MOCKS = 64,
    MAX_THREADS = 1024,
    MAX_GRID_SIDE = 65535,
    DEFAULT_SHARED = 48 << 10,
    MAX_SHARED = 227 << 10
};

struct CUfunc_st {
    CUfunction next;
    char *name;
    fake_kernel mock; /* zero if the test gave none */
    bool loaded;
    unsigned shared_limit;
};

struct CUmod_st {
    fake_object object;
    CUfunction functions;
    size_t size; /* zero for a fat binary, whose names are compressed */
    char image[];
};

static fake_kernel mocks[MAX_MOCKS];
static size_t stack_limit = 1024;

static fake_kernel *mock_slot(const char *name) {
    for (int i = 0; i < MAX_MOCKS; i++) {
        if (!mocks[i].name || !strcmp(mocks[i].name, name))
            return &mocks[i];
    }
    fake_abort("there are too many mock kernels");
}

void fake_define(const fake_kernel *kernel) {
    *mock_slot(kernel->name) = *kernel;
}

CUresult cuCtxGetLimit(size_t *value, CUlimit limit) {
    FAKE_IN_CONTEXT();
    *value = stack_limit;
    return limit == CU_LIMIT_STACK_SIZE ? CUDA_SUCCESS : CUDA_ERROR_UNSUPPORTED_LIMIT;
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value) {
    FAKE_IN_CONTEXT();
    if (limit != CU_LIMIT_STACK_SIZE)
        return CUDA_ERROR_UNSUPPORTED_LIMIT;
    fake_stall();
    stack_limit = value;
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count,
                            CUjit_option *options, void **values) {
    FAKE_IN_CONTEXT();
    size_t size = 0;

    (void)count;
    (void)options;
    (void)values;
    if (!strncmp(image, ELFMAG, SELFMAG)) {
        Elf64_Ehdr header;

        memcpy(&header, image, sizeof header);
        size = header.e_shoff;
    } else if (strncmp(image, "\x50\xed\x55\xba", 4) != 0) {
        size = strlen(image);
        if (!strstr(image, ".version"))
            return CUDA_ERROR_INVALID_IMAGE;
    }

    fake_stall();
    *module = fake_create(FAKE_MODULE, sizeof **module + size);
    if (!*module)
        return CUDA_ERROR_OUT_OF_MEMORY;
    (*module)->size = size;
    memcpy((*module)->image, image, size);
    return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) {
    FAKE_IN_CONTEXT();
    fake_stall();
    fake_unregister(FAKE_MODULE, module, __func__);
    for (CUfunction function = module->functions, next; function; function = next) {
        next = function->next;
        free(function->name);
        free(function);
    }
    free(module);
    return CUDA_SUCCESS;
}

/* A cubin's names end in a NUL, and those in PTX in a bracket. */
static bool has_symbol(CUmodule module, const char *name) {
    const char *end = module->image + module->size;
    const size_t length = strlen(name);

    for (const char *at = module->image; (at = memmem(at, (size_t)(end - at), name, length));
         at++) {
        if (at + length < end && (at[length] == '\0' || at[length] == '('))
            return true;
    }
    return false;
}

CUresult cuModuleGetFunction(CUfunction *result, CUmodule module, const char *name) {
    FAKE_IN_CONTEXT();
    fake_check(FAKE_MODULE, module, __func__);
    if (module->size && !has_symbol(module, name))
        return CUDA_ERROR_NOT_FOUND;

    CUfunction function = calloc(1, sizeof *function);
    if (!function)
        fake_abort("out of host memory");
    *function = (struct CUfunc_st){module->functions, strdup(name), *mock_slot(name), false,
                                   DEFAULT_SHARED};
    *result = module->functions = function;
    return CUDA_SUCCESS;
}

CUresult cuFuncLoad(CUfunction function) {
    FAKE_IN_CONTEXT();
    fake_stall();
    function->loaded = true;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function) {
    FAKE_IN_CONTEXT();
    if (attribute == CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)
        *value = function->mock.stack_bytes;
    else
        *value = attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? MAX_THREADS : 0;
    return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
    FAKE_IN_CONTEXT();
    if (attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT)
        return value >= -1 && value <= 100 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
    if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES || value > MAX_SHARED)
        return CUDA_ERROR_INVALID_VALUE;
    function->shared_limit = (unsigned)value;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size) {
    FAKE_IN_CONTEXT();
    if (!function->mock.name)
        return CUDA_ERROR_NOT_SUPPORTED;
    if (index > 0 || function->mock.args_size == 0)
        return CUDA_ERROR_INVALID_VALUE;
    *offset = 0;
    *size = function->mock.args_size;
    return CUDA_SUCCESS;
}

static bool dimensions_are_valid(const CUDA_KERNEL_NODE_PARAMS *p) {
    const uint64_t threads = (uint64_t)p->blockDimX * p->blockDimY * p->blockDimZ;

    return threads >= 1 && threads <= MAX_THREADS && p->gridDimX >= 1 && p->gridDimY >= 1 &&
           p->gridDimY <= MAX_GRID_SIDE && p->gridDimZ >= 1 && p->gridDimZ <= MAX_GRID_SIDE &&
           p->sharedMemBytes <= p->func->shared_limit;
}

CUresult fake_kernel_work(const CUDA_KERNEL_NODE_PARAMS *params, fake_work *work) {
    CUfunction function = params->func;

    if (!function)
        return CUDA_ERROR_INVALID_HANDLE;
    if (!function->loaded)
        fake_abort("rule 2: %s was not loaded beforehand, so its first run waits for every stream",
                   function->name);
    if ((size_t)function->mock.stack_bytes > stack_limit)
        fake_abort("rule 2: %s has no stack reserved, so it waits for every stream",
                   function->name);
    if (!dimensions_are_valid(params))
        return CUDA_ERROR_INVALID_VALUE;

    *work = (fake_work){.type = WORK_KERNEL, .run = function->mock.run};
    if (params->kernelParams)
        memcpy(work->args, params->kernelParams[0], function->mock.args_size);
    if (params->extra) {
        const size_t size = *(const size_t *)params->extra[3];

        if (size > sizeof work->args || (function->mock.name && size != function->mock.args_size))
            return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
        memcpy(work->args, params->extra[1], size);
    }
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                        CUstream stream, void **args, void **extra) {
    FAKE_IN_CONTEXT();
    const CUDA_KERNEL_NODE_PARAMS params = {.func = function,
                                            .gridDimX = grid_x,
                                            .gridDimY = grid_y,
                                            .gridDimZ = grid_z,
                                            .blockDimX = block_x,
                                            .blockDimY = block_y,
                                            .blockDimZ = block_z,
                                            .sharedMemBytes = shared,
                                            .kernelParams = args,
                                            .extra = extra};
    fake_work work;
    const CUresult result = fake_kernel_work(&params, &work);

    if (result != CUDA_SUCCESS)
        return result;
    fake_wait_to_launch();
    return fake_queue(stream, &work);
}

/* A captured one does no harm until its graph is launched. */
CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void *user) {
    FAKE_IN_CONTEXT();
    CUgraph capture = fake_capture_of(stream);

    (void)function;
    (void)user;
    if (!capture)
        fake_abort("rule 1: a host function was queued on a stream");
    fake_graph_add(capture, CU_GRAPH_NODE_TYPE_HOST, NULL);
    return CUDA_SUCCESS;
}
