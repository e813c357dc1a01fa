/* How many decoder instances a decode stage has, and their opening. */
#ifndef FWR_MEDIA_DECODE_STAGE_INSTANCES_H
#define FWR_MEDIA_DECODE_STAGE_INSTANCES_H

#include "media/decode/stage_state.h"

/* Once the output is described, and again whenever its selection changes. */
void fwr_decode_plan_instances(fwr_decode_stage *stage);

/* Lowers the planned instances of a reference and its secondaries to their share of NVDEC. */
void fwr_decode_share_engines(fwr_decode_stage *reference);

/* Counts the stage among those that share the device's NVDEC engines, or stops doing so. */
void fwr_decode_set_load(fwr_decode_stage *stage, bool counted);

/* The stage's operations of these names. */
int fwr_decode_most_channels(const fwr_stage *stage);
fwr_status fwr_decode_prepare(fwr_stage *stage, const fwr_stage_setup *setup);

#endif
