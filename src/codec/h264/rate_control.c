/* Plans over a window of pictures to come: the QP is that at which the model spends the window's
 * budget. */
#include "codec/h264/rate_control.h"

#include "base/arith.h"

#include <math.h>

enum {
    MAX_LAG = 12, /* pictures whose sizes a choice may lack; it grows to that as the model learns */
    MAX_TRIES = 3
};

#define WINDOW_SECONDS 6.0
#define MIN_WINDOW 6.0 /* pictures */
#define MIN_END_WINDOW 3.0
#define FALL_PER_PICTURE 0.5 /* of the QP, at most; or */
#define FALL_PER_WINDOW 15.0 /* this, where that is more */
#define INITIAL_FULLNESS 0.9 /* of the decoder's buffer */
#define PLANNED_FULLNESS 0.6
#define LARGEST_SHARE 0.7    /* of the buffer's content that one picture may be expected to take */
#define COMPLEXITY_FLOOR 8.0 /* for each macroblock, since even a flat picture costs bits */

static const int qp_offsets[FWR_H264_LAYERS] = {-3, 0, 2, 4};

/* Typical of camera footage; the first sizes replace them. */
static const double initial_factors[FWR_H264_LAYERS] = {18, 30, 20, 12};

void fwr_h264_rate_init(fwr_h264_rate_control *rc, const fwr_h264_params *params) {
    *rc = (fwr_h264_rate_control){.params = *params,
                                  .frames_per_second =
                                      (double)params->frame_rate.num / params->frame_rate.den,
                                  .rejected = -1};
    rc->fullness = rc->exact_fullness = INITIAL_FULLNESS * (double)params->buffer_size;
    for (int layer = 0; layer < FWR_H264_LAYERS; layer++)
        rc->factor[layer] = initial_factors[layer];
}

static bool is_constant(const fwr_h264_rate_control *rc) {
    return !rc->params.bitrate && !rc->params.max_bitrate;
}

int64_t fwr_h264_rate_needs(const fwr_h264_rate_control *rc, int64_t picture) {
    if (is_constant(rc))
        return 0;
    if (rc->params.low_delay)
        return picture;

    /* The first pictures have no model yet, and the last no time to make up for its errors. */
    const int64_t left = rc->params.frame_count - picture;
    const int64_t lag = FWR_MIN((left > 0 ? FWR_MIN(picture, left) : picture) / 8, MAX_LAG);
    return FWR_MAX(picture - lag, rc->rejected);
}

static fwr_h264_rate_entry *entry_of(fwr_h264_rate_control *rc, int64_t picture) {
    return &rc->history[picture % FWR_H264_RATE_HISTORY];
}

static double predict(const fwr_h264_rate_control *rc, fwr_h264_layer layer, double complexity,
                      double qp) {
    return rc->factor[layer] * complexity * exp2(-qp / 6);
}

/* The decoder's buffer after it has given up a picture, and filled until the next. */
static double after_picture(const fwr_h264_rate_control *rc, double fullness, double bits) {
    return fmin(fmax(fullness - bits, 0) + (double)rc->params.max_bitrate / rc->frames_per_second,
                (double)rc->params.buffer_size);
}

static double complexity_floor(const fwr_h264_rate_control *rc) {
    const int macroblocks = FWR_DIV_UP(rc->params.width, 16) * FWR_DIV_UP(rc->params.height, 16);

    return COMPLEXITY_FLOOR * macroblocks;
}

/* A blank or repeated picture teaches nothing about the others. Layers that have no size yet are
 * taken to be off by as much as this one. */
