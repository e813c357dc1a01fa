/* Frame sync: output frame N of a secondary input is its frame nearest in time to frame N of the
 * reference input. An input that follows no other is a reference, even with no secondaries.
 *
 * Jobs know frames only by number, so the reference's time for a number must be known before that
 * frame is decoded. It comes from the reference's packet timestamps, or else from its frame rate.
 * Once the decoders are added the mapping is constant, and any thread may query it. */
#ifndef FWR_MEDIA_INPUT_FRAME_SYNC_H
#define FWR_MEDIA_INPUT_FRAME_SYNC_H

#include "media/input/input_log.h"
#include "media/input/timing.h"

/* Seconds. Timestamps are rounded, in Matroska to milliseconds, which must not decide a tie. */
#define FWR_TIMESTAMP_ROUNDING 0.0011

/* One input's membership of a group. Starts zeroed but for `timing` and `log`. */
typedef struct fwr_frame_sync {
    fwr_input_timing *timing;
    const fwr_input_log *log;
    struct fwr_frame_sync *reference;          /* NULL for the reference itself */
    struct fwr_frame_sync *secondaries, *next; /* the reference's list, and its link */
    bool lasts; /* a still that serves every number, for as long as other sources have frames */

    /* Of a reference with no index whose packets have timestamps; not for seeking. */
    fwr_index *timestamps;

    atomic_llong frames_read; /* one more than the highest number that was output or dropped */
    atomic_bool reached_end;  /* a number was past its end */
} fwr_frame_sync;

static inline const fwr_frame_sync *fwr_frame_sync_reference(const fwr_frame_sync *sync) {
    return sync->reference ? sync->reference : sync;
}

/* These set up a secondary whose `reference` is set, in this order. A live stream needs only the
 * last. The first gives the range to index, the second narrows it to what the reference covers, and
 * the third, after the first frame is decoded, adopts the reference's zero and joins its list. */
void fwr_frame_sync_set_scan_range(fwr_frame_sync *secondary);
fwr_status fwr_frame_sync_set_range(fwr_frame_sync *secondary);
void fwr_frame_sync_join(fwr_frame_sync *secondary, bool live_stream);

/* Fails if a secondary is over before the reference's first frame. Setting the range checks it. */
fwr_status fwr_frame_sync_check_overlap(const fwr_frame_sync *secondary);

/* The time of the first frame in the range, on the sync clock. */
double fwr_frame_sync_start(const fwr_frame_sync *sync);

/* The output timestamp and the duration of a frame number, in the reference's time base. */
int64_t fwr_frame_sync_pts(const fwr_frame_sync *sync, int64_t number);
int64_t fwr_frame_sync_duration(const fwr_frame_sync *sync, int64_t number);

/* With an index: the frame of the index for a number, or -1 past the end. Never decreases. */
int fwr_frame_sync_frame(const fwr_frame_sync *sync, int64_t number);

/* With an index: the first number whose frame is `frame`, a later one or past the end. */
int64_t fwr_frame_sync_number(const fwr_frame_sync *secondary, int frame);

/* Without an index: the frame for a number is the first with at least this input timestamp. */
int64_t fwr_frame_sync_min_pts(const fwr_frame_sync *secondary, int64_t number);

/* Raises `frames_read` to `count`. Any thread. */
void fwr_frame_sync_count_read(fwr_frame_sync *sync, int64_t count);

/* After the last step: logs which input ended the output, if another had more frames. */
void fwr_frame_sync_log_shortest(const fwr_frame_sync *reference);

#endif
