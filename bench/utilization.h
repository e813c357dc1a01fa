/* Prints where a pipeline's time went, which explains a row. */
#ifndef BENCH_UTILIZATION_H
#define BENCH_UTILIZATION_H

#include "harness.h"

/* Between two results of fwr_pipeline_stats(); a NULL `before` stands for the start. */
void utilization_note(const char *before, const char *after);

/* From the start until now. */
void utilization_note_pipeline(fwr_pipeline *pipeline);

#endif
