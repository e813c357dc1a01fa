/* Resizes one element at a time, with the filters that Pillow documents. */
#include "reference.h"

#include <math.h>
#include <stdlib.h>

static double half_value(uint16_t bits) {
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                        : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                       : ldexp(fraction, -24);

    return bits & 0x8000 ? -size : size;
}

double tensor_get(const fwr_tensor_params *params, const void *data, int c, int x, int y) {
    const int pixel = y * params->width + x;
    const int i =
        params->layout == FWR_HWC ? 3 * pixel + c : c * params->width * params->height + pixel;

    if (params->dtype == FWR_UINT8)
        return ((const uint8_t *)data)[i];
    if (params->dtype == FWR_FLOAT16)
        return half_value(((const uint16_t *)data)[i]);
    return ((const float *)data)[i];
}

static double keys_cubic(double x) {
    const double a = -0.5;

    if (x < 1)
        return (a + 2) * x * x * x - (a + 3) * x * x + 1;
    return x < 2 ? a * x * x * x - 5 * a * x * x + 8 * a * x - 4 * a : 0;
}

typedef struct taps {
    int first, end;
    double *weight;
} taps;

/* For pixel `i` of `to` that are made from `from`. */
static taps taps_of(fwr_interpolation interpolation, int from, int to, int i) {
    const double scale = (double)from / to, width = fmax(scale, 1), center = (i + 0.5) * scale;
    taps t = {(int)fmax(center - 2 * width - 1, 0), (int)fmin(center + 2 * width + 1, from),
              calloc((size_t)from, sizeof(double))};
    double total = 0;

    for (int k = t.first; k < t.end; k++) {
        const double x = fabs(k + 0.5 - center) / width;

        t.weight[k] = interpolation == FWR_INTERPOLATION_CUBIC ? keys_cubic(x) : fmax(1 - x, 0);
        total += t.weight[k];
    }
    for (int k = t.first; k < t.end; k++)
        t.weight[k] /= total;
    return t;
}

/* From 0 to 255, at (x, y) of the resized picture. */
static double resized(const fwr_tensor_params *params, const picture *rgb, rectangle from,
                      rectangle to, int c, int x, int y) {
    const taps across = taps_of(params->interpolation, from.width, to.width, x);
    const taps down = taps_of(params->interpolation, from.height, to.height, y);
    double sum = 0;

    for (int j = down.first; j < down.end; j++) {
        for (int i = across.first; i < across.end; i++) {
            const double weight = down.weight[j] * across.weight[i];

            if (weight != 0)
                sum += weight * picture_get(rgb, c, from.x + i, from.y + j);
        }
    }
    free(across.weight);
    free(down.weight);
    return sum;
}

void assert_tensor_shows(const fwr_tensor_params *params, const void *data, const picture *rgb,
                         rectangle from, rectangle to, const char *what) {
    for (int n = 0; n < 3 * params->width * params->height; n++) {
        const int c = n % 3, x = n / 3 % params->width, y = n / 3 / params->width;
        const int column = params->crop.flip ? to.x + to.width - 1 - x : x - to.x;
        double level = params->fill[c];

        if (column >= 0 && column < to.width && y >= to.y && y < to.y + to.height)
            level = resized(params, rgb, from, to, params->bgr ? 2 - c : c, column, y - to.y);
        level = fmin(fmax(level, 0), 255);

        const double std = params->std[c] != 0 ? params->std[c] : 1;
        const bool bytes = params->dtype == FWR_UINT8;
        const double expected = bytes ? level : (level / 255 - params->mean[c]) / std;
        const double rounding = params->dtype == FWR_FLOAT16 ? fabs(expected) / 2048 : 0;
        const double got = tensor_get(params, data, c, x, y);

        if (!(fabs(got - expected) <= (bytes ? 0.53 : 0.03 / 255 / std + rounding)))
            fail_msg("%s: channel %d at %d,%d is %g, not %g", what, c, x, y, got, expected);
    }
}
