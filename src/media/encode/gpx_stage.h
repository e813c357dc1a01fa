/* The sink that writes the GPS track of its frames' input as GPX. */
#ifndef FWR_MEDIA_ENCODE_GPX_STAGE_H
#define FWR_MEDIA_ENCODE_GPX_STAGE_H

#include "media/output/encode_request.h"

/* `request` has no container. The stage takes frames in any format, in `memory`. */
fwr_status fwr_gpx_stage_create(const fwr_encode_request *request, fwr_memory memory,
                                fwr_stage **stage);

/* NULL for any other kind of stage. */
const char *fwr_gpx_stage_path(const fwr_stage *stage);

#endif
