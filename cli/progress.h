/* Runs a pipeline in front of the user: progress, Ctrl-C, and how it ended. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include "output.h"

/* Starts the pipeline, which has the outputs of `e`, and returns once it has ended. `*started`
 * tells a failure on the way from one at the start. */
exit_status progress_run(fwr_pipeline *pipeline, const encoding *e, bool *started);

/* Seconds on a steady clock. */
double progress_now(void);

#endif
