/* Motion vector prediction, 8.4.1, for 16x16 partitions with reference index 0. */
#ifndef FWR_CODEC_H264_MV_PRED_H
#define FWR_CODEC_H264_MV_PRED_H

#include "codec/h264/job.h"
#include "codec/h264/packed.h"

FWR_INLINE fwr_h264_mv mv_of(int x, int y) {
    const fwr_h264_mv mv = {(int16_t)x, (int16_t)y};

    return mv;
}

FWR_INLINE bool same_mv(fwr_h264_mv a, fwr_h264_mv b) {
    return a.x == b.x && a.y == b.y;
}

FWR_INLINE fwr_h264_motion motion_of(int lists, fwr_h264_mv l0, fwr_h264_mv l1) {
    const fwr_h264_motion motion = {{lists & 1 ? l0 : mv_of(0, 0), lists & 2 ? l1 : mv_of(0, 0)},
                                    lists};

    return motion;
}

FWR_INLINE fwr_h264_motion no_motion(void) {
    return motion_of(0, mv_of(0, 0), mv_of(0, 0));
}

FWR_INLINE bool same_motion(fwr_h264_motion a, fwr_h264_motion b) {
    return a.lists == b.lists && same_mv(a.mv[0], b.mv[0]) && same_mv(a.mv[1], b.mv[1]);
}

/* About the bits of the difference, as Exp-Golomb codes would have them. */
FWR_INLINE int mvd_bits(fwr_h264_mv mv, fwr_h264_mv predicted) {
    return 2 + 2 * (highest_bit(2 * (uint32_t)abs(mv.x - predicted.x) + 1) +
                    highest_bit(2 * (uint32_t)abs(mv.y - predicted.y) + 1));
}

/* A is to the left, B above, and C above right or else above left. One that is not available has
 * no motion, like an intra macroblock. */
typedef struct motion_neighbours {
    fwr_h264_motion a, b, c;
    bool a_and_b_available;
} motion_neighbours;

FWR_INLINE int median(int a, int b, int c) {
    return clip3(min_of(a, b), max_of(a, b), c);
}

/* 8.4.1.3.1 */
FWR_INLINE fwr_h264_mv predict_mv(const motion_neighbours *n, int list) {
    const fwr_h264_mv a = n->a.mv[list], b = n->b.mv[list], c = n->c.mv[list];
    const int users =
        (n->a.lists >> list & 1) + (n->b.lists >> list & 1) + (n->c.lists >> list & 1);

    /* The vectors of the others are zero. */
    if (users == 1)
        return mv_of(a.x + b.x + c.x, a.y + b.y + c.y);
    return mv_of(median(a.x, b.x, c.x), median(a.y, b.y, c.y));
}

/* 8.4.1.1 */
FWR_INLINE fwr_h264_motion p_skip_motion(const motion_neighbours *n, fwr_h264_mv predicted) {
    const fwr_h264_motion still = motion_of(1, mv_of(0, 0), mv_of(0, 0));

    if (!n->a_and_b_available || same_motion(n->a, still) || same_motion(n->b, still))
        return still;
    return motion_of(1, predicted, predicted);
}

/* 8.4.1.2.2 */
FWR_INLINE fwr_h264_motion spatial_direct_motion(const motion_neighbours *n,
                                                 const fwr_h264_mv predicted[2],
                                                 fwr_h264_motion colocated) {
    const int lists = n->a.lists | n->b.lists | n->c.lists;
    const fwr_h264_mv col = colocated.lists & 1 ? colocated.mv[0] : colocated.mv[1];
    const bool col_zero = colocated.lists && abs(col.x) <= 1 && abs(col.y) <= 1;

    if (!lists || col_zero)
        return motion_of(lists ? lists : 3, mv_of(0, 0), mv_of(0, 0));
    return motion_of(lists, predicted[0], predicted[1]);
}

#endif
