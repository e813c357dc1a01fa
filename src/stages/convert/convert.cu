/* Conversions on CUDA. */
#include "stages/convert/plan.h"

static __device__ float load(const fwr_convert_args &a, int c, int x, int y) {
    const fwr_channel &channel = a.plan.from.channel[c];
    const uint8_t *at =
        fwr_planes_row(&a.from, channel.plane, y) + channel.offset + x * channel.step;

    if (a.plan.from.type == FWR_SAMPLE_8)
        return *at;
    if (a.plan.from.type == FWR_SAMPLE_10)
        return *(const uint16_t *)at >> FWR_SAMPLE_10_SHIFT;
    return *(const float *)at;
}

static __device__ void store(const fwr_convert_args &a, int c, int x, int y, float value) {
    const fwr_channel &channel = a.plan.to.channel[c];
    uint8_t *at = fwr_planes_row(&a.to, channel.plane, y) + channel.offset + x * channel.step;

    if (a.plan.to.type == FWR_SAMPLE_8)
        *at = fwr_round_8(value);
    else if (a.plan.to.type == FWR_SAMPLE_10)
        *(uint16_t *)at = fwr_round_10(value);
    else
        *(float *)at = fwr_saturate(value, 1.0F);
}

static __device__ float resample(const fwr_convert_args &a, const fwr_chroma_filter &f, int c,
                                 int x, int y) {
    float sum = 0;

    for (int j = 0; j < f.y.taps; j++) {
        const int row = FWR_CLAMP(fwr_chroma_first(&f.y, y) + j, 0, a.plan.from.chroma_height - 1);

        for (int i = 0; i < f.x.taps; i++) {
            const int column =
                FWR_CLAMP(fwr_chroma_first(&f.x, x) + i, 0, a.plan.from.chroma_width - 1);

            sum += f.y.weight[y & f.y.up][j] * f.x.weight[x & f.x.up][i] * load(a, c, column, row);
        }
    }
    return sum;
}

static __device__ void convert_sample(const fwr_convert_args &a, int out, int x, int y) {
    float sum = a.plan.mix[out][3];

    for (int in = 0; in < 3; in++) {
        if (a.plan.mix[out][in] == 0)
            continue;
        if (in == 0 && (out == 0 || !a.plan.to.chroma_shift_x))
            sum += a.plan.mix[out][in] * load(a, 0, x, y);
        else
            sum += a.plan.mix[out][in] *
                   resample(a, out ? a.plan.to_chroma : a.plan.to_pixels, in, x, y);
    }
    store(a, out, x, y, sum);
}

extern "C" __global__ void fwr_convert_any(const __grid_constant__ fwr_convert_args a) {
    const fwr_convert_side &to = a.plan.to;

    for (int i = 0; i < 4; i++) {
        const int x = 2 * (blockIdx.x * blockDim.x + threadIdx.x) + (i & 1);
        const int y = 2 * (blockIdx.y * blockDim.y + threadIdx.y) + (i >> 1);

        if (x >= a.plan.width || y >= a.plan.height)
            continue;
        convert_sample(a, 0, x, y);
        if (to.channel[1].step && !(x & to.chroma_shift_x) && !(y & to.chroma_shift_y)) {
            for (int out = 1; out < 3; out++)
                convert_sample(a, out, x >> to.chroma_shift_x, y >> to.chroma_shift_y);
        }
        if (to.channel[FWR_ALPHA].step)
            store(a, FWR_ALPHA, x, y,
                  a.plan.from.channel[FWR_ALPHA].step ? load(a, FWR_ALPHA, x, y) : 255);
    }
}
