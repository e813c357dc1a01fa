/* Starts, stops, aborts and waits for a pipeline. No function is called with the lock. */
#ifndef FWR_PIPELINE_RUN_LIFECYCLE_H
#define FWR_PIPELINE_RUN_LIFECYCLE_H

#include <frameweir/pipeline.h>

/* Hands a prepared pipeline to the scheduler, for up to `max_jobs` jobs at once. */
fwr_status fwr_lifecycle_start(fwr_pipeline *pipeline, int max_jobs);

bool fwr_lifecycle_started(const fwr_pipeline *pipeline);

/* Unless it has started, fails with its error or with FWR_ERR_USAGE. */
fwr_status fwr_lifecycle_check_started(fwr_pipeline *pipeline);

/* Ends its inputs and decoders. A stop before the start takes effect then. */
void fwr_lifecycle_stop(fwr_pipeline *pipeline);

/* Blocks until it has ended, and returns its status. With `finish`, ends its inputs first. */
fwr_status fwr_lifecycle_wait(fwr_pipeline *pipeline, int64_t deadline, bool finish);

void fwr_lifecycle_abort(fwr_pipeline *pipeline);

/* The message of its first error, or "". Valid as long as the pipeline. */
const char *fwr_lifecycle_error(fwr_pipeline *pipeline);

#endif
