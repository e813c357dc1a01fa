/* Gives an input its GPS track: that of its own files, or of a GPX file. */
#ifndef FWR_API_TELEMETRY_GPS_H
#define FWR_API_TELEMETRY_GPS_H

#include "api/telemetry/recording_telemetry.h"
#include "pipeline/graph.h"

#include <frameweir/decoder.h>

/* Sets the track in the source info of the first decoder, from the `gpx` of `params` or else from
 * the first of the decoders that has one. They are one recording's, and may repeat. `known` is
 * NULL, or what has been read of one of them already; its track may be replaced. */
fwr_status fwr_graph_read_gps(fwr_pipeline *pipeline, fwr_port *const *decoders, int count,
                              const fwr_decoder_params *params, fwr_recording_telemetry *known);

/* Likewise for the input that these frames come from, unless that has been done. */
fwr_status fwr_graph_need_gps(fwr_pipeline *pipeline, const fwr_video *video);

#endif
