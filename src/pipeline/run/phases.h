/* Software pipelining of a kernel chain whose steps depend on each other.
 *
 * A step's first launches are cut into phases. Each phase has a stream, so it runs in the order
 * of the steps, while the other phases work on other steps. The remaining launches go to the
 * step's own stream. */
#ifndef FWR_PIPELINE_RUN_PHASES_H
#define FWR_PIPELINE_RUN_PHASES_H

#include "device/device.h"

typedef struct fwr_launch_phases fwr_launch_phases;

typedef struct fwr_phases_plan {
    int count;
    const int *ends; /* the launch after each phase's last */
    int launch_count;
    int channels;
} fwr_phases_plan;

/* Prepare. The result must be destroyed even on failure. */
fwr_status fwr_phases_create(fwr_device *device, const fwr_phases_plan *plan,
                             fwr_launch_phases **phases);
void fwr_phases_destroy(fwr_launch_phases *phases);

/* Prepare. Once for each channel. */
fwr_status fwr_phases_build(fwr_launch_phases *phases, int channel, const fwr_launch *launches);

/* Even after a failure, `stream` comes after all that was queued. */
fwr_status fwr_phases_launch(const fwr_launch_phases *phases, int channel,
                             const fwr_launch *launches, fwr_stream *stream);

#endif
