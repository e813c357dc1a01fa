/* Passes over the GOPs of an input without an index that lie before a time, without decoding them.
 *
 * A keyframe's own PTS may be unknown, but is never later than the next keyframe's DTS. So decoding
 * resumes at the last keyframe but one before the time, which also serves an open GOP. The packets
 * since that keyframe are queued, so a pipe need not go back. */
#ifndef FWR_MEDIA_DECODE_GOP_GOP_SKIP_H
#define FWR_MEDIA_DECODE_GOP_GOP_SKIP_H

#include "base/error.h"
#include "media/input/video_stream.h"

#include <libavutil/fifo.h>

/* Starts zeroed. */
typedef struct fwr_gop_skip {
    AVFifo *packets;
    size_t bytes;
    size_t before_keyframe; /* how many of the packets precede the last keyframe */
    int keyframes;          /* seen so far */
} fwr_gop_skip;

bool fwr_gop_skip_supports(const fwr_video_stream *video);

/* Queues a copy of the next video packet. FWR_END once no more can be skipped on the way to `pts`.
 */
fwr_status fwr_gop_skip_push(fwr_gop_skip *skip, const fwr_video_stream *video,
                             const AVPacket *packet, int64_t pts);

/* Whether the queue starts at a keyframe from which decoding reaches that PTS. If not, it holds
 * every packet that was pushed. */
static inline bool fwr_gop_skip_found(const fwr_gop_skip *skip) {
    return skip->keyframes >= 2;
}

/* Replaces `packet` with the oldest in the queue; false if that is empty. */
bool fwr_gop_skip_pop(fwr_gop_skip *skip, AVPacket *packet);

/* Frees the queue, and zeroes `skip`. */
void fwr_gop_skip_reset(fwr_gop_skip *skip);

#endif
