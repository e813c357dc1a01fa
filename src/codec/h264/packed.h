/* Integer arithmetic that is one instruction on the GPU, mostly on four samples packed in a word,
 * with the first in the low byte. */
#ifndef FWR_CODEC_H264_PACKED_H
#define FWR_CODEC_H264_PACKED_H

#include "base/warp.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

FWR_INLINE int min_of(int a, int b) {
    return a < b ? a : b;
}

FWR_INLINE int max_of(int a, int b) {
    return a > b ? a : b;
}

/* Clip3 and Clip1 of 5.7. */
FWR_INLINE int clip3(int low, int high, int value) {
    return min_of(max_of(value, low), high);
}

FWR_INLINE int clip1(int value) {
    return clip3(0, 255, value);
}

/* These two need a value other than 0. */
FWR_INLINE int highest_bit(uint32_t value) {
#ifdef __CUDA_ARCH__
    return 31 - __clz((int)value);
#else
    return 31 - __builtin_clz(value);
#endif
}

FWR_INLINE int highest_bit64(uint64_t value) {
    return value >> 32 ? 32 + highest_bit((uint32_t)(value >> 32)) : highest_bit((uint32_t)value);
}

FWR_INLINE int byte_of(uint32_t word, int index) {
    return (int)(word >> 8 * index & 255);
}

FWR_INLINE uint32_t repeated(int sample) {
    return (uint32_t)sample * 0x01010101U;
}

/* The word that starts `bytes` into two neighbouring ones; from 0 to 3. */
FWR_INLINE uint32_t word_between(uint32_t first, uint32_t second, int bytes) {
#ifdef __CUDA_ARCH__
    return __funnelshift_r(first, second, 8 * bytes);
#else
    return (uint32_t)(((uint64_t)second << 32 | first) >> 8 * bytes);
#endif
}

/* These two need an aligned address. */
FWR_INLINE uint32_t load_word(const uint8_t *from) {
#ifdef __CUDA_ARCH__
    return *(const uint32_t *)from;
#else
    uint32_t word;

    memcpy(&word, from, sizeof word);
    return word;
#endif
}

FWR_INLINE void store_word(uint8_t *to, uint32_t word) {
#ifdef __CUDA_ARCH__
    *(uint32_t *)to = word;
#else
    memcpy(to, &word, sizeof word);
#endif
}

/* Any address in a plane whose stride is whole words. */
typedef struct unaligned {
    const uint8_t *word;
    int skew;
} unaligned;

/* `base` is aligned. */
FWR_INLINE unaligned unaligned_at(const uint8_t *base, int offset) {
    const unaligned at = {base + (offset & ~3), offset & 3};

    return at;
}

/* `offset` is whole words. It may read the word after the last. */
FWR_INLINE void load_words(unaligned from, int offset, int count, uint32_t *words) {
    const uint8_t *first = from.word + offset;

    FWR_UNROLLED (i, count)
        words[i] = word_between(load_word(first + 4 * i), load_word(first + 4 * i + 4), from.skew);
}

/* `sum` plus the sum of absolute differences. */
FWR_INLINE uint32_t add_sad(uint32_t sum, uint32_t a, uint32_t b) {
#ifdef __CUDA_ARCH__
    asm("vabsdiff4.u32.u32.u32.add %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
#else
    for (int i = 0; i < 4; i++)
        sum += (uint32_t)abs(byte_of(a, i) - byte_of(b, i));
#endif
    return sum;
}

/* `sum` plus the samples times these weights. */
FWR_INLINE int add_dot(int sum, uint32_t samples, int w0, int w1, int w2, int w3) {
#ifdef __CUDA_ARCH__
    const uint32_t weights = (w0 & 255U) | (w1 & 255U) << 8 | (w2 & 255U) << 16 | (w3 & 255U) << 24;

    asm("dp4a.u32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(samples), "r"(weights));
    return sum;
#else
    return sum + byte_of(samples, 0) * w0 + byte_of(samples, 1) * w1 + byte_of(samples, 2) * w2 +
           byte_of(samples, 3) * w3;
#endif
}

/* (a + b + 1) >> 1 of each sample. */
FWR_INLINE uint32_t average(uint32_t a, uint32_t b) {
    return (a | b) - ((a ^ b) >> 1 & 0x7f7f7f7fU);
}

/* Half the sum of the absolute Hadamard coefficients of the difference of two 4x4 blocks. */
FWR_INLINE int satd_4x4(const uint32_t a[4], const uint32_t b[4]) {
    int total = 0;

    FWR_UNROLLED (k, 4) {
        const int s1 = k & 1 ? -1 : 1, s2 = k & 2 ? -1 : 1;
        int t[4];

        FWR_UNROLLED (row, 4)
            t[row] =
                add_dot(add_dot(0, a[row], 1, s1, s2, s1 * s2), b[row], -1, -s1, -s2, -s1 * s2);

        /* The last butterfly: |p + q| + |p - q| = 2 max(|p|, |q|). */
        total +=
            max_of(abs(t[0] + t[1]), abs(t[2] + t[3])) + max_of(abs(t[0] - t[1]), abs(t[2] - t[3]));
    }
    return total;
}

#endif
