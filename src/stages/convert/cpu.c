/* Conversions on the CPU.
 *
 * A row is converted in chunks that fit the L1 cache: deinterleaved into channels, filtered
 * vertically and horizontally, multiplied by the colour matrix, and interleaved again. Each step is
 * a simple loop over one sample type, and a channel skips the steps that it does not need. */
#include "stages/convert/cpu.h"

#include "stages/convert/avx2.h"
#include "stages/convert/loops.h"

#include <string.h>

enum {
    CHUNK = 2048, /* pixels, at most */
    BAND = 32,    /* rows of a slice */
    MARGIN = 2,   /* samples that a chroma filter reads past either end of a chunk */
    CAPACITY = CHUNK + 64,
    CACHED_ROWS = FWR_CHROMA_TAPS
};

/* One channel's values along a chunk: in fixed point for the AVX2 loops. */
typedef union values {
    _Alignas(32) float real[CAPACITY];
    int16_t fixed[CAPACITY];
} values;

typedef struct chunk {
    const fwr_convert_args *args;
    bool fixed;
    fwr_fixed_matrix_row fixed_matrix[3];

    /* In pixels; `left` is even. */
    int left, width;
    /* The range of input samples that is read: of channel 0, and of the others. */
    int from_start[2], from_end[2];

    /* A cache of the last few input rows that had to be deinterleaved. */
    int planar_y[CACHED_ROWS];
    _Alignas(32) uint8_t planar[CACHED_ROWS][4][2 * CAPACITY];

    values filtered, input[3];

    /* The output row by channel, and buffers for those that are interleaved afterwards. */
    const uint8_t *output[4];
    _Alignas(32) uint8_t converted[4][2 * CAPACITY];
    _Alignas(32) uint8_t paired[CAPACITY];
    _Alignas(32) uint8_t opaque[2 * CAPACITY];
} chunk;

/* A macro, so that no build for another processor refers to the AVX2 loops. */
#define IS_FIXED(p) (FWR_HAVE_AVX2 && (p)->fixed)

/* A format has at most one plane with several channels, and channel 1 is in it. */
FWR_ROW_INLINE void deinterleave_row(chunk *p, int y, uint8_t (*to)[2 * CAPACITY]) {
    const fwr_convert_format *layout = &p->args->plan.from;
    const fwr_channel_layout *channel = layout->channel;
    const int count = p->from_end[1] - p->from_start[1];
    const uint8_t *from =
        fwr_planes_row(&p->args->from, channel[1].plane, y) + p->from_start[1] * channel[1].step;
    const int red = channel[0].offset;

    if (layout->packing == FWR_PACKING_SEMI_PLANAR_10) {
        deinterleave_words(from, 2, count, to[1], to[2], NULL, NULL);
    } else if (layout->type == FWR_SAMPLE_16 && layout->packing == FWR_PACKING_RGB) {
        deinterleave_words(from, 3, count, to[0], to[1], to[2], NULL);
    } else if (layout->type == FWR_SAMPLE_16) {
        deinterleave_words(from, 4, count, to[0], to[1], to[2], to[3]);
    } else if (layout->packing == FWR_PACKING_SEMI_PLANAR) {
        deinterleave_bytes(from, 2, count, to[1], to[2], NULL, NULL);
    } else if (layout->packing == FWR_PACKING_RGB && IS_FIXED(p)) {
        fwr_deinterleave_rgb_avx2(from, count, (uint8_t *[]){to[red], to[1], to[2 - red]});
    } else if (layout->packing == FWR_PACKING_RGB) {
        deinterleave_bytes(from, 3, count, to[red], to[1], to[2 - red], NULL);
    } else if (layout->packing == FWR_PACKING_RGBA) {
        deinterleave_bytes(from, 4, count, to[red], to[1], to[2 - red], to[3]);
    } else {
        const int luma_second = channel[0].offset;

        deinterleave_bytes(from, 2, 2 * count, to[luma_second ? 3 : 0], to[luma_second ? 0 : 3],
                           NULL, NULL);
        deinterleave_bytes(to[3], 2, count, to[1], to[2], NULL, NULL);
    }
}

