/* Kernels that can wait for a flag, named polls_, and ones that cannot, named ends_. */
extern "C" {

__global__ void polls_volatile(const volatile int *flag) {
    while (!*flag)
        continue;
}

__global__ void polls_by_swapping(int *flag) {
    while (atomicCAS(flag, 1, 2) != 1)
        continue;
}

__global__ void polls_by_adding(int *flag) {
    while (atomicAdd(flag, 0) == 0)
        __nanosleep(100);
}

__global__ void polls_behind_fence(const int *flag) {
    while (!*flag)
        __threadfence_system();
}

__global__ void polls_acquiring(const int *flag) {
    /* NOLINTNEXTLINE(bugprone-infinite-loop): the assembly sets it. */
    for (int seen = 0; !seen;)
        asm volatile("ld.acquire.gpu.b32 %0, [%1];" : "=r"(seen) : "l"(flag) : "memory");
}

/* Its branch back is too long for the low bits of the distance. */
__global__ void polls_in_long_loop(const volatile int *flag, float *value) {
    float x = *value;

    while (!*flag) {
#pragma unroll
        for (int i = 0; i < 200; i++)
            x = x * x + 0.1F;
    }
    *value = x;
}

__global__ void ends_summing(int *values, const int *__restrict__ more, int count) {
    for (int i = 1; i < count; i++)
        values[0] += values[7 * i] + more[i] / count;
}

__global__ void ends_by_clock(int *counter, long long end) {
    while (clock64() < end)
        atomicAdd(counter, 1);
}

__global__ void ends_after_one_read(const volatile int *flag, float *value) {
    float x = *value;

    for (int left = *flag; left > 0; left--)
        x = x * x + 0.1F;
    *value = x;
}

__global__ void ends_with_large_stack(int *value, int count) {
    volatile int many[2000];

    for (int i = 0; i < count; i++)
        many[i] = i;
    *value = many[count / 2];
}
}
