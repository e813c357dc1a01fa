/* Tabulates the bicubic filter. */
#include "stages/scale/weights.h"

#include <math.h>

/* Keys' cubic, with the sharpness of FFmpeg's default scaler. It is zero from a distance of 2. */
static double cubic(double distance) {
    const double a = -0.6, d = fabs(distance);

    if (d < 1)
        return ((a + 2) * d - (a + 3)) * d * d + 1;
    return d < 2 ? a * (((d - 5) * d + 8) * d - 4) : 0;
}

static double ratio_of(const fwr_resampling *r) {
    return (double)r->from_pixels / r->to_pixels;
}

/* When downscaling, the filter is widened by the ratio, so that it does not alias. */
static double filter_scale_of(const fwr_resampling *r) {
    return fmax(ratio_of(r), 1);
}

/* Where output sample `n` lies, counted in input samples. */
static double center_of(const fwr_resampling *r, int n) {
    const double pixel = ((n << r->grid.shift) + r->grid.offset + 0.5) * ratio_of(r) - 0.5;

    return (pixel - r->grid.offset) / (1 << r->grid.shift);
}

static int support_of(const fwr_resampling *r) {
    return r->from_pixels == r->to_pixels ? 1 : (int)ceil(4 * filter_scale_of(r));
}

/* Stores the weights of output sample `n` in `weights`, `step` apart, for the input samples from
 * `first` to `last`. Taps beyond either of those are clamped to it. */
static void compute_weights(const fwr_resampling *r, int n, int start, int first, int last,
                            float *weights, size_t step) {
    const double center = center_of(r, n), filter_scale = filter_scale_of(r);
    const int end = start + support_of(r);
    double total = 0, pending = 0;

    for (int i = start; i < end; i++)
        total += cubic((i - center) / filter_scale);
    for (int i = start; i < end; i++) {
        const int sample = FWR_CLAMP(i, first, last);

        pending += cubic((i - center) / filter_scale) / total;
        if (i + 1 == end || FWR_CLAMP(i + 1, first, last) != sample) {
            weights[(size_t)(sample - first) * step] = (float)pending;
            pending = 0;
        }
    }
}

/* Each weight carries its rounding error to the next, so that they sum to exactly one. */
static void quantize_weights(const float *weights, int taps, size_t step, uint32_t *pairs) {
    double sum = 0;
    long given = 0;

    for (int tap = 0; tap < taps; tap++) {
        sum += weights[(size_t)tap * step];

        const long fixed = lround(sum * FWR_SCALE_WEIGHT_ONE) - given;
        pairs[(size_t)(tap / 2) * step] |= (uint32_t)(uint16_t)fixed << (tap % 2 * 16);
        given += fixed;
    }
}

fwr_scale_axis fwr_scale_axis_of(const fwr_resampling *r) {
    const int from_count = FWR_DIV_UP(r->from_pixels, 1 << r->grid.shift);
    const int count = FWR_DIV_UP(r->to_pixels, 1 << r->grid.shift);

    return (fwr_scale_axis){.from_count = from_count,
                            .count = count,
                            .pitch = FWR_ROUND_UP(count, FWR_SCALE_BAND),
                            .taps = FWR_MIN(support_of(r), from_count)};
}

size_t fwr_scale_tables_size(const fwr_scale_axis *axis) {
    return (size_t)axis->pitch * (size_t)(1 + axis->taps + FWR_DIV_UP(axis->taps, 2)) *
           sizeof(float);
}

void fwr_scale_tables_make(const fwr_resampling *r, fwr_scale_axis *axis, void *memory,
                           const void *device_address) {
    const size_t pitch = (size_t)axis->pitch, weight_count = pitch * (size_t)axis->taps;
    int *first = memory;
    float *weights = (float *)(first + pitch);
    uint32_t *pairs = (uint32_t *)(weights + weight_count);

    for (int n = 0; n < axis->count; n++) {
        const int start =
            support_of(r) == 1 ? n : (int)floor(center_of(r, n) - 2 * filter_scale_of(r)) + 1;

        first[n] = FWR_CLAMP(start, 0, axis->from_count - axis->taps);
        compute_weights(r, n, start, first[n], first[n] + axis->taps - 1, weights + n, pitch);
        quantize_weights(weights + n, axis->taps, pitch, pairs + n);
    }

    axis->first = device_address;
    axis->weights = (const float *)(axis->first + pitch);
    axis->pairs = (const uint32_t *)(axis->weights + weight_count);
}

void fwr_halving_weights(const fwr_resampling *r, float weights[FWR_HALVE_TAPS],
                         uint32_t pairs[FWR_HALVE_TAPS / 2]) {
    const int first = -FWR_HALVE_BEFORE;

    compute_weights(r, 0, first, first, first + FWR_HALVE_TAPS - 1, weights, 1);
    for (int i = 0; i < FWR_HALVE_TAPS / 2; i++)
        pairs[i] = 0;
    quantize_weights(weights, FWR_HALVE_TAPS, 1, pairs);
}
