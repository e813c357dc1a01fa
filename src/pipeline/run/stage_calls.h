/* The calls that a stage may make on the pipeline that runs it. */
#ifndef FWR_PIPELINE_RUN_STAGE_CALLS_H
#define FWR_PIPELINE_RUN_STAGE_CALLS_H

#include "pipeline/stage.h"

/* For a decoder's `run`: whether frame `index` may yet be requested, as far as is known now. */
bool fwr_step_wanted(const fwr_step *step, int64_t index);

/* Whether the step's frame was requested by the caller, who then also chose the frames' order. */
bool fwr_step_is_requested(const fwr_step *step);

/* The rest need the executor's lock. */

/* Has the scheduler ask the stage's gate again whether it is open. At any time. */
void fwr_stage_update_gate(fwr_stage *stage);

/* Fails a running pipeline with fwr_last_error(), prefixed with the stage's name. At any time. */
void fwr_stage_fail(fwr_stage *stage, fwr_status status);

/* For `finish`: the message of the pipeline's error, or "". */
const char *fwr_stage_pipeline_error(const fwr_stage *stage);

/* Whether this thread is running any stage of the same pipeline. */
bool fwr_this_thread_in_pipeline_of(const fwr_stage *stage);

#endif
