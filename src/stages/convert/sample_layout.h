/* Reads and writes single samples of any pixel format, as code values, in C and in CUDA. */
#ifndef FWR_STAGES_CONVERT_SAMPLE_LAYOUT_H
#define FWR_STAGES_CONVERT_SAMPLE_LAYOUT_H

#include "stages/convert/plan.h"

typedef struct fwr_sample_layout {
    fwr_channel_layout channel[4];
    int bytes; /* of a sample; 4 for a float */
    int shift; /* the unused bits at the bottom of a word */
    float max; /* the highest code value */
} fwr_sample_layout;

/* Written so that a NaN becomes 0. */
FWR_INLINE float fwr_clamp_to(float value, float max) {
    const float positive = value > 0.0F ? value : 0.0F;

    return positive < max ? positive : max;
}

FWR_INLINE uint8_t *fwr_sample_address(const fwr_planes *planes, const fwr_channel_layout *channel,
                                       int x, int y) {
    return fwr_planes_row(planes, channel->plane, y) + channel->offset + x * channel->step;
}

/* Only a pool's frames, which CUDA's always are, are known to be aligned. */
#ifdef __CUDACC__
typedef uint16_t fwr_sample_word;
typedef float fwr_sample_float;
#else
typedef uint16_t fwr_sample_word __attribute__((aligned(1), may_alias));
typedef float fwr_sample_float __attribute__((aligned(1), may_alias));
#endif

FWR_INLINE float fwr_code_load(const uint8_t *sample, int bytes, int shift) {
    if (bytes == 1)
        return (float)*sample;
    if (bytes == 2)
        return (float)(*(const fwr_sample_word *)sample >> shift);
    return *(const fwr_sample_float *)sample;
}

FWR_INLINE void fwr_code_store(uint8_t *sample, int bytes, int shift, float max, float value) {
    const float inside = fwr_clamp_to(value, max);
    const int code = (int)(inside + 0.5F); // NOLINT(bugprone-incorrect-roundings): not negative

    if (bytes == 1)
        *sample = (uint8_t)code;
    else if (bytes == 2)
        *(fwr_sample_word *)sample = (uint16_t)(code << shift);
    else
        *(fwr_sample_float *)sample = value;
}

/* A channel that the format lacks reads as the highest code, which for alpha is opaque. */
FWR_INLINE float fwr_channel_read(const fwr_planes *planes, const fwr_sample_layout *layout,
                                  int channel, int x, int y) {
    if (!layout->channel[channel].step)
        return layout->max;
    return fwr_code_load(fwr_sample_address(planes, &layout->channel[channel], x, y), layout->bytes,
                         layout->shift);
}

FWR_INLINE void fwr_channel_write(const fwr_planes *planes, const fwr_sample_layout *layout,
                                  int channel, int x, int y, float value) {
    if (layout->channel[channel].step)
        fwr_code_store(fwr_sample_address(planes, &layout->channel[channel], x, y), layout->bytes,
                       layout->shift, layout->max, value);
}

#ifndef __CUDACC__
fwr_sample_layout fwr_sample_layout_of(fwr_pixel_format pixel);
#endif

#endif
