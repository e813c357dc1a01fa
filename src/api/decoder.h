/* Adds decoders for the parts of the API that open several at once. */
#ifndef FWR_API_DECODER_H
#define FWR_API_DECODER_H

#include <frameweir/decoder.h>

/* fwr_add_decoder(), but the caller must give the port's stage to fwr_decoders_complete(). */
fwr_status fwr_graph_add_decoder(fwr_pipeline *pipeline, const fwr_decoder_params *params,
                                 fwr_port **port);

#endif
