/* Whether depth and transparency are worth stitching, given the encoders that follow. */
#ifndef FWR_API_PANORAMA_OUTPUTS_H
#define FWR_API_PANORAMA_OUTPUTS_H

#include "api/stitch.h"

#include <frameweir/encoder.h>

/* `encoders` are the caller's, and end with NULL. They may be NULL. */
fwr_status fwr_describe_outputs(const fwr_encoder_params *const *encoders,
                                fwr_stitch_outputs *outputs);

#endif
