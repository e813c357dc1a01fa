/* Converts the completion times of fences to the host's clock. One thread uses it at a time. */
#ifndef FWR_PIPELINE_RUN_DEVICE_CLOCK_H
#define FWR_PIPELINE_RUN_DEVICE_CLOCK_H

#include "device/device.h"

typedef struct fwr_device_clock {
    fwr_device *device;
    fwr_stream *stream;
    fwr_fence *epoch, *next_epoch;
    int64_t epoch_time;
    bool renewing;
} fwr_device_clock;

/* Stopping accepts a zeroed clock, and one that failed to start. */
fwr_status fwr_device_clock_start(fwr_device_clock *clock, fwr_device *device);
void fwr_device_clock_stop(fwr_device_clock *clock);

/* `fence` is timed and complete. */
fwr_status fwr_device_clock_read(fwr_device_clock *clock, fwr_fence *fence, int64_t *time);

#endif
