/* When a frame was taken, which in a time-lapse or in slow motion is not when it is shown. */
#ifndef FWR_MOTION_FRAME_CLOCK_H
#define FWR_MOTION_FRAME_CLOCK_H

#include "base/arith.h"
#include "base/bytes.h"

#include <math.h>

/* Times are seconds after the recording's first frame. It starts zeroed. */
typedef struct fwr_frame_clock {
    double zero; /* when the frame with timestamp 0 is shown */
    double frame_rate;
    fwr_bytes times; /* a double for each frame; empty if frames are taken as they are shown */
} fwr_frame_clock;

static inline double fwr_frame_time(const fwr_frame_clock *clock, double shown) {
    const size_t count = clock->times.size / sizeof(double);
    const double frame = round(shown * clock->frame_rate);

    if (!count)
        return shown;
    return ((const double *)clock->times.data)[frame > 0 ? (size_t)FWR_MIN(frame, count - 1.0) : 0];
}

/* The inverse. It interpolates between frames, and goes on at the pace of the first and the last.
 */
static inline double fwr_frame_shown(const fwr_frame_clock *clock, double taken) {
    const double *times = (const double *)clock->times.data;
    size_t before = 0, after = clock->times.size / sizeof(double);

    if (after-- < 2)
        return taken;
    while (after - before > 1) {
        const size_t middle = before + (after - before) / 2;

        *(times[middle] <= taken ? &before : &after) = middle;
    }
    return ((double)before + (taken - times[before]) / (times[after] - times[before])) /
           clock->frame_rate;
}

#endif
