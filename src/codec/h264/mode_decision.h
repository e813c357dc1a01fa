/* Chooses each macroblock's type and vectors, knowing those of its neighbours.
 *
 * That is a wavefront: each row has a warp, two macroblocks behind the row above. Barriers order
 * the steps, so nothing spins. To keep the steps few, a slice is cut into strips that run side by
 * side. A neighbour in another strip is guessed, and the true predictions are derived afterwards.
 */
#ifndef FWR_CODEC_H264_MODE_DECISION_H
#define FWR_CODEC_H264_MODE_DECISION_H

#include "base/block.h"
#include "codec/h264/motion_search.h"

enum {
    RECENT = 4 /* macroblocks of a row that the row below or the row itself may be using */
};

typedef struct decision_scratch {
    fwr_h264_motion recent[FWR_H264_MAX_SLICE_ROWS][RECENT];
} decision_scratch;

typedef struct decision {
    const fwr_h264_job *job;
    int mb_x, mb_y;
    fwr_h264_mv predicted[2];
    fwr_h264_motion direct, best;
    int cost; /* of the best, in sixteenths of SATD */
} decision;

FWR_INLINE void offer(decision *d, fwr_h264_motion motion, int satd) {
    int bits = d->job->type == FWR_H264_B ? 4 : 2; /* mb_skip_flag and mb_type */

    FWR_UNROLLED (list, 2)
        bits += motion.lists >> list & 1 ? mvd_bits(motion.mv[list], d->predicted[list]) : 0;

    const int cost =
        16 * satd + (same_motion(motion, d->direct) ? 0 : d->job->tuning.lambda * bits);
    if (cost < d->cost) {
        d->cost = cost;
        d->best = motion;
    }
}

FWR_INLINE void offer_pair(decision *d, fwr_h264_motion first, fwr_h264_motion second) {
    const uint32_t both = measure_pair(d->job, d->mb_x, d->mb_y, first, second);

    offer(d, first, (int)(both & 0xffff));
    offer(d, second, (int)(both >> 16));
}

/* That of neighbour C, or of D where the picture ends. */
FWR_INLINE int corner_column(const fwr_h264_job *job, int mb_x) {
    return mb_x + 1 < job->mb_width ? mb_x + 1 : mb_x - 1;
}

/* The columns of macroblocks from `first` to before `end`. */
typedef struct strip {
    int first, end;
} strip;

/* Where motion is coherent, the median does not depend on the one neighbour that is guessed. */
FWR_INLINE motion_neighbours neighbours_in_strip(const fwr_h264_job *job, const decision_scratch *s,
                                                 strip own, int row, int mb_x,
                                                 fwr_h264_motion found) {
    const int corner = corner_column(job, mb_x);
    motion_neighbours n = {no_motion(), no_motion(), no_motion(), mb_x && row};

    if (row)
        n.b = s->recent[row - 1][mb_x % RECENT];
    if (mb_x)
        n.a = mb_x > own.first ? s->recent[row][(mb_x - 1) % RECENT] : row ? n.b : found;
    if (row && corner >= 0)
        n.c = corner >= own.first && corner < own.end ? s->recent[row - 1][corner % RECENT] : n.b;
    return n;
}

/* Sets the predicted vectors, and returns the motion that a skipped macroblock would have. */
FWR_INLINE fwr_h264_motion predict_motion(const fwr_h264_job *job, int index,
                                          const motion_neighbours *n, fwr_h264_mv predicted[2]) {
    FWR_UNROLLED (list, 2)
        predicted[list] = predict_mv(n, list);
    if (job->type == FWR_H264_P)
        return p_skip_motion(n, predicted[0]);
    return spatial_direct_motion(n, predicted, job->reference[1].macroblocks[index].motion);
}

/* The search's results compete with the vectors that are cheap to code: the predicted ones, and
 * the neighbours', which make later predictions better. */
