/* The CPU kernel of the crop and rotate stage. */
#ifndef FWR_STAGES_CROP_ROTATE_CPU_H
#define FWR_STAGES_CROP_ROTATE_CPU_H

#include "device/device.h"
#include "stages/crop_rotate/plan.h"

/* Computes one frame on the device's thread pool, and returns when it is done. */
void fwr_crop_rotate_on_cpu(const fwr_device *device, fwr_crop_rotate_args *args);

#endif
