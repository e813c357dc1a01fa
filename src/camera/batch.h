/* Times for samples that come in batches, of which only the first has a timestamp. */
#ifndef FWR_CAMERA_BATCH_H
#define FWR_CAMERA_BATCH_H

#include "camera/telemetry.h"

/* The open batch of one series. Starts zeroed. */
typedef struct fwr_batch {
    size_t first;           /* its first row */
    double start, duration; /* seconds; the duration is that of its packet */
    double period;          /* between the samples of the batch before; 0 if there was none */
} fwr_batch;

/* Spreads the rows of the open batch evenly up to `start`, and opens the next there. */
void fwr_batch_begin(fwr_batch *batch, fwr_telemetry *t, fwr_series_kind kind, double start,
                     double duration);

/* Gives the last batch the period of the one before it, or else spreads it over its packet. */
void fwr_batch_end(fwr_batch *batch, fwr_telemetry *t, fwr_series_kind kind);

#endif
