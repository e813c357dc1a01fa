/* Between packed RGB and 8-bit 4:2:0 on CUDA.
 *
 * These are the commonest conversions, and the general kernels are compute-bound on them. Here a
 * thread loads all the rows that it needs once, at the start. */
#ifndef FWR_STAGES_CONVERT_RGB_420_CUH
#define FWR_STAGES_CONVERT_RGB_420_CUH

#include "stages/convert/runs.cuh"

/* Adds the `half`th two bytes of a run of words, weighted by an unsigned `pair`. */
FWR_DEVICE uint32_t add_bytes(uint32_t sum, const uint32_t *words, int half, uint32_t pair) {
    return half % 2 ? __dp2a_hi(pair, words[half / 2], sum) : __dp2a_lo(pair, words[half / 2], sum);
}

template <int BYTES>
FWR_DEVICE void make_luma(const fwr_rgb_420 &plan, const uint32_t *pixels,
                          uint32_t (&luma)[RUN / 4]) {
    const auto fixed = [&](int pixel) {
        const int half = pixel * BYTES / 2;
        const uint32_t *pairs = plan.luma_pairs[pixel * BYTES % 2];

        return add_bytes(add_bytes(plan.luma_bias, pixels, half, pairs[0]), pixels, half + 1,
                         pairs[1]);
    };

    FWR_UNROLL
    for (int i = 0; i < RUN; i += 4)
        luma[i / 4] = __byte_perm(__byte_perm(fixed(i), fixed(i + 1), 0x62),
                                  __byte_perm(fixed(i + 2), fixed(i + 3), 0x62), 0x5410);
}

template <int BYTES> FWR_DEVICE void packed_to_420(const fwr_convert_args &a) {
    constexpr int WORDS = RUN * BYTES / 4;
    const fwr_convert_plan &plan = a.plan;
    const run_position at = run_position_of(plan, 1);
    const int top = top_row();
    uint32_t rows[FWR_CHROMA_TAPS][WORDS], luma[RUN / 4];
    int y[FWR_CHROMA_TAPS], down[RUN * BYTES] = {};
    float input[3][HALF_RUN], chroma[2][HALF_RUN];

    if (top >= plan.height)
        return;
    FWR_UNROLL
    for (int tap = 0; tap < FWR_CHROMA_TAPS; tap++) {
        y[tap] = tap ? min(top + tap - 1, plan.height - 1) : max(top - 1, 0);
        fwr_load_words(fwr_planes_row(&a.from, 0, y[tap]), at.run, rows[tap]);
    }

    /* At an odd height the last row is written twice. */
    FWR_UNROLL
    for (int tap = 1; tap < 3; tap++) {
        make_luma<BYTES>(plan.rgb_420, rows[tap], luma);
        write_words(a.to, 0, y[tap], at, luma);
    }

    FWR_UNROLL
    for (int i = 0; i < 2 * WORDS; i++)
        fwr_add_pair(down + i / 2 * 4,
                     fwr_interleave(rows[i % 2 * 2][i / 2], rows[i % 2 * 2 + 1][i / 2]),
                     plan.rgb_420.row_pairs[i % 2]);
    FWR_UNROLL
    for (int c = 0; c < 3; c++) {
        float channel[RUN];

        FWR_UNROLL
        for (int i = 0; i < RUN; i++)
            channel[i] = (float)down[i * BYTES + c];
        filter_horizontal(plan, plan.to_chroma.x, at.run, channel, input[c]);
    }
    apply_chroma_matrix(plan, input, chroma);

    if (plan.to.packing == FWR_PACKING_SEMI_PLANAR) {
        write_run<FWR_SAMPLE_8, 2>(a.to, 1, top / 2, at, chroma);
    } else {
        write_run<FWR_SAMPLE_8, 1>(a.to, 1, top / 2, at, chroma);
        write_run<FWR_SAMPLE_8, 1>(a.to, 2, top / 2, at, chroma + 1);
    }
}

/* The first channel returned is the one that the first byte of a pixel depends on. */
template <bool PAIRS>
FWR_DEVICE void read_centred_chroma(const fwr_convert_args &a, int y, int run,
                                    float (&to)[2][HALF_RUN]) {
    const bool u_first = a.plan.rgb_420.first_takes_u;
    uint32_t words[2];

    if (PAIRS) {
        uint32_t pairs[2];

        fwr_load_words(fwr_planes_row(&a.from, 1, y), run, pairs);
        words[0] = __byte_perm(pairs[0], pairs[1], u_first ? 0x6420 : 0x7531);
        words[1] = __byte_perm(pairs[0], pairs[1], u_first ? 0x7531 : 0x6420);
    } else {
        words[0] = __ldg((const uint32_t *)fwr_planes_row(&a.from, u_first ? 1 : 2, y) + run);
        words[1] = __ldg((const uint32_t *)fwr_planes_row(&a.from, u_first ? 2 : 1, y) + run);
    }
    FWR_UNROLL
    for (int i = 0; i < RUN; i++)
        to[i / HALF_RUN][i % HALF_RUN] = fwr_biased_byte(words, i) - (FWR_TWO_23 + 128);
}

template <int BYTES, bool PAIRS> FWR_DEVICE void packed_from_420(const fwr_convert_args &a) {
    const fwr_convert_plan &plan = a.plan;
    const fwr_rgb_420 &coefficients = plan.rgb_420;
    const run_position at = run_position_of(plan, 1);
    const int top = top_row(), y[2] = {top, min(top + 1, plan.height - 1)};
    uint32_t luma[2][RUN / 4];
    float rows[3][2][HALF_RUN];

    if (top >= plan.height)
        return;
    fwr_load_words(fwr_planes_row(&a.from, 0, y[0]), at.run, luma[0]);
    fwr_load_words(fwr_planes_row(&a.from, 0, y[1]), at.run, luma[1]);
    read_centred_chroma<PAIRS>(a, max(top / 2 - 1, 0), at.run, rows[0]);
    read_centred_chroma<PAIRS>(a, top / 2, at.run, rows[1]);
    read_centred_chroma<PAIRS>(a, min(top / 2 + 1, plan.from.chroma_height - 1), at.run, rows[2]);

    FWR_UNROLL
    for (int r = 0; r < 2; r++) {
        const float *weight = plan.to_pixels.y.weight[r];
        float chroma[2][RUN], pixels[4][RUN];

        FWR_UNROLL
        for (int c = 0; c < 2; c++) {
            float down[HALF_RUN];

            FWR_UNROLL
            for (int i = 0; i < HALF_RUN; i++)
                down[i] = fmaf(weight[r], rows[r][c][i], weight[r + 1] * rows[r + 1][c][i]);
            filter_horizontal(plan, plan.to_pixels.x, at.run, down, chroma[c]);
        }
        FWR_UNROLL
        for (int i = 0; i < RUN; i++) {
            const float grey =
                coefficients.luma_coefficient *
                (fwr_biased_byte(luma[r], i) - (FWR_TWO_23 + coefficients.luma_zero));

            pixels[0][i] = fmaf(coefficients.outer_coefficient[0], chroma[0][i], grey);
            pixels[1][i] = fmaf(coefficients.green_coefficient[0], chroma[0][i],
                                fmaf(coefficients.green_coefficient[1], chroma[1][i], grey));
            pixels[2][i] = fmaf(coefficients.outer_coefficient[1], chroma[1][i], grey);
            pixels[FWR_ALPHA][i] = 1;
        }
        if (r == 0 || y[1] > top)
            write_run<FWR_SAMPLE_8, BYTES>(a.to, 0, y[r], at, pixels);
    }
}

#endif
