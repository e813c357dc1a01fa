/* The colour conversions that the library inserts by itself, each as a lookup table. */
#ifndef FWR_API_LUT_H
#define FWR_API_LUT_H

#include "pipeline/build/builder.h"

/* Replaces `*port`, which is HDR, with one that is SDR BT.709, in which `peak` cd/m² is white. It
 * has the format `wanted` where one pass can give that, and else keeps the source's depth for a
 * conversion to follow. Equal requests share their stage. */
fwr_status fwr_graph_tone_map(fwr_pipeline *pipeline, fwr_port **port, int peak,
                              const fwr_format *wanted);

/* Before a conversion to `pixel` and `color`, as for fwr_format_derive(): tone-maps HDR that would
 * lose its depth, and so band, unless `color` asks for HDR. */
fwr_status fwr_graph_tone_map_for(fwr_pipeline *pipeline, fwr_port **port, fwr_pixel_format pixel,
                                  const fwr_color *color);

/* Replaces `*port` with one in sRGB, if its input has an ICC profile that still applies. */
fwr_status fwr_graph_apply_icc(fwr_pipeline *pipeline, fwr_port **port);

#endif
