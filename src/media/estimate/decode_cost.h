/* Estimates, from an input's headers, what it costs to decode it in software. */
#ifndef FWR_MEDIA_ESTIMATE_DECODE_COST_H
#define FWR_MEDIA_ESTIMATE_DECODE_COST_H

#include <frameweir/decoder.h>

typedef struct fwr_decode_cost {
    int width, height;
    int tracks;          /* of that size, each of which costs as much */
    int64_t frames;      /* that are output */
    double core_seconds; /* for those, and for the frames between them and their keyframe */
    bool threaded;       /* the decoder spreads that over the cores */
} fwr_decode_cost;

/* For the range of `params`, up to `max_frames`. False if that cannot be told quickly and without
 * consuming the input, or if the input cannot be read. */
bool fwr_estimate_decode_cost(const fwr_decoder_params *params, int64_t max_frames,
                              fwr_decode_cost *cost);

#endif
