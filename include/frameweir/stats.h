/* What a pipeline has done, where its time went, and what it waits for. */
#ifndef FRAMEWEIR_STATS_H
#define FRAMEWEIR_STATS_H

#include <frameweir/pipeline.h>

/* Every admitted frame ends exactly once at each sink, so once the pipeline has ended
 * admitted = delivered + cancelled + dropped + failed. */
typedef struct fwr_counts {
    size_t struct_size;
    int64_t admitted, delivered, cancelled, dropped, failed;
} fwr_counts;

#define fwr_counts(...) FWR_PARAMS(fwr_counts, __VA_ARGS__)

/* Fills `counts`, whose `struct_size` the caller has set, for one sink; with a NULL `sink`, for the
 * first that was added. Any thread; does not block. */
FWR_API fwr_status fwr_pipeline_counts(fwr_pipeline *pipeline, const fwr_port *sink,
                                       fwr_counts *counts);

/* The statistics as JSON: counts, each lane's utilisation, latency percentiles and the bottleneck.
 * The caller frees the text with fwr_free(); NULL on failure. Any thread; does not block. */
FWR_API char *fwr_pipeline_stats(fwr_pipeline *pipeline);

/* A line for each stage that says what it runs or waits for. The caller frees the text with
 * fwr_free(); NULL on failure. Any thread; does not block. */
FWR_API char *fwr_pipeline_explain(fwr_pipeline *pipeline);

/* Writes the newest 262,144 steps in the Trace Event format, which Perfetto opens, replacing
 * `path` as fwr_file_write() does, unless it is an input. Needs `.trace` in the pipeline's params.
 * Any thread; blocks on the file. */
FWR_API fwr_status fwr_pipeline_write_trace(fwr_pipeline *pipeline, const char *path);

/* The same trace as text, which the caller frees with fwr_free(); NULL on failure.
 * Any thread; does not block. */
FWR_API char *fwr_pipeline_trace(fwr_pipeline *pipeline);

/* Frees text that the library returned. NULL is ignored. Any thread; does not block. */
FWR_API void fwr_free(void *text);

#endif
