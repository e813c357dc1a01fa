/* Dynamic programming along a path, over FWR_LABELS states, as semi-global matching does it. For
 * both devices. */
#ifndef FWR_STAGES_STITCH_ANALYSIS_PATH_H
#define FWR_STAGES_STITCH_ANALYSIS_PATH_H

#include "stages/stitch/plan/plan.h"

#include <string.h>

/* With these limits every total fits a byte. */
#define FWR_MAX_COST 63
#define FWR_MAX_JUMP 128 /* and a smaller penalty is at most FWR_MAX_COST */

#define FWR_PATH_PADDING 4

/* For a change of 1, 2 or 4 states from one step to the next, and for any other. */
typedef struct fwr_penalties {
    uint8_t one, two, four, any;
} fwr_penalties;

typedef struct fwr_path {
    uint8_t last[FWR_PATH_PADDING + FWR_LABELS + FWR_PATH_PADDING]; /* less the least of them */
    uint8_t totals[FWR_LABELS];
} fwr_path;

FWR_INLINE uint8_t fwr_min_byte(uint8_t a, uint8_t b) {
    return a < b ? a : b;
}

/* Both are aligned. */
FWR_INLINE void fwr_copy_words(void *to, const void *from, int count) {
#ifdef __CUDA_ARCH__
    FWR_LANE_STRIDED (i, count)
        ((uint32_t *)to)[i] = ((const uint32_t *)from)[i];
#else
    memcpy(to, from, (size_t)count * 4);
#endif
}

FWR_INLINE void fwr_path_start(fwr_path *path) {
    FWR_WARP_SYNC();
    FWR_LANE_STRIDED (i, (int)sizeof path->last)
        path->last[i] =
            i < FWR_PATH_PADDING || i >= FWR_PATH_PADDING + FWR_LABELS ? FWR_MAX_JUMP : 0;
    FWR_WARP_SYNC();
}

/* Leaves in `totals` what the cheapest way to each state costs, with this step's own `costs`. A
 * lane may then read those that FWR_LANE_STRIDED gives it. */
FWR_INLINE void fwr_path_step(fwr_path *FWR_RESTRICT path, const uint8_t *FWR_RESTRICT costs,
                              fwr_penalties p) {
    uint8_t least = 255;

    FWR_LANE_STRIDED (i, FWR_LABELS) {
        const uint8_t *last = path->last + FWR_PATH_PADDING + i;
        const uint8_t one = (uint8_t)(fwr_min_byte(last[-1], last[1]) + p.one);
        const uint8_t two = (uint8_t)(fwr_min_byte(last[-2], last[2]) + p.two);
        const uint8_t four = (uint8_t)(fwr_min_byte(last[-4], last[4]) + p.four);
        const uint8_t best =
            fwr_min_byte(fwr_min_byte(fwr_min_byte(last[0], p.any), one), fwr_min_byte(two, four));

        path->totals[i] = (uint8_t)(best + costs[i]);
        least = fwr_min_byte(least, path->totals[i]);
    }
    least = (uint8_t)fwr_warp_min(least);
    FWR_WARP_SYNC();
    FWR_LANE_STRIDED (i, FWR_LABELS)
        path->last[FWR_PATH_PADDING + i] = (uint8_t)(path->totals[i] - least);
    FWR_WARP_SYNC();
}

/* The state with the least of these sums, which are below 1024. */
FWR_INLINE int fwr_cheapest(const uint16_t *sums) {
    uint16_t best = UINT16_MAX;

    FWR_LANE_STRIDED (i, FWR_LABELS) {
        const uint16_t key = (uint16_t)(sums[i] * FWR_LABELS + i);

        best = key < best ? key : best;
    }
    return (int)(fwr_warp_min(best) % FWR_LABELS);
}

#endif
