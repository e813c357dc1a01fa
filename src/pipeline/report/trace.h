/* The trace of a pipeline's steps. */
#ifndef FWR_PIPELINE_REPORT_TRACE_H
#define FWR_PIPELINE_REPORT_TRACE_H

#include "base/bytes.h"

#include <frameweir/pipeline.h>

/* Whether it has started with `trace` in its params. */
bool fwr_trace_available(const fwr_pipeline *pipeline);

/* Appends the newest spans of an available trace. Holds the lock only while it copies them. */
fwr_status fwr_trace_print(fwr_pipeline *pipeline, fwr_bytes *text);

#endif
