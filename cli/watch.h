/* Watches a running pipeline for the user: progress, Ctrl-C, and how it ended. */
#ifndef CLI_WATCH_H
#define CLI_WATCH_H

#include "report.h"

/* From now on, Ctrl-C and requests to terminate wait for watch_pipeline(). */
void watch_signals(void);

/* Returns once the pipeline, whose `sink` writes `output`, has ended. */
exit_status watch_pipeline(fwr_pipeline *pipeline, const fwr_port *sink, const char *output);

#endif
