/* Conversions between floats and packed 32-bit words of samples, for the built-in filters' CUDA
 * kernels.
 *
 * The conversion instructions run at an eighth of the rate of arithmetic. So these use the fact
 * that an integer n below 2^23 is the low bits of the float 2^23 + n. */
#ifndef FWR_STAGES_FILTER_WORDS_CUH
#define FWR_STAGES_FILTER_WORDS_CUH

#include "stages/filter/sample.h"

#define FWR_DEVICE static __device__ __forceinline__
#define FWR_UNROLL _Pragma("unroll")

constexpr unsigned FWR_ALL_LANES = 0xffffffff;
constexpr float FWR_TWO_23 = 8388608.0F;
constexpr uint32_t FWR_TWO_23_BITS = 0x4b000000;

/* Loads the `index`th run of N words of a row, in the widest pieces that such runs are aligned to.
 */
template <int N>
FWR_DEVICE void fwr_load_words(const uint8_t *row, int index, uint32_t (&words)[N]) {
    const uint8_t *at = row + index * (4 * N);

    if constexpr (N % 4 == 0) {
        FWR_UNROLL
        for (int i = 0; i < N; i += 4) {
            const uint4 v = __ldg((const uint4 *)(at + 4 * i));

            words[i] = v.x;
            words[i + 1] = v.y;
            words[i + 2] = v.z;
            words[i + 3] = v.w;
        }
    } else if constexpr (N % 2 == 0) {
        FWR_UNROLL
        for (int i = 0; i < N; i += 2) {
            const uint2 v = __ldg((const uint2 *)(at + 4 * i));

            words[i] = v.x;
            words[i + 1] = v.y;
        }
    } else {
        static_assert(N == 1);
        words[0] = __ldg((const uint32_t *)at);
    }
}

template <int N>
FWR_DEVICE void fwr_store_words(uint8_t *row, int index, const uint32_t (&words)[N]) {
    static_assert(N == 1 || N == 2 || N == 4);

    if constexpr (N == 4)
        ((uint4 *)row)[index] = make_uint4(words[0], words[1], words[2], words[3]);
    else if constexpr (N == 2)
        ((uint2 *)row)[index] = make_uint2(words[0], words[1]);
    else
        ((uint32_t *)row)[index] = words[0];
}

/* The `i`th byte of a run of words, plus 2^23. */
FWR_DEVICE float fwr_biased_byte(const uint32_t *words, int i) {
    return __uint_as_float(__byte_perm(words[i / 4], FWR_TWO_23_BITS, 0x7440 + i % 4));
}

/* The `i`th sample of a run of words. */
template <fwr_sample_type TYPE> FWR_DEVICE float fwr_sample_of(const uint32_t *words, int i) {
    if (TYPE == FWR_SAMPLE_8)
        return fwr_biased_byte(words, i) - FWR_TWO_23;
    if (TYPE == FWR_SAMPLE_10)
        return __uint_as_float((words[i / 2] >> (i % 2 * 16 + FWR_SAMPLE_10_SHIFT) & 1023) |
                               FWR_TWO_23_BITS) -
               FWR_TWO_23;
    if (TYPE == FWR_SAMPLE_16)
        return __uint_as_float((words[i / 2] >> (i % 2 * 16) & 65535) | FWR_TWO_23_BITS) -
               FWR_TWO_23;
    return __uint_as_float(words[i]);
}

/* Quantises a value of 0 to 1, unless it stays a float. The bits above the sample's own are
 * undefined. */
template <fwr_sample_type TYPE> FWR_DEVICE uint32_t fwr_bits_of(float normalized) {
    if (TYPE == FWR_SAMPLE_FLOAT)
        return __float_as_uint(normalized);

    const uint32_t bits =
        __float_as_uint(fmaf(__saturatef(normalized), fwr_sample_max(TYPE), FWR_TWO_23));
    return TYPE == FWR_SAMPLE_10 ? bits << FWR_SAMPLE_10_SHIFT : bits;
}

/* Fills words with the samples `sample(0)`, `sample(1)`... */
template <fwr_sample_type TYPE, int N, typename Source>
FWR_DEVICE void fwr_pack_words(uint32_t (&words)[N], Source sample) {
    const auto bits = [&](int i) { return fwr_bits_of<TYPE>(sample(i)); };

    FWR_UNROLL
    for (int i = 0; i < N; i++) {
        if (TYPE == FWR_SAMPLE_8)
            words[i] = __byte_perm(__byte_perm(bits(4 * i), bits(4 * i + 1), 0x40),
                                   __byte_perm(bits(4 * i + 2), bits(4 * i + 3), 0x40), 0x5410);
        else if (FWR_SAMPLE_BYTES(TYPE) == 2)
            words[i] = __byte_perm(bits(2 * i), bits(2 * i + 1), 0x5410);
        else
            words[i] = bits(i);
    }
}

/* Interleaves the bytes of two rows, for fwr_add_pair(). */
FWR_DEVICE uint2 fwr_interleave(uint32_t upper, uint32_t lower) {
    return make_uint2(__byte_perm(upper, lower, 0x5140), __byte_perm(upper, lower, 0x7362));
}

/* Adds four columns of two rows, weighted by a signed `pair`, in one instruction a column.
 * CUDA has no intrinsic for signed weights with unsigned bytes. */
FWR_DEVICE void fwr_add_pair(int *sum, uint2 rows, uint32_t pair) {
    asm("dp2a.lo.s32.u32 %0, %1, %2, %0;" : "+r"(sum[0]) : "r"(pair), "r"(rows.x));
    asm("dp2a.hi.s32.u32 %0, %1, %2, %0;" : "+r"(sum[1]) : "r"(pair), "r"(rows.x));
    asm("dp2a.lo.s32.u32 %0, %1, %2, %0;" : "+r"(sum[2]) : "r"(pair), "r"(rows.y));
    asm("dp2a.hi.s32.u32 %0, %1, %2, %0;" : "+r"(sum[3]) : "r"(pair), "r"(rows.y));
}

#endif
