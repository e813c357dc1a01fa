/* The tracker on the CPU device. */
#ifndef FWR_STAGES_TRACK_CPU_H
#define FWR_STAGES_TRACK_CPU_H

#include "device/device.h"
#include "stages/track/plan.h"

/* Builds the pyramids of so many pictures, finds the patches, and keeps the pyramids. */
void fwr_track_cpu(fwr_device *device, fwr_track_args *args, int pictures);

#endif
