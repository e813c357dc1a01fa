/* The arithmetic of applying a lookup table, in C and in CUDA.
 *
 * One matrix takes a pixel's code values to a position in the table, and another takes the table's
 * RGB to the output's code values. Pixels that share a chroma sample form a block: each is looked
 * up with that sample, and the block's new chroma is their mean. So chroma is never resampled, and
 * a table that changes nothing blurs nothing. */
#ifndef FWR_STAGES_LUT_APPLY_H
#define FWR_STAGES_LUT_APPLY_H

#include "stages/convert/sample_layout.h"

/* Red, green, blue and padding, so that one load fetches it. */
typedef struct __attribute__((aligned(16))) fwr_lut_entry {
    float value[4];
} fwr_lut_entry;

typedef struct fwr_lut_args {
    fwr_planes from, to;
    const fwr_lut_entry *cube;
    const fwr_lut_entry *curves; /* their values are positions in the cube; may be NULL */
    int cube_size, curve_size;
    int width, height;
    int shift_x, shift_y; /* of chroma, on both sides */
    fwr_sample_layout from_format, to_format;
    float to_position[3][4], to_codes[3][4]; /* [output][input]; the last column is the bias */
} fwr_lut_args;

FWR_INLINE float fwr_lut_dot(const float row[4], float a, float b, float c) {
    return row[3] + row[0] * a + row[1] * b + row[2] * c;
}

/* Returns the entry before `*position`, which becomes the fraction of the way to the next. */
FWR_INLINE int fwr_lut_split(float *position, int size) {
    const float inside = fwr_clamp_to(*position, (float)(size - 1));
    const int index = FWR_MIN((int)inside, size - 2);

    *position = inside - (float)index;
    return index;
}

/* The four entries around a position, from the darkest corner of its cell to the brightest. */
typedef struct fwr_tetrahedron {
    int corner[4];
    float weight[4];
} fwr_tetrahedron;

/* The path through the cell follows the axes in the order of their fractions. Where two are equal,
 * the corner between them has no weight. */
FWR_INLINE fwr_tetrahedron fwr_lut_locate(int size, float r, float g, float b) {
    const int plane = size * size, diagonal = 1 + size + plane;
    const int first =
        fwr_lut_split(&r, size) + size * fwr_lut_split(&g, size) + plane * fwr_lut_split(&b, size);
    const float upper = FWR_MAX(r, g), lower = FWR_MIN(r, g);
    const float high = FWR_MAX(upper, b), low = FWR_MIN(lower, b);
    const float capped = FWR_MIN(upper, b), middle = FWR_MAX(lower, capped);
    const int upper_axis = r > g ? 1 : size, lower_axis = r > g ? size : 1;
    const fwr_tetrahedron t = {{first, first + (b > upper ? plane : upper_axis),
                                first + diagonal - (b < lower ? plane : lower_axis),
                                first + diagonal},
                               {1 - high, high - middle, middle - low, low}};

    return t;
}

FWR_INLINE fwr_lut_entry fwr_lut_interpolate(const fwr_lut_entry *cube, const fwr_tetrahedron *t) {
    const fwr_lut_entry a = cube[t->corner[0]], b = cube[t->corner[1]];
    const fwr_lut_entry c = cube[t->corner[2]], d = cube[t->corner[3]];
    fwr_lut_entry sum;

    for (int i = 0; i < 4; i++)
        sum.value[i] = t->weight[0] * a.value[i] + t->weight[1] * b.value[i] +
                       t->weight[2] * c.value[i] + t->weight[3] * d.value[i];
    return sum;
}

FWR_INLINE float fwr_lut_follow_curve(const fwr_lut_args *args, int channel, float position) {
    const fwr_lut_entry *entry = args->curves + fwr_lut_split(&position, args->curve_size);

    return entry[0].value[channel] + position * (entry[1].value[channel] - entry[0].value[channel]);
}

FWR_INLINE float fwr_lut_read(const fwr_lut_args *args, int channel, int x, int y) {
    return fwr_channel_read(&args->from, &args->from_format, channel, x, y);
}

FWR_INLINE void fwr_lut_write(const fwr_lut_args *args, int channel, int x, int y, float value) {
    fwr_channel_write(&args->to, &args->to_format, channel, x, y, value);
}

/* The RGB, from 0 to 1, of a pixel with these code values. */
FWR_INLINE fwr_lut_entry fwr_lut_look_up(const fwr_lut_args *args, float a, float b, float c) {
    float position[3];

    for (int i = 0; i < 3; i++) {
        position[i] = fwr_lut_dot(args->to_position[i], a, b, c);
        if (args->curves)
            position[i] = fwr_lut_follow_curve(args, i, position[i]);
    }

    const fwr_tetrahedron t =
        fwr_lut_locate(args->cube_size, position[0], position[1], position[2]);
    fwr_lut_entry rgb = fwr_lut_interpolate(args->cube, &t);

    for (int i = 0; i < 4; i++)
        rgb.value[i] = fwr_clamp_to(rgb.value[i], 1.0F);
    return rgb;
}

/* Computes the block of the chroma sample at `column` and `row`. */
FWR_INLINE void fwr_lut_block(const fwr_lut_args *args, int column, int row) {
    const int left = column << args->shift_x, top = row << args->shift_y;
    const int right = FWR_MIN((column + 1) << args->shift_x, args->width);
    const int bottom = FWR_MIN((row + 1) << args->shift_y, args->height);
    const float u = fwr_lut_read(args, 1, column, row), v = fwr_lut_read(args, 2, column, row);
    const float share = (right - left > 1 ? 0.5F : 1.0F) * (bottom - top > 1 ? 0.5F : 1.0F);
    float mean[3] = {0, 0, 0};

    for (int y = top; y < bottom; y++) {
        for (int x = left; x < right; x++) {
            const fwr_lut_entry rgb = fwr_lut_look_up(args, fwr_lut_read(args, 0, x, y), u, v);

            fwr_lut_write(args, 0, x, y,
                          fwr_lut_dot(args->to_codes[0], rgb.value[0], rgb.value[1], rgb.value[2]));
            if (args->to_format.channel[FWR_ALPHA].step)
                fwr_lut_write(args, FWR_ALPHA, x, y,
                              fwr_lut_read(args, FWR_ALPHA, x, y) *
                                  (args->to_format.max / args->from_format.max));
            for (int i = 0; i < 3; i++)
                mean[i] += share * rgb.value[i];
        }
    }
    for (int channel = 1; channel < 3; channel++)
        fwr_lut_write(args, channel, column, row,
                      fwr_lut_dot(args->to_codes[channel], mean[0], mean[1], mean[2]));
}

FWR_INLINE int fwr_lut_columns(const fwr_lut_args *args) {
    return (args->width + args->shift_x) >> args->shift_x;
}

FWR_INLINE int fwr_lut_rows(const fwr_lut_args *args) {
    return (args->height + args->shift_y) >> args->shift_y;
}

#endif
