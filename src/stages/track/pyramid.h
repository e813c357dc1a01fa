/* Builds the levels of a picture, for both devices. */
#ifndef FWR_STAGES_TRACK_PYRAMID_H
#define FWR_STAGES_TRACK_PYRAMID_H

#include "base/warp.h"
#include "stages/track/plan.h"

/* Every level is the input under a triangle that is twice as wide as the level's pixels; the first
 * is blurred too, since bilinear samples of sharp detail are biased. Edges are repeated. */
FWR_INLINE int fwr_pyramid_taps(int level) {
    return level ? 2 << level : 3;
}

FWR_INLINE int fwr_pyramid_weight(int level, int tap) {
    const int from_edge = FWR_MIN(tap, fwr_pyramid_taps(level) - 1 - tap);

    return level ? 2 * from_edge + 1 : from_edge + 1;
}

/* The input's row or column for a tap of one of the level's, before it is clamped. */
FWR_INLINE int fwr_pyramid_source(int level, int position, int tap) {
    return position * (1 << level) + tap - (level ? 1 << (level - 1) : 1);
}

/* From the sum under both directions' weights. */
FWR_INLINE uint8_t fwr_pyramid_pixel(int level, int sum) {
    const int shift = level ? 4 * level + 2 : 4;

    return (uint8_t)((sum + (1 << (shift - 1))) >> shift);
}

#endif
