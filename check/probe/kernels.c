/* Tables of kernels, by name and by handle. */
#include "kernels.h"

#include "cubin.h"
#include "hash_table.h"

#include <string.h>

#define KNOWN (UINT64_C(1) << 16)

enum {
    STACK_SHIFT = 32,
    DEFAULT_STACK_BYTES = 1024, /* bytes for each thread, of a new context */
};

static hash_table attributes; /* by name: KNOWN, the traits, and the stack */
static hash_table used;       /* by context and handle */
static hash_table stacks;     /* by context */

static uint64_t key_of(const char *name) {
    return hash_bytes(name, strlen(name));
}

static uint64_t look_up(const hash_table *t, uint64_t key) {
    driver_lock();
    const uint64_t value = hash_table_get(t, key);
    driver_unlock();
    return value;
}

/* Where two modules have a kernel of one name, either's traits count. */
static void record_kernel(const cubin_kernel *kernel, void *unused) {
    const uint64_t key = key_of(kernel->name);

    (void)unused;
    driver_lock();
    hash_table_set(&attributes, key,
                   KNOWN | kernel->traits | (uint16_t)hash_table_get(&attributes, key) |
                       (uint64_t)kernel->stack << STACK_SHIFT);
    driver_unlock();
}

void kernels_read_module(const void *image, size_t size) {
    cubin_read(image, size, record_kernel, NULL);
}

uint16_t kernels_poll_traits(const char *name) {
    const uint64_t found = look_up(&attributes, key_of(name));

    return found ? (uint16_t)found : TRAIT_MAY_POLL;
}

bool kernels_first_use(uint32_t context, const void *handle) {
    const uint64_t key = hash_pair(context, (uint64_t)handle);
    CUmoduleLoadingMode mode = CU_MODULE_LAZY_LOADING;

    if (look_up(&used, key))
        return false;
    driver_lock();
    hash_table_set(&used, key, 1);
    driver_unlock();

    driver.cuModuleGetLoadingMode(&mode);
    return mode == CU_MODULE_LAZY_LOADING;
}

bool kernels_grows_stack(uint32_t context, const char *name) {
    const uint64_t bytes = look_up(&attributes, key_of(name)) >> STACK_SHIFT;

    return bytes > DEFAULT_STACK_BYTES && bytes > look_up(&stacks, context);
}

void kernels_set_stack(uint32_t context, uint64_t bytes) {
    driver_lock();
    hash_table_set(&stacks, context, bytes);
    driver_unlock();
}

void kernels_ran(uint32_t context, const char *name) {
    if (kernels_grows_stack(context, name))
        kernels_set_stack(context, look_up(&attributes, key_of(name)) >> STACK_SHIFT);
}

const char *kernels_name(CUfunction function, CUkernel kernel) {
    const char *name = NULL;

    if (function && driver.function_name && driver.function_name(&name, function) == CUDA_SUCCESS)
        return name;
    if (kernel && driver.kernel_name && driver.kernel_name(&name, kernel) == CUDA_SUCCESS)
        return name;
    return "";
}
