/* Chooses each picture's QP: constant, for an average bitrate, and under a cap.
 *
 * Several pictures are in flight, so sizes come back late. A choice uses only the sizes that are a
 * fixed number of pictures old, even if newer ones are known. That makes the stream independent of
 * timing and of how many pictures fit in memory. Pictures are numbered in coding order. */
#ifndef FWR_CODEC_H264_RATE_CONTROL_H
#define FWR_CODEC_H264_RATE_CONTROL_H

#include "codec/h264/job.h"
#include "codec/h264/params.h"

/* The fewer pictures are predicted from one, the higher its QP. */
typedef enum fwr_h264_layer {
    FWR_H264_LAYER_I,
    FWR_H264_LAYER_P,
    FWR_H264_LAYER_REFERENCE_B,
    FWR_H264_LAYER_B,
    FWR_H264_LAYERS
} fwr_h264_layer;

enum {
    FWR_H264_RATE_HISTORY = 16 /* more than the pictures whose sizes a choice may lack */
};

typedef struct fwr_h264_rate_entry {
    fwr_h264_layer layer;
    double complexity;
    double recent_inter, recent_intra; /* complexities, smoothed up to this picture */
    int since_idr;
    double base_qp; /* that of a P picture in its place */
    int qp;
    int64_t bits;
} fwr_h264_rate_entry;

/* The fields are private. */
typedef struct fwr_h264_rate_control {
    fwr_h264_params params;
    double frames_per_second;
    fwr_h264_rate_entry history[FWR_H264_RATE_HISTORY];

    /* The model: bits = factor * complexity * 2^(-QP / 6). These follow the first `learnt`
     * pictures. */
    int64_t learnt;
    double factor[FWR_H264_LAYERS];
    bool measured[FWR_H264_LAYERS];
    double spent, fullness;

    double exact_fullness;    /* after all the pictures that were accepted */
    int64_t rejected;         /* the last picture that was */
    int rejections, least_qp; /* of that picture */
} fwr_h264_rate_control;

void fwr_h264_rate_init(fwr_h264_rate_control *rc, const fwr_h264_params *params);

/* How many pictures must have been accepted before this one's QP can be chosen. */
int64_t fwr_h264_rate_needs(const fwr_h264_rate_control *rc, int64_t picture);

/* Call it in order, and again from a picture that was rejected. */
int fwr_h264_rate_choose(fwr_h264_rate_control *rc, int64_t picture, fwr_h264_layer layer,
                         fwr_h264_complexity complexity);

/* Call it in order. False rejects the picture, such as one that would empty the decoder's buffer.
 * It and all later ones must then be coded again. */
bool fwr_h264_rate_accept(fwr_h264_rate_control *rc, int64_t picture, int64_t bits);

#endif
