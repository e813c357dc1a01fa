/* Interpolates between the timestamps of batches, since a sensor's nominal rate is off by up to 1%.
 */
#include "camera/batch.h"

/* A batch that would be stretched by more than this is followed by lost ones. */
#define MAX_STRETCH 1.5

static void spread(fwr_batch *batch, fwr_telemetry *t, fwr_series_kind kind, double period) {
    for (size_t i = batch->first; i < t->series[kind].count; i++)
        *fwr_telemetry_row(t, kind, i) = batch->start + (double)(i - batch->first) * period;
    batch->first = t->series[kind].count;
}

void fwr_batch_end(fwr_batch *batch, fwr_telemetry *t, fwr_series_kind kind) {
    const double count = (double)(t->series[kind].count - batch->first);

    if (count > 0)
        spread(batch, t, kind, batch->period > 0 ? batch->period : batch->duration / count);
}

void fwr_batch_begin(fwr_batch *batch, fwr_telemetry *t, fwr_series_kind kind, double start,
                     double duration) {
    const double count = (double)(t->series[kind].count - batch->first);
    const double span = start - batch->start;
    const double expected =
        batch->period * count > batch->duration ? batch->period * count : batch->duration;

    if (count > 0 && span > 0 && span <= MAX_STRETCH * expected)
        batch->period = span / count;
    fwr_batch_end(batch, t, kind);
    batch->start = start;
    batch->duration = duration;
}
