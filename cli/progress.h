/* Runs a pipeline interactively: shows progress, handles Ctrl-C and reports the result. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include "output.h"

/* Starts the pipeline, which has the outputs of `e`, and returns once it has ended. `*started`
 * tells a failure while running from one at the start. */
exit_status progress_run(fwr_pipeline *pipeline, const output_settings *e, bool *started);

/* Seconds on the monotonic clock. */
double progress_now(void);

#endif
