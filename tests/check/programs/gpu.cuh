/* The streams, memory and kernels that the GPU cases start with. */
#ifndef TESTS_CHECK_PROGRAMS_GPU_CUH
#define TESTS_CHECK_PROGRAMS_GPU_CUH

#include "cases.h"

#include <cuda.h>
#include <cuda_runtime.h>

inline cudaStream_t first, second, third;
inline volatile int *flag; /* in pinned memory */
inline void *scratch;

__device__ inline double seconds_now() {
    unsigned long long nanoseconds;

    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
    return 1e-9 * (double)nanoseconds;
}

/* All three are loaded before a case begins. */
__global__ void wait_for_flag(const volatile int *awaited, double limit = 30);
__global__ void set_flag(volatile int *awaited);
__global__ void work_for(double seconds);

inline cudaStream_t new_stream() {
    cudaStream_t stream;

    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

void prepare_gpu();

#endif
