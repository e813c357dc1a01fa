/* Utilisation meters, latency histograms and trace spans. All are updated under the lock. */
#ifndef FWR_PIPELINE_RUN_METER_H
#define FWR_PIPELINE_RUN_METER_H

#include <frameweir/status.h>

/* Accumulates busy time. Utilisation is 1 while `capacity` tasks are active. */
typedef struct fwr_meter {
    int capacity, active;
    int64_t since, busy;
    int64_t steps;
} fwr_meter;

void fwr_meter_set(fwr_meter *meter, int64_t now, int active);

/* Its utilisation, 0 to 1, over the `elapsed` nanoseconds before `now`. */
double fwr_meter_utilisation(const fwr_meter *meter, int64_t now, int64_t elapsed);

/* Durations, in 16 buckets to an octave. */
typedef struct fwr_histogram {
    int64_t count, longest;
    int64_t buckets[64 * 16];
} fwr_histogram;

void fwr_histogram_add(fwr_histogram *histogram, int64_t nanoseconds);

/* To within 4%; 0 if it is empty. `share` is from 0 to 1. */
int64_t fwr_histogram_percentile(const fwr_histogram *histogram, double share);

#define FWR_TRACE_SPANS (1 << 18)

typedef struct fwr_span {
    int64_t begin, end;
    int64_t job; /* -1 for a stage's finish */
    int node, channel;
} fwr_span;

#endif
