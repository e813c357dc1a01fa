/* How many decoder instances a decode stage has, and their opening. */
#ifndef FWR_MEDIA_DECODE_STAGE_INSTANCES_H
#define FWR_MEDIA_DECODE_STAGE_INSTANCES_H

#include "media/decode/stage_state.h"

/* Once the output is described, and again whenever its selection changes. */
void fwr_decode_plan_instances(fwr_decode_stage *stage);

/* Lowers the planned instances of a reference and its secondaries to their share of NVDEC. */
void fwr_decode_share_engines(fwr_decode_stage *reference);

/* The stage's `prepare`. */
fwr_status fwr_decode_prepare(fwr_stage *stage, const fwr_stage_setup *setup);

#endif
