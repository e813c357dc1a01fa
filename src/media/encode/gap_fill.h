/* Counts the frames that a format with no timestamps needs repeated, to keep a video's duration. */
#ifndef FWR_MEDIA_ENCODE_GAP_FILL_H
#define FWR_MEDIA_ENCODE_GAP_FILL_H

#include "base/error.h"
#include "media/ffmpeg/container.h"

/* Starts zeroed. */
typedef struct fwr_gap_fill {
    int64_t first_pts, frames; /* `frames` have been written since the one with that timestamp */
    int64_t next_job;
} fwr_gap_fill;

/* Whether the format plays its frames at a constant rate, whatever their timestamps were. */
bool fwr_gap_fill_needed(const fwr_container *container);

/* How often to repeat the last frame before the one of this job. Jobs that were dropped or never
 * requested leave no gap. `name` is the output's. */
fwr_status fwr_gap_fill_count(fwr_gap_fill *fill, const fwr_video *video, const char *name,
                              int64_t job, int64_t pts, int64_t *repeats);

#endif
