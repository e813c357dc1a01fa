/* Describes the video that a decode stage puts out. */
#ifndef FWR_MEDIA_DECODE_STAGE_OUTPUT_H
#define FWR_MEDIA_DECODE_STAGE_OUTPUT_H

#include "media/decode/stage_state.h"

/* From the source and its first frame. */
fwr_status fwr_decode_describe_output(fwr_decode_stage *stage);

/* Updates the frame count and the rate, after the selection or the reference has changed. */
void fwr_decode_describe_selection(fwr_decode_stage *stage);

#endif
