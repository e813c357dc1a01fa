/* Lays colours over a run of blocks on the CPU, in loops that the compiler vectorises. */
#ifndef FWR_STAGES_OVERLAY_COMPOSITE_ROW_H
#define FWR_STAGES_OVERLAY_COMPOSITE_ROW_H

#include "stages/filter/rows.h"
#include "stages/overlay/composite.h"

enum {
    FWR_RUN_WIDTH = 64 /* pixels; even */
};

/* Blocks side by side, and the paint of each of their pixels. */
typedef struct fwr_paint_run {
    fwr_block area;
    fwr_paint paints[2][FWR_RUN_WIDTH];
} fwr_paint_run;

FWR_ROW_INLINE void fwr_blend_samples(uint8_t *restrict samples, int step, int bytes, int shift,
                                      float max, const fwr_paint *paints, int channel, int count) {
    for (int i = 0; i < count; i++) {
        uint8_t *sample = samples + (ptrdiff_t)i * step;
        const float old = fwr_code_load(sample, bytes, shift);

        fwr_code_store(sample, bytes, shift, max,
                       paints[i].c[channel] * max + old * (1 - paints[i].c[FWR_ALPHA]));
    }
}

FWR_ROW_INLINE void fwr_blend_channel(const fwr_composite *frame, int channel, int x, int y,
                                      const fwr_paint *paints, int count) {
    const fwr_sample_layout *layout = &frame->layout;
    const int step = layout->channel[channel].step;
    uint8_t *samples = fwr_sample_address(&frame->to, &layout->channel[channel], x, y);

    if (step == 1)
        fwr_blend_samples(samples, 1, 1, 0, UINT8_MAX, paints, channel, count);
    else if (step == 2 && layout->bytes == 2)
        fwr_blend_samples(samples, 2, 2, layout->shift, layout->max, paints, channel, count);
    else if (step)
        fwr_blend_samples(samples, step, layout->bytes, layout->shift, layout->max, paints, channel,
                          count);
}

/* With no alpha below, a block's chroma takes the mean of its paints. */
FWR_ROW_INLINE void fwr_composite_opaque(const fwr_composite *frame, const fwr_paint_run *run) {
    const fwr_block area = run->area;
    const fwr_paint *upper = run->paints[0], *lower = run->paints[area.height - 1];
    const int shift = frame->shift_x, blocks = area.width >> shift;
    fwr_paint means[FWR_RUN_WIDTH];

    for (int j = 0; j < area.height; j++)
        fwr_blend_channel(frame, 0, area.left, area.top + j, run->paints[j], area.width);
    for (int i = 0; i < blocks; i++) {
        const int left = i << shift, right = left + shift;

        for (int c = 0; c < 4; c++)
            means[i].c[c] =
                (upper[left].c[c] + upper[right].c[c] + lower[left].c[c] + lower[right].c[c]) / 4;
    }
    fwr_blend_channel(frame, 1, area.left >> shift, area.top >> frame->shift_y, means, blocks);
    fwr_blend_channel(frame, 2, area.left >> shift, area.top >> frame->shift_y, means, blocks);
}

/* As fwr_composite_block() for each block. */
FWR_ROW_INLINE void fwr_composite_run(const fwr_composite *frame, const fwr_paint_run *run) {
    const fwr_block area = run->area;
    const int side = 1 << frame->shift_x;

    if (!frame->layout.channel[FWR_ALPHA].step && frame->layout.bytes <= 2 &&
        area.width % side == 0) {
        fwr_composite_opaque(frame, run);
        return;
    }

    for (int x = 0; x < area.width; x += side) {
        const fwr_block block = {area.left + x, area.top, FWR_MIN(side, area.width - x),
                                 area.height};
        const fwr_paint *upper = run->paints[0] + x, *lower = run->paints[area.height - 1] + x;
        const int last = block.width - 1;

        fwr_composite_block(frame, block,
                            (const fwr_paint[]){upper[0], upper[last], lower[0], lower[last]});
    }
}

#endif