/* The contiguous samples of one channel in row `y` of its plane, from `from_start` on. */
FWR_ROW_INLINE const uint8_t *input_row(chunk *p, int c, int y) {
    const fwr_convert_format *layout = &p->args->plan.from;
    const fwr_channel_layout *channel = &layout->channel[c];
    const int slot = y % CACHED_ROWS;

    if (channel->step == FWR_SAMPLE_BYTES(layout->type))
        return fwr_planes_row(&p->args->from, channel->plane, y) +
               p->from_start[c > 0] * channel->step;

    if (p->planar_y[slot] != y) {
        deinterleave_row(p, y, p->planar[slot]);
        p->planar_y[slot] = y;
    }
    return p->planar[slot][c];
}

/* Likewise for a channel that is not filtered, from the chunk's first sample on. */
FWR_ROW_INLINE const uint8_t *copied_row(chunk *p, int c, int y) {
    const fwr_convert_format *layout = &p->args->plan.from;
    const int left = c ? p->left >> layout->chroma_shift_x : p->left;

    return input_row(p, c, y) + (left - p->from_start[c > 0]) * FWR_SAMPLE_BYTES(layout->type);
}

/* Leaves in `input[c]` that channel's values at `count` samples of the filter's output row `y`. */
FWR_ROW_INLINE void resample(chunk *p, const fwr_chroma_filter *filter, int c, int y, int count) {
    const fwr_convert_format *layout = &p->args->plan.from;
    const int height = c ? layout->chroma_height : p->args->plan.height;
    const int before = (c ? p->left >> layout->chroma_shift_x : p->left) - p->from_start[c > 0];
    const int phase = y & filter->y.up, first = filter->y.first[phase];
    const bool horizontal = filter->x.taps > 1;
    const uint8_t *rows[FWR_CHROMA_TAPS];

    for (int tap = 0; tap < FWR_CHROMA_TAPS; tap++) {
        const int row = fwr_chroma_start(&filter->y, y) + first + tap;

        if (tap == 0 || tap < filter->y.taps)
            rows[tap] = input_row(p, c, FWR_CLAMP(row, 0, height - 1)) +
                        (horizontal ? 0 : before * FWR_SAMPLE_BYTES(layout->type));
        else
            rows[tap] = rows[0];
    }

    const float *weight = filter->y.weight[phase] + first;
    const int span = horizontal ? p->from_end[c > 0] - p->from_start[c > 0] : count;

    /* Beyond the picture, its edge samples repeat. */
    if (IS_FIXED(p)) {
        int16_t *filtered = horizontal ? p->filtered.fixed + 16 : p->input[c].fixed;

        fwr_filter_vertical_avx2(filter->y.taps, rows, weight, horizontal, span, filtered);
        if (horizontal) {
            filtered[-1] = filtered[0];
            filtered[span] = filtered[span + 1] = filtered[span - 1];
            fwr_filter_horizontal_avx2(&filter->x, filtered + before, count, p->input[c].fixed);
        }
    } else {
        float *filtered = horizontal ? p->filtered.real + 8 : p->input[c].real;

        filter_vertical(layout->type, filter->y.taps, rows, weight, span, filtered);
        if (horizontal) {
            filtered[-1] = filtered[0];
            filtered[span] = filtered[span + 1] = filtered[span - 1];
            filter_horizontal(&filter->x, filtered + before, count, p->input[c].real);
        }
    }
}

FWR_ROW_INLINE void apply_matrix_row(const chunk *p, int out, int count, uint8_t *to) {
    static const values unused;
    const fwr_convert_plan *plan = &p->args->plan;
    const float *matrix = plan->matrix[out];
    const values *from[3];

    for (int in = 0; in < 3; in++)
        from[in] = matrix[in] != 0 ? &p->input[in] : &unused;
    if (IS_FIXED(p)) {
        fwr_apply_matrix_avx2(&p->fixed_matrix[out], from[0]->fixed, from[1]->fixed, from[2]->fixed,
                              count, to);
        return;
    }

    const float *input[] = {from[0]->real, from[1]->real, from[2]->real};
    if (plan->to.type == FWR_SAMPLE_8)
        apply_matrix(FWR_SAMPLE_8, input, matrix, count, to);
    else if (plan->to.type == FWR_SAMPLE_10)
        apply_matrix(FWR_SAMPLE_10, input, matrix, count, to);
    else if (plan->to.type == FWR_SAMPLE_16)
        apply_matrix(FWR_SAMPLE_16, input, matrix, count, to);
    else
        apply_matrix(FWR_SAMPLE_FLOAT, input, matrix, count, to);
}

