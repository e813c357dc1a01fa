/* Computes the lookup table that converts from an ICC profile's colours to sRGB. */
#ifndef FWR_STAGES_LUT_ICC_H
#define FWR_STAGES_LUT_ICC_H

#include "stages/lut/table.h"

/* `lut` is zeroed, and must be freed even after a failure. It stays empty if the profile is as good
 * as sRGB. FWR_ERR_INPUT if the profile is damaged, or neither RGB nor grey. */
fwr_status fwr_icc_lut(const void *profile, size_t size, fwr_lut *lut);

#endif