FWR_INLINE void choose_motion(decision *d, const motion_neighbours *n, fwr_h264_estimate found,
                              bool may_be_intra) {
    const bool bipred = d->job->type == FWR_H264_B;
    const fwr_h264_motion predicted = motion_of(bipred ? 3 : 1, d->predicted[0], d->predicted[1]);
    const bool new_a = n->a.lists && !same_motion(n->a, d->direct) && !same_motion(n->a, predicted);
    const bool new_b = n->b.lists && !same_motion(n->b, d->direct) && !same_motion(n->b, predicted);

    d->best = no_motion();
    d->cost = may_be_intra
                  ? 16 * found.satd[0] + d->job->tuning.lambda * d->job->tuning.intra_rate / 16
                  : INT32_MAX;
    offer_pair(d, d->direct, predicted);
    if (new_a || new_b)
        offer_pair(d, new_a ? n->a : n->b, new_b ? n->b : n->a);
    offer(d, motion_of(1, found.mv[0], found.mv[1]), found.satd[1]);
    if (!bipred)
        return;
    offer(d, motion_of(2, found.mv[0], found.mv[1]), found.satd[2]);
    offer(d, motion_of(3, found.mv[0], found.mv[1]), found.satd[3]);
    offer_pair(d, motion_of(3, found.mv[0], d->predicted[1]),
               motion_of(3, d->predicted[0], found.mv[1]));
}

FWR_INLINE void decide_macroblock(const fwr_h264_job *job, strip own, int mb_x, int mb_y, int row,
                                  decision_scratch *s) {
    const int index = mb_y * job->mb_width + mb_x;
    const fwr_h264_estimate found = job->estimates[index];
    const motion_neighbours n = neighbours_in_strip(
        job, s, own, row, mb_x, motion_of(2 * list_count(job) - 1, found.mv[0], found.mv[1]));
    decision d;

    d.job = job;
    d.mb_x = mb_x;
    d.mb_y = mb_y;
    d.direct = predict_motion(job, index, &n, d.predicted);
    /* Intra macroblocks that touch are coded one after the other, and at the poles of a panorama
     * they would fill whole rows. An inter column between the strips keeps such chains short. */
    choose_motion(&d, &n, found, mb_x + 1 < own.end || own.end == job->mb_width);
    FWR_EACH_LANE (lane) {
        if (lane == 0)
            s->recent[row][mb_x % RECENT] = job->current.macroblocks[index].motion = d.best;
    }
}

/* A block for each strip of each slice. */
FWR_INLINE void decide_modes(const fwr_h264_job *job, int index, decision_scratch *s) {
    const int strips = strip_count(job), slice = index / strips, rows = rows_of_slice(job, slice);
    const strip own = {index % strips * job->mb_width / strips,
                       (index % strips + 1) * job->mb_width / strips};

    for (int step = own.first; step < own.end + 2 * (rows - 1); step++) {
        FWR_EACH_WARP (row, rows) {
            const int mb_x = step - 2 * row;

            if (mb_x >= own.first && mb_x < own.end)
                decide_macroblock(job, own, mb_x, slice * job->slice_rows + row, row, s);
        }
        FWR_BLOCK_SYNC();
    }
}

/* A thread for each macroblock: with all motion final, how its own is signalled. */
FWR_INLINE void derive_mvd(const fwr_h264_job *job, int index, char *scratch) {
    const int mb_x = index % job->mb_width, corner = corner_column(job, mb_x);
    const bool above = has_row_above(job, index / job->mb_width);
    fwr_h264_macroblock *mb = &job->current.macroblocks[index];
    const fwr_h264_motion motion = mb->motion;
    const motion_neighbours n = {
        mb_x ? mb[-1].motion : no_motion(), above ? mb[-job->mb_width].motion : no_motion(),
        above && corner >= 0 ? mb[corner - mb_x - job->mb_width].motion : no_motion(),
        mb_x && above};
    fwr_h264_mv predicted[2];

    (void)scratch;
    mb->direct = same_motion(motion, predict_motion(job, index, &n, predicted));
    mb->intra_modes = motion.lists ? FWR_H264_INTER_MODES : FWR_H264_PENDING_MODES;
    mb->intra_chroma_pred_mode = 0;
    FWR_UNROLLED (list, 2) {
        const bool coded = motion.lists >> list & 1 && !(job->type == FWR_H264_B && mb->direct);

        mb->mvd[list] = coded ? mv_of(motion.mv[list].x - predicted[list].x,
                                      motion.mv[list].y - predicted[list].y)
                              : mv_of(0, 0);
    }
}

#endif
