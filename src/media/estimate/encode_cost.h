/* Estimates what an output costs the CPU device, beyond what it costs beside a GPU. */
#ifndef FWR_MEDIA_ESTIMATE_ENCODE_COST_H
#define FWR_MEDIA_ESTIMATE_ENCODE_COST_H

#include <frameweir/encoder.h>

typedef struct fwr_encode_cost {
    double core_seconds; /* for each pixel; 0 if only software encodes it anyway */
    bool single;         /* it takes one frame, as a still with no number in its name does */
} fwr_encode_cost;

/* False if the output is live or wrong, or if it may need a GPU. */
bool fwr_estimate_encode_cost(const fwr_encoder_params *params, fwr_encode_cost *cost);

#endif
