/* Converts a fragmented MP4 into a regular one, in place.
 *
 * An MP4 is written as short fragments, so that it plays however the process ends. Many players
 * seek badly in those, and some editors reject them. So at the end a regular moov box is appended
 * that points at the samples where they are, and one small write turns all before it into a single
 * mdat box. The file is playable at every step. */
#ifndef FWR_MEDIA_OUTPUT_MP4_FINALIZE_H
#define FWR_MEDIA_OUTPUT_MP4_FINALIZE_H

#include "base/os/outfile.h"
#include "frame/video.h"

#include <libavformat/avformat.h>

/* What the fragments do not store exactly, in the track's time base. */
typedef struct fwr_track_timing {
    int64_t first_dts;
    int64_t last_duration; /* of the last packet in display order */
} fwr_track_timing;

/* `index` has the streams and metadata that the file was written with, but no header yet and no
 * AVIOContext. `timings` has an entry for each stream. A failure leaves the file unchanged. */
fwr_status fwr_mp4_finalize(fwr_outfile *file, AVFormatContext *index,
                            const fwr_track_timing *timings, const fwr_video *video);

#endif
