/* A fake libcuda.so.1, over which the real CUDA back end runs on a machine with no GPU.
 *
 * Each stream is a thread that works through its queue a little late and at an uneven pace. Copies
 * are real. A kernel does nothing unless a test gives it a mock, so pictures that pass through
 * other kernels mean nothing. Device memory starts as 0xCD, and the host faults on its addresses.
 *
 * FAKE_CUDA_VERSION in the environment, such as 12080, is the version that it reports.
 *
 * It stalls where the real driver does:
 * - freeing, unpinning, loading or unloading a module and growing the stack wait for every stream,
 *   and every launch waits while a thread is in one of these calls;
 * - a copy of pageable memory waits for its stream, and so does any call behind 4096 others.
 *
 * It prints the reason and aborts the program when that
 * - makes the GPU wait for the host (rule 1): a host function or node, a wait for a value, or a
 *   wait for an event that was never recorded;
 * - launches a kernel whose code or stack was not prepared (rule 2);
 * - captures in global mode, which makes calls on the application's threads fail;
 * - copies outside an allocation, uses a destroyed handle, calls with no context current, or leaves
 *   anything behind when the primary context is released.
 *
 * test_driver_seal() checks the rest of rule 2, on this driver and on the real one. */
#ifndef TESTS_FAKE_CUDA_CONTROLS_H
#define TESTS_FAKE_CUDA_CONTROLS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Set in device addresses; no process has memory there. */
#define FAKE_DEVICE_BIT ((uintptr_t)1 << 55)

/* The host pointer by which a mock kernel accesses a device address. */
static inline void *fake_host_pointer(const void *address) {
    return (void *)((uintptr_t)address & ~FAKE_DEVICE_BIT);
}

/* A mock kernel: host code that runs in its place. */
typedef struct fake_kernel {
    const char *name; /* must last */
    /* Does the work of the whole grid on the stream's thread; false crashes the context. */
    bool (*run)(const void *args);
    size_t args_size; /* of its one parameter */
    int stack_bytes;
} fake_kernel;

typedef struct fake_controls {
    /* For functions that are looked up from now on. */
    void (*define)(const fake_kernel *kernel);
    /* Makes the `n`th call from now that creates something run out of memory; 0 for none. Returns
     * whether the failure asked for before has happened. */
    bool (*fail_creation)(int n);
    /* Blocks, pinned ranges, streams, events, modules, textures and graphs that exist. */
    int (*live_objects)(void);
    /* Threads that are now in a call that waits for every stream, or in a launch behind one. */
    int (*stalled_threads)(void);
} fake_controls;

#endif
