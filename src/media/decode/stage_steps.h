/* The operations of the decode stage that concern one job; see fwr_stage_ops. */
#ifndef FWR_MEDIA_DECODE_STAGE_STEPS_H
#define FWR_MEDIA_DECODE_STAGE_STEPS_H

#include "pipeline/stage.h"

fwr_status fwr_decode_run(fwr_stage *stage, const fwr_step *step);
int fwr_decode_channel_of(const fwr_stage *stage, int64_t job);
bool fwr_decode_ends_before(const fwr_stage *stage, int64_t job);

#endif
