/* Reads and writes the samples of a lens's frame as levels. For both devices. */
#ifndef FWR_STAGES_STITCH_BLEND_CHANNEL_H
#define FWR_STAGES_STITCH_BLEND_CHANNEL_H

#include "stages/stitch/blend/plan.h"

FWR_INLINE float fwr_zero_level(const fwr_coding *coding, int channel) {
    return channel ? 128 : coding->black;
}

/* Deep samples use all 16 bits between the passes. Only the warp rounds P010 to its ten. */
FWR_INLINE float fwr_level_of(unsigned sample, int bytes) {
    return (float)(int)sample * (bytes == 2 ? 1.0F / 256 : 1);
}

FWR_INLINE unsigned fwr_sample_for(float level, int bytes) {
    if (bytes == 2)
        return (unsigned)(int)fwr_within(256 * level + 0.5F, 0, 65535);
    return (unsigned)(int)fwr_within(level + 0.5F, 0, 255);
}

/* One channel of one frame. */
typedef struct fwr_blend_channel {
    uint8_t *data;
    int stride, step, bytes, width, height;
    float zero;
} fwr_blend_channel;

FWR_INLINE fwr_blend_channel fwr_channel_of(const fwr_blend_plan *plan,
                                            const fwr_yuv_planes *frames, int lens, int index) {
    const fwr_coding *coding = &plan->coding;
    const fwr_mesh *mesh = &plan->overlaps.meshes[lens];
    const fwr_blend_channel channel = {frames[lens].data[index],
                                       frames[lens].stride[index],
                                       coding->bytes * (index ? coding->chroma_step : 1),
                                       coding->bytes,
                                       ((mesh->width - 1) >> (index ? coding->shift_x : 0)) + 1,
                                       ((mesh->height - 1) >> (index ? coding->shift_y : 0)) + 1,
                                       fwr_zero_level(coding, index)};

    return channel;
}

FWR_INLINE uint8_t *fwr_channel_at(const fwr_blend_channel *channel, int x, int y) {
    return channel->data + (ptrdiff_t)y * channel->stride + x * channel->step;
}

/* Clamped to the image. */
FWR_INLINE float fwr_channel_read(const fwr_blend_channel *channel, int x, int y) {
    const uint8_t *at = fwr_channel_at(channel, FWR_CLAMP(x, 0, channel->width - 1),
                                       FWR_CLAMP(y, 0, channel->height - 1));

    return fwr_level_of(channel->bytes == 2 ? *(const uint16_t *)at : *at, channel->bytes) -
           channel->zero;
}

FWR_INLINE void fwr_channel_write(const fwr_blend_channel *channel, int x, int y, float level) {
    const unsigned sample = fwr_sample_for(level + channel->zero, channel->bytes);

    if (channel->bytes == 2)
        *(uint16_t *)fwr_channel_at(channel, x, y) = (uint16_t)sample;
    else
        *fwr_channel_at(channel, x, y) = (uint8_t)sample;
}

/* A point of the image, counted in samples of luma or of chroma from the first. */
FWR_INLINE fwr_xy fwr_in_samples(const fwr_coding *coding, bool chroma, fwr_xy point) {
    const fwr_xy luma = {point.x - 0.5F, point.y - 0.5F};
    const fwr_xy other = {(point.x - coding->chroma_origin.x) * (coding->shift_x ? 0.5F : 1),
                          (point.y - coding->chroma_origin.y) * (coding->shift_y ? 0.5F : 1)};

    return chroma ? other : luma;
}

/* floorf() is a call on some hosts. Further left than this, every read is clamped. */
FWR_INLINE int fwr_sample_before(float position) {
    return (int)(position + 4) - 4;
}

/* Whether a cubic read at a point of the image would take in a pixel that is less than half opaque.
 */
FWR_INLINE bool fwr_is_masked(const fwr_blend_args *job, int lens, fwr_xy point) {
    const fwr_yuv_planes *planes = &job->sources[lens];
    const fwr_mesh *mesh = &job->plan.overlaps.meshes[lens];

    if (!planes->alpha)
        return false;

    const int left = fwr_sample_before(point.x - 0.5F) - 1,
              top = fwr_sample_before(point.y - 0.5F) - 1;
    for (int y = top; y < top + 4; y++) {
        const uint16_t *row =
            (const uint16_t *)(planes->alpha +
                               (ptrdiff_t)FWR_CLAMP(y, 0, mesh->height - 1) * planes->alpha_stride);

        for (int x = left; x < left + 4; x++) {
            if (row[FWR_CLAMP(x, 0, mesh->width - 1)] < 0x8000)
                return true;
        }
    }
    return false;
}

FWR_INLINE float fwr_channel_linear(const fwr_blend_channel *channel, fwr_xy at) {
    const int x = fwr_sample_before(at.x), y = fwr_sample_before(at.y);
    const float right = at.x - (float)x;

    return fwr_between(
        fwr_between(fwr_channel_read(channel, x, y), fwr_channel_read(channel, x + 1, y), right),
        fwr_between(fwr_channel_read(channel, x, y + 1), fwr_channel_read(channel, x + 1, y + 1),
                    right),
        at.y - (float)y);
}

#endif
