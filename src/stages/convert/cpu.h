/* The CPU kernel of the conversion stage. */
#ifndef FWR_STAGES_CONVERT_CPU_H
#define FWR_STAGES_CONVERT_CPU_H

#include "device/device.h"
#include "stages/convert/plan.h"

/* Computes one frame on the device's thread pool, and returns when it is done. */
void fwr_convert_on_cpu(const fwr_device *device, fwr_convert_args *args);

#endif
