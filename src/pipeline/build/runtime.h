/* Gives a device the executor that runs its pipelines and timelines. */
#ifndef FWR_PIPELINE_BUILD_RUNTIME_H
#define FWR_PIPELINE_BUILD_RUNTIME_H

#include "device/device.h"

/* Sets `device->executor`. The last fwr_device_release() destroys it, even after a failure. */
fwr_status fwr_runtime_create(fwr_device *device);

#endif
