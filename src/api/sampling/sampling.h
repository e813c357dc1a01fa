/* Makes a decoder take a frame every so many seconds or metres, or give another frame rate. */
#ifndef FWR_API_SAMPLING_SAMPLING_H
#define FWR_API_SAMPLING_SAMPLING_H

#include "pipeline/graph.h"

#include <frameweir/decoder.h>

fwr_status fwr_check_sampling(const fwr_decoder_params *params);

/* Does what `params` ask of the decoder that was made with them, and so of those that follow it,
 * before any stage takes their frames. */
fwr_status fwr_graph_sample(fwr_pipeline *pipeline, fwr_port *decoder,
                            const fwr_decoder_params *params);

#endif
