/* Turns a fragmented MP4 into an ordinary one, in place.
 *
 * While it is written, an MP4 is a run of short fragments, so that it plays however the process
 * ends. Many players seek badly in those, and some editors refuse them. So at the end an ordinary
 * index is appended that points at the samples where they lie, and one small write turns all before
 * it into a single data box. The file plays at every moment in between. */
#ifndef FWR_MEDIA_OUTPUT_MP4_FINALIZE_H
#define FWR_MEDIA_OUTPUT_MP4_FINALIZE_H

#include "base/os/outfile.h"
#include "frame/video.h"

#include <libavformat/avformat.h>

/* What the fragments do not tell exactly, in the track's time base. */
typedef struct fwr_track_timing {
    int64_t first_dts;
    int64_t last_duration; /* of the packet that is shown last */
} fwr_track_timing;

/* `index` has the streams and tags that the file was written with, no header yet and no stream of
 * bytes; `timings` has an entry for each stream. After a failure the file is as it was. */
fwr_status fwr_mp4_finalize(fwr_outfile *file, AVFormatContext *index,
                            const fwr_track_timing *timings, const fwr_video *video);

#endif
