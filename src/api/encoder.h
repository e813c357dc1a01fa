/* What fwr_add_part() shares with fwr_add_encoder(). */
#ifndef FWR_API_ENCODER_H
#define FWR_API_ENCODER_H

#include "base/bytes.h"

#include <frameweir/parts.h>

/* `part` has been through FWR_READ_PARAMS(), or is NULL for an ordinary encoder. `rig` holds its
 * rig's parameters, as doubles. */
fwr_status fwr_graph_add_encoder(fwr_pipeline *pipeline, fwr_port *source,
                                 const fwr_encoder_params *given, const fwr_part_params *part,
                                 const fwr_bytes *rig, fwr_port **port);

#endif
