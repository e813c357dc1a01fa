/* Puts the files of a recording, and the frame times of a time-lapse, on one clock. */
#ifndef FWR_API_TELEMETRY_FRAME_TIMES_H
#define FWR_API_TELEMETRY_FRAME_TIMES_H

#include "camera/telemetry.h"
#include "motion/frame_clock.h"

/* Call it for each file in turn. Its first frame is `shown` seconds after the recording's. Returns
 * when that frame was taken. */
double fwr_frame_clock_add_file(fwr_frame_clock *clock, const fwr_telemetry *t, double shown);

#endif
