/* The CPU kernel of the lookup table stage. */
#ifndef FWR_STAGES_LUT_CPU_H
#define FWR_STAGES_LUT_CPU_H

#include "device/device.h"
#include "stages/lut/apply.h"

/* Computes one frame on the device's thread pool, and returns when it is done. */
void fwr_lut_on_cpu(const fwr_device *device, fwr_lut_args *args);

#endif
