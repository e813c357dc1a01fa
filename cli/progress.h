/* Runs a pipeline interactively: shows progress, handles Ctrl-C and reports the result. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include "output.h"

/* Signals within one tick count as one, since `timeout` and similar programs send each twice. */
#define PROGRESS_TICK FWR_MS(100)

/* For closing the files after the second signal. */
#define PROGRESS_ABORT_TIMEOUT FWR_SECONDS(1)

/* Starts the pipeline, which has the outputs of `e`, and returns once it has ended. `*started`
 * tells a failure while running from one at the start. */
exit_status progress_run(fwr_pipeline *pipeline, const output_settings *e, bool *started);

/* Seconds on the monotonic clock. */
double progress_now(void);

#endif
