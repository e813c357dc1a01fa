/* A pipeline's statistics. Both functions take the lock. */
#ifndef FWR_PIPELINE_REPORT_STATS_H
#define FWR_PIPELINE_REPORT_STATS_H

#include <frameweir/stats.h>

/* The frame counts at a sink; with a NULL `sink`, at the first. */
fwr_counts fwr_stats_counts(fwr_pipeline *pipeline, const fwr_port *sink);

/* For a pipeline that has started. The caller frees the text; NULL if memory ran out. */
char *fwr_stats_json(fwr_pipeline *pipeline);

#endif
