/* Runs a pipeline in front of the user: progress, Ctrl-C, and how it ended. */
#ifndef CLI_WATCH_H
#define CLI_WATCH_H

#include "report.h"

/* Starts the pipeline, whose `sink` writes `output`, and returns once it has ended. `*started`
 * tells a failure on the way from one at the start. */
exit_status watch_pipeline(fwr_pipeline *pipeline, const fwr_port *sink, const char *output,
                           bool *started);

#endif
