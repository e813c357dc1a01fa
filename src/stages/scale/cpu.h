/* The CPU kernel of the scale stage. */
#ifndef FWR_STAGES_SCALE_CPU_H
#define FWR_STAGES_SCALE_CPU_H

#include "device/device.h"
#include "stages/scale/plan.h"

/* Computes one frame on the device's thread pool, and returns when it is done. */
void fwr_scale_on_cpu(const fwr_device *device, fwr_sample_type type, const fwr_scale_args *args);

#endif
