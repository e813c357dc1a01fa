/* An integer hash with an adjustable number of rounds, which kernels compute and the host
 * checks. */
#ifndef BENCH_HASH_H
#define BENCH_HASH_H

#ifdef __CUDACC__
#define HASH_FUNCTION static __device__ inline
#else
#define HASH_FUNCTION static inline
#endif

/* Each round needs the one before, so no compiler can shorten it. */
HASH_FUNCTION unsigned hash_pixel(unsigned pixel, int rounds) {
    for (int i = 0; i < rounds; i++)
        pixel = (pixel ^ (pixel >> 15)) * 0x9E3779B1u + 1;
    return pixel;
}

#endif
