/* The CPU kernel of a tensor. */
#ifndef FWR_STAGES_TENSOR_CPU_H
#define FWR_STAGES_TENSOR_CPU_H

#include "device/device.h"
#include "stages/tensor/plan.h"

/* Computes one frame on the device's thread pool, and returns when it is done. */
void fwr_tensor_on_cpu(const fwr_device *device, fwr_tensor_plan *plan);

#endif
