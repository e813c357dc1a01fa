/* The thread that detects stalled pipelines, one for each device. */
#ifndef FWR_PIPELINE_REPORT_WATCHDOG_H
#define FWR_PIPELINE_REPORT_WATCHDOG_H

#include <frameweir/pipeline.h>

void *fwr_watchdog_main(void *worker);

/* Whether this thread is inside the pipeline's log callback, reporting a stall. */
bool fwr_this_thread_reports_on(const fwr_pipeline *pipeline);

#endif
