/* Appends the times of a file's frames to those of the files before it. */
#include "api/telemetry/frame_times.h"

/* The ratio between the intervals at which frames are taken and shown, past which a video is a
 * time-lapse or slow motion. Below it, a frame that the camera has dropped would put the two lists
 * out of step. */
#define OTHER_SPEED 1.5

double fwr_frame_clock_add_file(fwr_frame_clock *clock, const fwr_telemetry *t, double shown) {
    const size_t count = t->series[FWR_SERIES_FRAME_TIME].count;

    if (count < 2)
        return fwr_frame_time(clock, shown);

    const double *times = fwr_telemetry_row(t, FWR_SERIES_FRAME_TIME, 0);
    const double interval = (times[count - 1] - times[0]) / (double)(count - 1);
    if (!clock->times.size &&
        (shown > 0 || fabs(log(interval * clock->frame_rate)) < log(OTHER_SPEED)))
        return shown;

    const size_t first = (size_t)llround(shown * clock->frame_rate);
    const double start =
        first ? fwr_frame_time(clock, shown - 1 / clock->frame_rate) + interval : 0;
    clock->times.size = FWR_MIN(clock->times.size, first * sizeof(double));
    for (size_t i = 0; i < count; i++)
        fwr_bytes_add(&clock->times, &(double){start + times[i]}, sizeof(double));
    return start;
}
