/* Computes the lookup table that maps HDR to SDR BT.709. */
#ifndef FWR_STAGES_LUT_TONE_MAP_H
#define FWR_STAGES_LUT_TONE_MAP_H

#include "frame/video.h"
#include "stages/lut/table.h"

/* The luminance that is to become white, in cd/m². */
int fwr_tone_map_peak(const fwr_video *video);

/* `color` is PQ or HLG. `lut` is zeroed, and must be freed even after a failure. */
fwr_status fwr_tone_map_lut(const fwr_color *color, int peak, fwr_lut *lut);

/* The other way, for graphics: gives triples of SDR BT.709 the transfer and the primaries of a
 * format that is HDR or BT.2020, with their white at the reference white. */
fwr_status fwr_map_from_sdr(const fwr_format *format, float *rgb, size_t count);

#endif
