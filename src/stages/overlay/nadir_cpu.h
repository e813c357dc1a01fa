/* Makes and paints a nadir patch on the CPU. */
#ifndef FWR_STAGES_OVERLAY_NADIR_CPU_H
#define FWR_STAGES_OVERLAY_NADIR_CPU_H

#include "stages/overlay/nadir.h"

/* Once the frame is copied. */
void fwr_nadir_run_on_cpu(fwr_device *device, fwr_nadir_args *args);

#endif
