/* Arithmetic of adjustable length, which kernels do and the host checks. */
#ifndef BENCH_HASH_H
#define BENCH_HASH_H

#ifdef __CUDACC__
#define STIR_FUNCTION static __device__ inline
#else
#define STIR_FUNCTION static inline
#endif

/* Each round needs the one before, so no compiler can shorten it. */
STIR_FUNCTION unsigned stir(unsigned pixel, int rounds) {
    for (int i = 0; i < rounds; i++)
        pixel = (pixel ^ (pixel >> 15)) * 0x9E3779B1u + 1;
    return pixel;
}

#endif
