/* Detects that the device is lost, as after a kernel crash. */
#ifndef FWR_PIPELINE_RUN_DEVICE_LOSS_H
#define FWR_PIPELINE_RUN_DEVICE_LOSS_H

#include "pipeline/run/executor.h"

/* Call without the lock, after a failure that may be the device's. If the device is lost, this
 * fails all its pipelines, and sets fwr_last_error() to the cause. */
void fwr_executor_check_device(fwr_executor *executor);

#endif