/* Makes row `y` of the output channels from `first` to before `end`, which lie on one grid. */
FWR_ROW_INLINE void make_channels(chunk *p, int first, int end, int y) {
    static const fwr_chroma_filter unfiltered = {{.taps = 1}, {.first = {1}, .taps = 1}};
    const fwr_convert_plan *plan = &p->args->plan;
    const int shift = first ? plan->to.chroma_shift_x : 0;
    const int count = FWR_DIV_UP(p->width, 1 << shift);

    for (int in = 0; in < 3; in++) {
        const fwr_chroma_filter *to_pixels = in ? &plan->to_pixels : &unfiltered;
        bool needed = false;

        for (int out = first; out < end; out++)
            needed |= !plan->copied[out] && plan->matrix[out][in] != 0;
        if (needed)
            resample(p, first ? &plan->to_chroma : to_pixels, in, y, count);
    }

    for (int out = first; out < end; out++) {
        const fwr_channel_layout *channel = &plan->to.channel[out];
        const bool alone = channel->step == FWR_SAMPLE_BYTES(plan->to.type);
        uint8_t *to = p->converted[out];

        if (alone)
            to = fwr_planes_row(&p->args->to, channel->plane, y) +
                 (p->left >> shift) * channel->step;
        p->output[out] = plan->copied[out] ? copied_row(p, out, y) : to;

        if (!plan->copied[out])
            apply_matrix_row(p, out, count, to);
        else if (alone)
            memcpy(to, p->output[out], (size_t)count * (size_t)channel->step);
    }
}

/* The chunk's alpha in row `y`, in the output's sample type. */
FWR_ROW_INLINE const uint8_t *alpha_row(chunk *p, int y) {
    const fwr_convert_plan *plan = &p->args->plan;
    const fwr_channel_layout *channel = &plan->from.channel[FWR_ALPHA];

    if (!channel->step)
        return p->opaque;

    const uint8_t *from =
        channel->plane ? fwr_planes_row(&p->args->from, channel->plane, y) + p->left * channel->step
                       : copied_row(p, FWR_ALPHA, y);
    if (plan->from.type == plan->to.type)
        return from;
    if (plan->from.type == FWR_SAMPLE_8)
        rescale_alpha(FWR_SAMPLE_8, from, p->width, FWR_SAMPLE_16, p->converted[FWR_ALPHA]);
    else
        rescale_alpha(FWR_SAMPLE_16, from, p->width, FWR_SAMPLE_8, p->converted[FWR_ALPHA]);
    return p->converted[FWR_ALPHA];
}

/* At an odd width the last macropixel has a spare luma sample, which repeats the one before. */
FWR_ROW_INLINE void interleave_packed_422(chunk *p, uint8_t *to, int macropixels) {
    const bool luma_second = p->args->plan.to.channel[0].offset;
    const uint8_t *luma = p->output[0];
    uint8_t *chroma = p->paired;

    interleave_bytes(chroma, 2, macropixels, p->output[1], p->output[2], NULL, NULL);
    interleave_bytes(to, 2, p->width, luma_second ? chroma : luma, luma_second ? luma : chroma,
                     NULL, NULL);
    if (p->width % 2) {
        to[2 * p->width + luma_second] = luma[p->width - 1];
        to[2 * p->width + !luma_second] = chroma[p->width];
    }
}

