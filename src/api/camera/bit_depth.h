/* Whether it is worth stitching at 10 bits, given the encoders that follow. */
#ifndef FWR_API_CAMERA_BIT_DEPTH_H
#define FWR_API_CAMERA_BIT_DEPTH_H

#include <frameweir/encoder.h>

/* Whether any of the caller's `encoders`, which may be NULL and end with NULL, keeps 10 bits. */
fwr_status fwr_encoders_keep_ten_bits(const fwr_encoder_params *const *encoders, bool *keep);

#endif
