/* The kernels of the device tests. */
#include "kernels.h"

extern "C" __global__ void append(test_args args) {
    *args.word = *args.word * 10 + args.number;
}

static __device__ uint64_t nanoseconds() {
    uint64_t time;

    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
}

extern "C" __global__ void hold(test_args args) {
    const uint64_t end = nanoseconds() + 3000000000;

    while (!*(volatile uint32_t *)args.word && nanoseconds() < end)
        __nanosleep(10000);
}

extern "C" __global__ void deep(test_args args) {
    volatile uint32_t stack[DEEP_WORDS];

    for (int i = 0; i < DEEP_WORDS; i++)
        stack[i] = i + 1;
    *args.word = stack[args.number];
}

extern "C" __global__ void sample(test_args args) {
    *args.word = __float2uint_rn(1000 * tex2D<float>(args.texture, args.number / 4.0f, 0.5f));
}