FWR_ROW_INLINE void interleave_row(chunk *p, int y) {
    const fwr_convert_plan *plan = &p->args->plan;
    const fwr_channel_layout *channel = plan->to.channel;
    const int shift = plan->to.chroma_shift_x;
    const int count = FWR_DIV_UP(p->width, 1 << shift);
    const uint8_t *const *from = p->output;
    uint8_t *to =
        fwr_planes_row(&p->args->to, channel[1].plane, y) + (p->left >> shift) * channel[1].step;
    const int red = channel[0].offset;

    if (plan->to.packing == FWR_PACKING_SEMI_PLANAR_10) {
        interleave_words(to, 2, count, from[1], from[2], NULL, NULL);
    } else if (plan->to.type == FWR_SAMPLE_16 && plan->to.packing == FWR_PACKING_RGB) {
        interleave_words(to, 3, count, from[0], from[1], from[2], NULL);
    } else if (plan->to.type == FWR_SAMPLE_16) {
        interleave_words(to, 4, count, from[0], from[1], from[2], alpha_row(p, y));
    } else if (plan->to.packing == FWR_PACKING_SEMI_PLANAR) {
        interleave_bytes(to, 2, count, from[1], from[2], NULL, NULL);
    } else if (plan->to.packing == FWR_PACKING_RGB && IS_FIXED(p)) {
        fwr_interleave_rgb_avx2((const uint8_t *[]){from[red], from[1], from[2 - red]}, count, to);
    } else if (plan->to.packing == FWR_PACKING_RGB) {
        interleave_bytes(to, 3, count, from[red], from[1], from[2 - red], NULL);
    } else if (plan->to.packing == FWR_PACKING_RGBA) {
        interleave_bytes(to, 4, count, from[red], from[1], from[2 - red], alpha_row(p, y));
    } else {
        interleave_packed_422(p, to, count);
    }
}

FWR_ROW_INLINE void start_chunk(chunk *p, int left, int width) {
    const fwr_convert_plan *plan = &p->args->plan;
    const int shift = plan->from.chroma_shift_x;

    p->left = left;
    p->width = FWR_MIN(width, plan->width - left);
    p->from_start[1] = FWR_MAX((left >> shift) - MARGIN, 0);
    p->from_end[1] = FWR_MIN(((left + width) >> shift) + MARGIN, plan->from.chroma_width);
    p->from_start[0] = p->from_start[1] << shift;
    p->from_end[0] = FWR_MIN(p->from_end[1] << shift, plan->width);
    for (int i = 0; i < CACHED_ROWS; i++)
        p->planar_y[i] = -1;
}

FWR_ROW_INLINE void convert_band(const fwr_convert_args *args, int band, bool avx2) {
    const fwr_convert_format *to = &args->plan.to;
    const fwr_channel_layout *alpha = &to->channel[FWR_ALPHA];
    const bool has_chroma = to->channel[1].step != 0;
    const int bottom = FWR_MIN((band + 1) * BAND, args->plan.height);
    /* Chunks of equal size, so that the last is never too short for a vector. */
    const int width =
        FWR_ROUND_UP(FWR_DIV_UP(args->plan.width, FWR_DIV_UP(args->plan.width, CHUNK)), 16);
    chunk p;

    p.args = args;
    p.fixed = avx2 && args->plan.from.type == FWR_SAMPLE_8 && to->type == FWR_SAMPLE_8 &&
              args->plan.width >= 2 * FWR_AVX2_MIN_COUNT;
    for (int out = 0; IS_FIXED(&p) && out < 3; out++)
        p.fixed_matrix[out] = fwr_fixed_matrix_row_of(args->plan.matrix[out]);
    memset(p.opaque, 255, sizeof p.opaque);

    for (int left = 0; left < args->plan.width; left += width) {
        start_chunk(&p, left, width);

        for (int y = band * BAND; y < bottom; y++) {
            const bool chroma_row = has_chroma && !(y & to->chroma_shift_y);
            const int grids = chroma_row && to->chroma_shift_x ? 2 : 1;
            const int on_pixels = has_chroma && !to->chroma_shift_x ? 3 : 1;

            for (int grid = 0; grid < grids; grid++)
                make_channels(&p, grid, grid ? 3 : on_pixels, grid ? y >> to->chroma_shift_y : y);
            if (chroma_row && to->channel[1].step != FWR_SAMPLE_BYTES(to->type))
                interleave_row(&p, y >> to->chroma_shift_y);
            if (alpha->plane)
                memcpy(fwr_planes_row(&args->to, alpha->plane, y) + left * alpha->step,
                       alpha_row(&p, y), (size_t)p.width * (size_t)alpha->step);
        }
    }
}

FWR_SLICE_VARIANTS(convert_band)

void fwr_convert_on_cpu(const fwr_device *device, fwr_convert_args *args) {
    fwr_parallel_for(device->thread_pool, FWR_DIV_UP(args->plan.height, BAND),
                     device->avx2 ? convert_band_avx2 : convert_band_plain, args);
}
