/* Macros for code that a CUDA warp runs cooperatively, and the host on a single thread.
 *
 * Outside FWR_EACH_LANE all lanes compute the same values. Lanes exchange data through memory, from
 * one such loop to the next, or through a reduction:
 *
 *     uint32_t sum = 0;
 *     FWR_EACH_LANE(lane)
 *         sum += cost_of(lane);
 *     sum = fwr_warp_sum(sum);
 */
#ifndef FWR_BASE_WARP_H
#define FWR_BASE_WARP_H

#include "base/arith.h"

#include <stdint.h>

#define FWR_WARP_SIZE 32

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declared. */
#ifdef __CUDA_ARCH__
#define FWR_UNROLL _Pragma("unroll")
#define FWR_NO_UNROLL _Pragma("unroll 1")
#define FWR_OVERLAP _Pragma("unroll 8") /* so that a loop's loads are in flight together */
#define FWR_LANE ((int)threadIdx.x & 31)
#define FWR_LANE_COUNT 32
#define FWR_WARP_SYNC() __syncwarp()
#define FWR_EACH_LANE(lane)                                                              \
    for (int lane = (__syncwarp(), (int)threadIdx.x & 31), lane##_once = 1; lane##_once; \
         __syncwarp(), lane##_once = 0)

/* The first `count` warps of the block run the body side by side. Nothing synchronises them. */
#define FWR_EACH_WARP(warp, count)                                                    \
    for (int warp = (int)threadIdx.x / 32, warp##_once = warp < (count); warp##_once; \
         warp##_once = 0)
#else
#define FWR_UNROLL
#define FWR_NO_UNROLL
#define FWR_OVERLAP
#define FWR_LANE 0
#define FWR_LANE_COUNT 1
#define FWR_WARP_SYNC() ((void)0)
#define FWR_EACH_LANE(lane) for (int lane = 0; lane < FWR_WARP_SIZE; lane++)
#define FWR_EACH_WARP(warp, count) for (int warp = 0; warp < (count); warp++)
#endif

/* What GCC needs to vectorise a loop whose iterations touch different elements. If it had unrolled
 * a short one first, it could not. */
#ifdef __CUDA_ARCH__
#define FWR_VECTORISED _Pragma("unroll")
#elif defined __clang__ || defined __CUDACC__
#define FWR_VECTORISED
#else
#define FWR_VECTORISED _Pragma("GCC ivdep") _Pragma("GCC unroll 1")
#endif

/* Only for the host. A restricted pointer tells nvcc that no other lane writes that memory either,
 * so it moves loads across FWR_WARP_SYNC(), which racecheck does not report. */
#ifdef __CUDACC__
#define FWR_RESTRICT
#else
#define FWR_RESTRICT restrict
#endif

/* The lanes share out the values of `i`. Only FWR_WARP_SYNC() synchronises them. */
#define FWR_LANE_LOOP(i, count) for (int i = FWR_LANE; i < (count); i += FWR_LANE_COUNT)

/* Most such loops run once or twice, so nvcc's unrolling would only cost code and registers. */
#define FWR_LANE_STRIDED(i, count) FWR_NO_UNROLL FWR_LANE_LOOP (i, count)

/* One of constant length. `i / FWR_LANE_COUNT` can then index a lane's own array, which stays in
 * registers. */
#ifdef __CUDA_ARCH__
#define FWR_LANE_UNROLLED(i, count)                                     \
    FWR_UNROLL for (int i##_done = 0, i = FWR_LANE; i##_done < (count); \
                    i##_done += 32, i += 32) if (i##_done + 32 <= (count) || i < (count))
#else
#define FWR_LANE_UNROLLED FWR_LANE_LOOP
#endif

/* A short loop of constant length, whose arrays are to stay in registers. */
#define FWR_UNROLLED(i, count) FWR_UNROLL for (int i = 0; i < (count); i++)

/* A loop that the host runs in vectors, and a lane in registers. */
#define FWR_ACROSS(i, count) FWR_VECTORISED for (int i = 0; i < (count); i++)
/* NOLINTEND(bugprone-macro-parentheses) */

FWR_INLINE uint32_t fwr_warp_sum(uint32_t value) {
#if defined __CUDA_ARCH__ && __CUDA_ARCH__ >= 800
    value = __reduce_add_sync(~0U, value);
#elif defined __CUDA_ARCH__
    FWR_UNROLLED (i, 5)
        value += __shfl_xor_sync(~0U, value, 1 << i);
#endif
    return value;
}

FWR_INLINE float fwr_warp_sum_float(float value) {
#ifdef __CUDA_ARCH__
    FWR_UNROLLED (i, 5)
        value += __shfl_xor_sync(~0U, value, 1 << i);
#endif
    return value;
}

FWR_INLINE float fwr_warp_max_float(float value) {
#ifdef __CUDA_ARCH__
    FWR_UNROLLED (i, 5)
        value = fmaxf(value, __shfl_xor_sync(~0U, value, 1 << i));
#endif
    return value;
}

FWR_INLINE uint32_t fwr_warp_or(uint32_t value) {
#if defined __CUDA_ARCH__ && __CUDA_ARCH__ >= 800
    value = __reduce_or_sync(~0U, value);
#elif defined __CUDA_ARCH__
    FWR_UNROLLED (i, 5)
        value |= __shfl_xor_sync(~0U, value, 1 << i);
#endif
    return value;
}

FWR_INLINE uint32_t fwr_warp_min(uint32_t value) {
#if defined __CUDA_ARCH__ && __CUDA_ARCH__ >= 800
    value = __reduce_min_sync(~0U, value);
#elif defined __CUDA_ARCH__
    FWR_UNROLLED (i, 5)
        value = min(value, __shfl_xor_sync(~0U, value, 1 << i));
#endif
    return value;
}

#endif
