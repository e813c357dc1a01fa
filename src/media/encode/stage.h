/* The stage that encodes frames into a video file or stills. */
#ifndef FWR_MEDIA_ENCODE_STAGE_H
#define FWR_MEDIA_ENCODE_STAGE_H

#include "media/output/encode_request.h"

/* The stage's `video` and `memory` give the input that it needs, which may be a row or a column
 * smaller than the source. */
fwr_status fwr_encode_create(const fwr_encode_request *request, fwr_stage **stage);

/* The `url` of its params; NULL for any other kind of stage. */
const char *fwr_encode_url(const fwr_stage *stage);

/* False for any other kind of stage. */
bool fwr_encode_writes_numbered_stills(const fwr_stage *stage);

/* Fails if the stage writes a part that an earlier run finished from a damaged input. */
fwr_status fwr_encode_earlier_input_status(const fwr_stage *stage);

/* See fwr_part_is_finished(). */
bool fwr_encode_part_is_finished(const fwr_stage *stage);

/* See fwr_encoder_status(). */
fwr_status fwr_encode_status(fwr_stage *stage);

#endif