static void learn(fwr_h264_rate_control *rc, const fwr_h264_rate_entry *e, bool at_once) {
    const double error = (double)e->bits / predict(rc, e->layer, e->complexity, e->qp);
    const double weight = at_once || !rc->measured[e->layer] ? 1
                          : e->layer == FWR_H264_LAYER_I     ? 0.6
                                                             : 0.25;

    if (!at_once && e->complexity < 1.05 * complexity_floor(rc))
        return;
    for (int layer = (int)e->layer + 1; e->layer != FWR_H264_LAYER_I && layer < FWR_H264_LAYERS;
         layer++)
        rc->factor[layer] *= rc->measured[layer] ? 1 : error;
    rc->factor[e->layer] *= 1 + weight * (error - 1);
    rc->measured[e->layer] = true;
}

static void learn_until(fwr_h264_rate_control *rc, int64_t picture) {
    for (; rc->learnt < picture; rc->learnt++) {
        const fwr_h264_rate_entry *e = entry_of(rc, rc->learnt);

        learn(rc, e, false);
        rc->spent += (double)e->bits;
        rc->fullness = after_picture(rc, rc->fullness, (double)e->bits);
    }
}

/* The base QP at which `window` pictures, from this one on, would take `budget` bits. */
static double qp_for_budget(const fwr_h264_rate_control *rc, const fwr_h264_rate_entry *e,
                            double window, double budget) {
    const int b_frames = rc->params.b_frames, reference_b = b_frames >= 2;
    const double idrs = floor((e->since_idr + window - 1) / rc->params.gop_size);
    const double groups = (window - 1 - idrs) / (b_frames + 1);
    const double counts[FWR_H264_LAYERS] = {idrs, groups, groups * reference_b,
                                            groups * (b_frames - reference_b)};
    double demand = predict(rc, e->layer, e->complexity, qp_offsets[e->layer]);

    for (fwr_h264_layer layer = 0; layer < FWR_H264_LAYERS; layer++)
        demand += counts[layer] *
                  predict(rc, layer, layer == FWR_H264_LAYER_I ? e->recent_intra : e->recent_inter,
                          qp_offsets[layer]);
    return 6 * log2(demand / fmax(budget, 1));
}

/* Sizes fall faster than the model says where a picture is nearly all skipped, so that a full step
 * towards its QP would overshoot. */
static double qp_for_bitrate(fwr_h264_rate_control *rc, int64_t picture, double spent) {
    const fwr_h264_rate_entry *e = entry_of(rc, picture);
    const double per_picture = (double)rc->params.bitrate / rc->frames_per_second;
    const double left = (double)(rc->params.frame_count - picture);
    double window = fmax(WINDOW_SECONDS * rc->frames_per_second, MIN_WINDOW);

    /* Towards a known end it shrinks, but not so far that the last pictures pay for all errors. */
    if (left > 0)
        window =
            fmin(window, fmax(left, fmax((double)rc->params.frame_count / 16, MIN_END_WINDOW)));

    const double qp = qp_for_budget(
        rc, e, window,
        fmax(per_picture * ((double)picture + window) - spent, per_picture * window / 8));
    if (picture == 0)
        return qp;

    const double before = entry_of(rc, picture - 1)->base_qp;
    const double steepest = fmax(FALL_PER_PICTURE, FALL_PER_WINDOW / window);
    return e->layer == FWR_H264_LAYER_I ? qp : before + fmax((qp - before) / 2, -steepest);
}

static double qp_for_buffer(const fwr_h264_rate_control *rc, const fwr_h264_rate_entry *e,
                            double fullness) {
    const double size = (double)rc->params.buffer_size,
                 per_picture = (double)rc->params.max_bitrate / rc->frames_per_second;
    const double window = fmax(size / per_picture, 1);

    return fmax(
        qp_for_budget(rc, e, window,
                      fmax(fullness - PLANNED_FULLNESS * size + window * per_picture, size / 8)),
        qp_for_budget(rc, e, 1, LARGEST_SHARE * fullness));
}

