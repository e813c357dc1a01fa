/* The devices of a batch, and how many recordings each takes at a time. */
#ifndef FWR_API_BATCH_DEVICES_H
#define FWR_API_BATCH_DEVICES_H

#include <frameweir/device.h>

#define FWR_MAX_BATCH_DEVICES 64

/* Opens up to `wanted` GPUs, or the one device that `params` name. `devices` has room for that
 * many. It fails only if none opens. */
fwr_status fwr_batch_open_devices(const fwr_device_params *params, int wanted, fwr_device **devices,
                                  int *count);

/* The default for each of `devices`. */
int fwr_batch_default_jobs(int devices, bool only_photographs);

/* Before a device's first pipeline: its pipelines are to share memory, kernels and JPEG codecs. The
 * batch has `photographs` in all, and `jobs` at a time on each of its `devices`. */
fwr_status fwr_batch_expect_photographs(fwr_device *device, int photographs, int jobs, int devices);

void fwr_batch_close_device(fwr_device *device);

#endif
