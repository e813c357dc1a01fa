/* Applies a lookup table on the CPU. Subsampled video goes in runs of pixels, one step at a time,
 * so that the compiler vectorises each step. Anything else goes block by block, as on CUDA. */
#include "stages/lut/cpu.h"

#include "stages/filter/rows.h"

enum {
    RUN = 64, /* chroma samples */
    RUN_PIXELS = 2 * RUN
};

FWR_ROW_INLINE void load_samples(const uint8_t *restrict from, int bytes, int step, int shift,
                                 int count, float *restrict to) {
    for (ptrdiff_t i = 0; i < count; i++)
        to[i] = fwr_code_load(from + i * step, bytes, shift);
}

FWR_ROW_INLINE void store_samples(const float *restrict from, int bytes, int step, int shift,
                                  float max, int count, uint8_t *restrict to) {
    for (ptrdiff_t i = 0; i < count; i++)
        fwr_code_store(to + i * step, bytes, shift, max, from[i]);
}

FWR_ROW_INLINE void load(const fwr_lut_args *args, int channel, int x, int y, int count,
                         float *to) {
    const fwr_sample_layout *format = &args->from_format;
    const uint8_t *from = fwr_sample_address(&args->from, &format->channel[channel], x, y);
    const int step = format->channel[channel].step;

    if (step == 1)
        load_samples(from, 1, 1, 0, count, to);
    else if (format->bytes == 1)
        load_samples(from, 1, step, 0, count, to);
    else if (step == 2)
        load_samples(from, 2, 2, format->shift, count, to);
    else
        load_samples(from, 2, step, format->shift, count, to);
}

FWR_ROW_INLINE void store(const fwr_lut_args *args, int channel, int x, int y, int count,
                          const float *from) {
    const fwr_sample_layout *format = &args->to_format;
    uint8_t *to = fwr_sample_address(&args->to, &format->channel[channel], x, y);
    const int step = format->channel[channel].step;

    if (step == 1)
        store_samples(from, 1, 1, 0, format->max, count, to);
    else if (format->bytes == 1)
        store_samples(from, 1, step, 0, format->max, count, to);
    else if (step == 2)
        store_samples(from, 2, 2, format->shift, format->max, count, to);
    else
        store_samples(from, 2, step, format->shift, format->max, count, to);
}

/* Replaces each luma with the output's, and adds each pixel's RGB to `sum`. */
FWR_ROW_INLINE void look_up(const fwr_lut_args *restrict args, float *restrict luma,
                            const float *restrict u, const float *restrict v,
                            float sum[restrict 3][RUN_PIXELS]) {
    int corner[4][RUN_PIXELS];
    float weight[4][RUN_PIXELS];
    fwr_lut_entry rgb[RUN_PIXELS];

    for (int i = 0; i < RUN_PIXELS; i++) {
        const fwr_tetrahedron t =
            fwr_lut_locate(args->cube_size, fwr_lut_dot(args->to_position[0], luma[i], u[i], v[i]),
                           fwr_lut_dot(args->to_position[1], luma[i], u[i], v[i]),
                           fwr_lut_dot(args->to_position[2], luma[i], u[i], v[i]));

        for (int k = 0; k < 4; k++) {
            corner[k][i] = t.corner[k];
            weight[k][i] = t.weight[k];
        }
    }

    /* Here a vector is one entry's channels, since gathering is slower. */
    typedef float channels __attribute__((vector_size(sizeof(fwr_lut_entry)), may_alias));
    const channels *cube = (const channels *)args->cube;
    for (int i = 0; i < RUN_PIXELS; i++)
        ((channels *)rgb)[i] =
            weight[0][i] * cube[corner[0][i]] + weight[1][i] * cube[corner[1][i]] +
            weight[2][i] * cube[corner[2][i]] + weight[3][i] * cube[corner[3][i]];

    for (int i = 0; i < RUN_PIXELS; i++) {
        const float r = fwr_clamp_to(rgb[i].value[0], 1), g = fwr_clamp_to(rgb[i].value[1], 1);
        const float b = fwr_clamp_to(rgb[i].value[2], 1);

        luma[i] = fwr_lut_dot(args->to_codes[0], r, g, b);
        sum[0][i] += r;
        sum[1][i] += g;
        sum[2][i] += b;
    }
}

/* RUN whole blocks, two pixels wide. */
FWR_ROW_INLINE void compute_run(const fwr_lut_args *args, int column, int row) {
    const int top = row << args->shift_y, rows = FWR_MIN(1 << args->shift_y, args->height - top);
    const float share = 0.5F / (float)rows;
    float chroma[RUN], doubled[2][RUN_PIXELS], luma[RUN_PIXELS], sum[3][RUN_PIXELS] = {{0}};

    for (int c = 0; c < 2; c++) {
        load(args, 1 + c, column, row, RUN, chroma);
        for (int i = 0; i < RUN; i++)
            doubled[c][2 * i] = doubled[c][2 * i + 1] = chroma[i];
    }
    for (int y = top; y < top + rows; y++) {
        load(args, 0, 2 * column, y, RUN_PIXELS, luma);
        look_up(args, luma, doubled[0], doubled[1], sum);
        store(args, 0, 2 * column, y, RUN_PIXELS, luma);
    }
    for (int channel = 1; channel < 3; channel++) {
        for (int i = 0; i < RUN; i++)
            chroma[i] =
                fwr_lut_dot(args->to_codes[channel], share * (sum[0][2 * i] + sum[0][2 * i + 1]),
                            share * (sum[1][2 * i] + sum[1][2 * i + 1]),
                            share * (sum[2][2 * i] + sum[2][2 * i + 1]));
        store(args, channel, column, row, RUN, chroma);
    }
}

FWR_ROW_INLINE void compute_row(void *context, int row, bool avx2) {
    const fwr_lut_args args = *(const fwr_lut_args *)context; /* a copy, which no store aliases */
    const bool in_runs = args.shift_x && !args.curves && !args.to_format.channel[FWR_ALPHA].step;
    int column = 0;

    (void)avx2;
    for (; in_runs && column + RUN <= args.width / 2; column += RUN)
        compute_run(&args, column, row);
    for (; column < fwr_lut_columns(&args); column++)
        fwr_lut_block(&args, column, row);
}

FWR_SLICE_VARIANTS(compute_row)

void fwr_lut_on_cpu(const fwr_device *device, fwr_lut_args *args) {
    fwr_parallel_for(device->thread_pool, fwr_lut_rows(args),
                     device->avx2 ? compute_row_avx2 : compute_row_plain, args);
}
