/* The calls that a stage may make on the pipeline that runs it. */
#ifndef FWR_PIPELINE_RUN_STAGE_CALLS_H
#define FWR_PIPELINE_RUN_STAGE_CALLS_H

#include "pipeline/stage.h"

/* For a decoder's `run`: whether frame `index` may yet be requested, as far as is known now. */
bool fwr_step_wanted(const fwr_step *step, int64_t index);

#endif
