/* The wait report: who waits for what, as text. The caller frees it; NULL if memory ran out. */
#ifndef FWR_PIPELINE_REPORT_WAIT_REPORT_H
#define FWR_PIPELINE_REPORT_WAIT_REPORT_H

#include <frameweir/pipeline.h>

/* Takes the lock. */
char *fwr_wait_report(fwr_pipeline *pipeline);

/* With the lock. Leaves fwr_last_error() unchanged. */
char *fwr_wait_report_locked(const fwr_pipeline *pipeline);

#endif
