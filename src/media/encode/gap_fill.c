/* Compares each frame's timestamp with the time that the frames before it take at the frame rate.
 */
#include "media/encode/gap_fill.h"

#include <math.h>
#include <string.h>

/* Frames. One that is late by less than this has jitter, and follows no gap. */
#define MIN_GAP 0.75

/* Seconds. A wrong timestamp must not fill the disk. */
#define MAX_GAP 3600

bool fwr_gap_fill_needed(const fwr_container *container) {
    const AVOutputFormat *format = container->format;

    return !container->still && !(format->flags & AVFMT_NOFILE) &&
           (format->flags & AVFMT_NOTIMESTAMPS || !strcmp(format->name, "yuv4mpegpipe"));
}

fwr_status fwr_gap_fill_count(fwr_gap_fill *fill, const fwr_video *video, const char *name,
                              int64_t job, int64_t pts, int64_t *repeats) {
    if (!fill->frames || job != fill->next_job)
        *fill = (fwr_gap_fill){.first_pts = pts};

    const double rate = (double)video->frame_rate.num / video->frame_rate.den;
    const double seconds =
        (double)av_sat_sub64(pts, fill->first_pts) * video->time_base.num / video->time_base.den;
    const double late = seconds * rate - (double)fill->frames;

    if (late > MAX_GAP * rate)
        return fwr_fail(FWR_ERR_OUTPUT,
                        "%s has no timestamps, and a gap of %.0f s is too long to fill with "
                        "repeated frames; write .mkv or .mp4",
                        name, late / rate);
    *repeats = (int64_t)fmax(floor(late + 1 - MIN_GAP), 0);
    fill->frames += *repeats + 1;
    fill->next_job = job + 1;
    return FWR_OK;
}
