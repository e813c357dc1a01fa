/* Small arithmetic, as macros so that C and CUDA share it. Arguments are evaluated twice. */
#ifndef FWR_BASE_ARITH_H
#define FWR_BASE_ARITH_H

#define FWR_MIN(a, b) ((a) < (b) ? (a) : (b))
#define FWR_MAX(a, b) ((a) > (b) ? (a) : (b))
#define FWR_CLAMP(x, low, high) FWR_MIN(FWR_MAX(x, low), high)
#define FWR_DIV_UP(x, unit) (((x) + (unit)-1) / (unit))
#define FWR_ROUND_UP(x, unit) (FWR_DIV_UP(x, unit) * (unit))
#define FWR_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* Marks a function in a header that both the host and the CUDA kernels compile. */
#ifdef __CUDACC__
#define FWR_INLINE static __host__ __device__ __forceinline__
#else
#define FWR_INLINE static inline
#endif

#endif
