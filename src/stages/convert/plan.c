/* Computes a conversion's channel layouts, chroma filters and colour matrix. */
#include "stages/convert/plan.h"

#include "stages/convert/sample_layout.h"
#include "stages/filter/filter.h"

#include <math.h>
#include <string.h>

static const struct {
    fwr_packing packing;
    fwr_channel_layout channel[4];
} layouts[FWR_LAST_FORMAT + 1] = {
    [FWR_I420] = {FWR_PACKING_PLANAR, {{0, 0, 1}, {1, 0, 1}, {2, 0, 1}}},
    [FWR_NV12] = {FWR_PACKING_SEMI_PLANAR, {{0, 0, 1}, {1, 0, 2}, {1, 1, 2}}},
    [FWR_P010] = {FWR_PACKING_SEMI_PLANAR_10, {{0, 0, 2}, {1, 0, 4}, {1, 2, 4}}},
    [FWR_I422] = {FWR_PACKING_PLANAR, {{0, 0, 1}, {1, 0, 1}, {2, 0, 1}}},
    [FWR_YUYV] = {FWR_PACKING_422, {{0, 0, 2}, {0, 1, 4}, {0, 3, 4}}},
    [FWR_UYVY] = {FWR_PACKING_422, {{0, 1, 2}, {0, 0, 4}, {0, 2, 4}}},
    [FWR_I444] = {FWR_PACKING_PLANAR, {{0, 0, 1}, {1, 0, 1}, {2, 0, 1}}},
    [FWR_GRAY8] = {FWR_PACKING_GRAY, {{0, 0, 1}}},
    [FWR_RGB24] = {FWR_PACKING_RGB, {{0, 0, 3}, {0, 1, 3}, {0, 2, 3}}},
    [FWR_BGR24] = {FWR_PACKING_RGB, {{0, 2, 3}, {0, 1, 3}, {0, 0, 3}}},
    [FWR_RGBA] = {FWR_PACKING_RGBA, {{0, 0, 4}, {0, 1, 4}, {0, 2, 4}, {0, 3, 4}}},
    [FWR_BGRA] = {FWR_PACKING_RGBA, {{0, 2, 4}, {0, 1, 4}, {0, 0, 4}, {0, 3, 4}}},
    [FWR_RGBF32] = {FWR_PACKING_PLANAR_FLOAT, {{0, 0, 4}, {1, 0, 4}, {2, 0, 4}}},
    [FWR_YUV420P16] = {FWR_PACKING_PLANAR, {{0, 0, 2}, {1, 0, 2}, {2, 0, 2}}},
    [FWR_YUV422P16] = {FWR_PACKING_PLANAR, {{0, 0, 2}, {1, 0, 2}, {2, 0, 2}}},
    [FWR_YUV444P16] = {FWR_PACKING_PLANAR, {{0, 0, 2}, {1, 0, 2}, {2, 0, 2}}},
    [FWR_YUVA420P16] = {FWR_PACKING_PLANAR, {{0, 0, 2}, {1, 0, 2}, {2, 0, 2}, {3, 0, 2}}},
    [FWR_YUVA422P16] = {FWR_PACKING_PLANAR, {{0, 0, 2}, {1, 0, 2}, {2, 0, 2}, {3, 0, 2}}},
    [FWR_YUVA444P16] = {FWR_PACKING_PLANAR, {{0, 0, 2}, {1, 0, 2}, {2, 0, 2}, {3, 0, 2}}},
    [FWR_GRAY16] = {FWR_PACKING_GRAY, {{0, 0, 2}}},
    [FWR_RGB48] = {FWR_PACKING_RGB, {{0, 0, 6}, {0, 2, 6}, {0, 4, 6}}},
    [FWR_RGBA64] = {FWR_PACKING_RGBA, {{0, 0, 8}, {0, 2, 8}, {0, 4, 8}, {0, 6, 8}}},
};

fwr_sample_layout fwr_sample_layout_of(fwr_pixel_format pixel) {
    const fwr_sample_type type = fwr_sample_type_of(pixel);
    fwr_sample_layout result = {.bytes = FWR_SAMPLE_BYTES(type),
                                .shift = type == FWR_SAMPLE_10 ? FWR_SAMPLE_10_SHIFT : 0,
                                .max = fwr_sample_max(type)};

    memcpy(result.channel, layouts[pixel].channel, sizeof result.channel);
    return result;
}

static fwr_convert_format convert_format_of(const fwr_format *format) {
    const fwr_pixel_layout *layout = fwr_layout_of(format->pixel);
    fwr_convert_format result = {
        .packing = layouts[format->pixel].packing,
        .type = fwr_sample_type_of(format->pixel),
        .chroma_shift_x = layout->chroma_shift_x,
        .chroma_shift_y = layout->chroma_shift_y,
        .chroma_width = FWR_DIV_UP(format->width, 1 << layout->chroma_shift_x),
        .chroma_height = FWR_DIV_UP(format->height, 1 << layout->chroma_shift_y),
    };

    memcpy(result.channel, layouts[format->pixel].channel, sizeof result.channel);
    return result;
}