static void describe(fwr_h264_rate_control *rc, int64_t picture, fwr_h264_layer layer,
                     fwr_h264_complexity complexity) {
    const double least = complexity_floor(rc);
    const double intra = (double)complexity.intra + least, inter = (double)complexity.inter + least;
    const bool idr = layer == FWR_H264_LAYER_I;
    fwr_h264_rate_entry *e = entry_of(rc, picture);

    *e = picture ? *entry_of(rc, picture - 1) : (fwr_h264_rate_entry){0};
    e->layer = layer;
    e->complexity = idr ? intra : inter;
    e->recent_intra = intra;
    /* The motion of a new scene is not known yet. */
    if (picture == 0 || (idr && 2 * inter > intra))
        e->recent_inter = fmax(fmax(intra / 4, least), e->recent_inter);
    else if (!idr)
        e->recent_inter +=
            (inter - e->recent_inter) / (double)FWR_MIN(picture, inter > e->recent_inter ? 8 : 16);
    e->since_idr = idr ? 0 : e->since_idr + 1;
}

int fwr_h264_rate_choose(fwr_h264_rate_control *rc, int64_t picture, fwr_h264_layer layer,
                         fwr_h264_complexity complexity) {
    fwr_h264_rate_entry *e = entry_of(rc, picture);

    if (is_constant(rc))
        return FWR_CLAMP(rc->params.qp + qp_offsets[layer], FWR_H264_MIN_QP, FWR_H264_MAX_QP);

    learn_until(rc, fwr_h264_rate_needs(rc, picture));
    describe(rc, picture, layer, complexity);

    double spent = rc->spent, fullness = rc->fullness;
    for (int64_t i = rc->learnt; i < picture; i++) {
        const fwr_h264_rate_entry *flying = entry_of(rc, i);
        const double bits = predict(rc, flying->layer, flying->complexity, flying->qp);

        spent += bits;
        fullness = after_picture(rc, fullness, bits);
    }

    double qp = rc->params.bitrate ? qp_for_bitrate(rc, picture, spent) : rc->params.qp;
    e->base_qp = FWR_CLAMP(qp, FWR_H264_MIN_QP - qp_offsets[FWR_H264_LAYER_B],
                           FWR_H264_MAX_QP - qp_offsets[FWR_H264_LAYER_I]);
    if (rc->params.max_bitrate)
        qp = fmax(qp, qp_for_buffer(rc, e, fullness));

    const double least = picture == rc->rejected ? rc->least_qp : FWR_H264_MIN_QP;
    e->qp = (int)lround(
        FWR_CLAMP(qp + qp_offsets[layer], least,
                  rc->params.max_bitrate ? FWR_H264_MAX_EFFECTIVE_QP : FWR_H264_MAX_QP));
    return e->qp;
}

bool fwr_h264_rate_accept(fwr_h264_rate_control *rc, int64_t picture, int64_t bits) {
    fwr_h264_rate_entry *e = entry_of(rc, picture);

    if (is_constant(rc))
        return true;
    e->bits = bits;

    const int rejections = picture == rc->rejected ? rc->rejections : 0;
    const bool underflows = rc->params.max_bitrate && (double)bits > rc->exact_fullness &&
                            e->qp < FWR_H264_MAX_EFFECTIVE_QP;
    /* The first QP is a guess, and sets the quality of all that is predicted from it. A later
     * picture is worth coding again if it took half a second's bits more than was expected. */
    const double expected = predict(rc, e->layer, e->complexity, e->qp);
    const bool misjudged = rc->params.bitrate && rejections + 1 < MAX_TRIES &&
                           (picture ? (double)bits > 2 * expected + (double)rc->params.bitrate / 2
                                    : fabs(log2((double)bits / expected)) > 0.5);
    if (!underflows && !misjudged) {
        rc->exact_fullness = after_picture(rc, rc->exact_fullness, (double)bits);
        return true;
    }

    learn_until(rc, picture);
    learn(rc, e, true);
    rc->rejected = picture;
    rc->rejections = rejections + 1;
    rc->least_qp = underflows ? e->qp + 1 : FWR_H264_MIN_QP;
    return false;
}