static fwr_chroma_axis axis_between(fwr_grid from, fwr_grid to) {
    fwr_chroma_axis axis = {.up = (to.shift < from.shift), .down = (to.shift > from.shift)};
    const double radius = 1 << axis.down;

    for (int phase = 0; phase <= axis.up; phase++) {
        const double center = ((phase << to.shift) + to.offset - from.offset) / (1 << from.shift);

        axis.first[phase] = (int)floor(center - radius) + 2;
        for (int tap = 0; tap < FWR_CHROMA_TAPS; tap++) {
            const double coefficient = 1 - fabs(tap - 1 - center) / radius;

            if (coefficient > 0) {
                axis.weight[phase][tap] = (float)(coefficient / radius);
                axis.taps = FWR_MAX(axis.taps, tap + 1 - axis.first[phase]);
            }
        }
    }
    return axis;
}

/* A sample is `zero` + `unit` times the signal, which is 0 to 1, or -0.5 to 0.5 for chroma. */
typedef struct quantization {
    double zero, unit;
} quantization;

static quantization quantization_of(const fwr_format *format, int channel) {
    const fwr_pixel_layout *layout = fwr_layout_of(format->pixel);
    const bool chroma = channel > 0 && !layout->rgb;

    if (fwr_sample_type_of(format->pixel) == FWR_SAMPLE_FLOAT)
        return (quantization){0, 1};

    const double step = 1 << (layout->bits - 8);
    if (format->color.range == FWR_RANGE_FULL)
        return (quantization){chroma ? 128 * step : 0, 256 * step - 1};
    return chroma ? (quantization){128 * step, 224 * step} : (quantization){16 * step, 219 * step};
}

static void signal_to_rgb(const fwr_format *format, double signal[3]) {
    if (fwr_layout_of(format->pixel)->rgb)
        return;

    const double kr = fwr_luma_weights_of(format->color.matrix).red;
    const double kb = fwr_luma_weights_of(format->color.matrix).blue;
    const double red = signal[0] + 2 * (1 - kr) * signal[2];
    const double blue = signal[0] + 2 * (1 - kb) * signal[1];

    signal[1] = (signal[0] - kr * red - kb * blue) / (1 - kr - kb);
    signal[0] = red;
    signal[2] = blue;
}

static void signal_from_rgb(const fwr_format *format, double signal[3]) {
    if (fwr_layout_of(format->pixel)->rgb)
        return;

    const double kr = fwr_luma_weights_of(format->color.matrix).red;
    const double kb = fwr_luma_weights_of(format->color.matrix).blue;
    const double luma = kr * signal[0] + (1 - kr - kb) * signal[1] + kb * signal[2];

    signal[1] = (signal[2] - luma) / (2 * (1 - kb));
    signal[2] = (signal[0] - luma) / (2 * (1 - kr));
    signal[0] = luma;
}

/* Transforms each input channel through RGB to the output. Coefficients that are zero but for
 * rounding are left at zero, since kernels skip the channels that an output does not use. */
static void make_matrix(const fwr_format *from, const fwr_format *to, float matrix[3][4]) {
    double bias[3];

    for (int out = 0; out < 3; out++)
        bias[out] = quantization_of(to, out).zero;

    for (int in = 0; in < 3 && layouts[from->pixel].channel[in].step; in++) {
        const quantization input = quantization_of(from, in);
        double signal[3] = {0};

        signal[in] = 1;
        signal_to_rgb(from, signal);
        signal_from_rgb(to, signal);

        for (int out = 0; out < 3; out++) {
            if (fabs(signal[out]) < 1e-9)
                continue;
            matrix[out][in] = (float)(signal[out] * quantization_of(to, out).unit / input.unit);
            bias[out] -= matrix[out][in] * input.zero;
        }
    }
    for (int out = 0; out < 3; out++)
        matrix[out][3] = (float)bias[out];
}

static bool is_copied(const fwr_convert_plan *plan, int channel) {
    const fwr_chroma_filter *filter = &plan->to_chroma;

    for (int in = 0; in < 4; in++) {
        if (plan->matrix[channel][in] != (float)(in == channel))
            return false;
    }
    return plan->from.type == plan->to.type &&
           (channel == 0 || (filter->x.taps == 1 && filter->y.taps == 1));
}

void fwr_convert_plan_make(const fwr_format *from, const fwr_format *to, fwr_convert_plan *plan) {
    const fwr_grid pixels = {0};

    *plan = (fwr_convert_plan){
        .width = from->width,
        .height = from->height,
        .from = convert_format_of(from),
        .to = convert_format_of(to),
        .to_pixels = {axis_between(fwr_chroma_columns(from), pixels),
                      axis_between(fwr_chroma_rows(from), pixels)},
        .to_chroma = {axis_between(fwr_chroma_columns(from), fwr_chroma_columns(to)),
                      axis_between(fwr_chroma_rows(from), fwr_chroma_rows(to))},
    };
    make_matrix(from, to, plan->matrix);
    for (int channel = 0; channel < 3; channel++)
        plan->copied[channel] = is_copied(plan, channel);
}
