/* Converts a fragmented MP4 into a regular one, in place.
 *
 * An MP4 is written as short fragments, so that it plays however the process ends. Many players
 * seek badly in those, and some editors reject them. So at the end a regular moov box is appended
 * that points at the samples where they are, and one small write turns all before it into a single
 * mdat box. The file is playable at every step.
 *
 * Subtitles are added at that point too, as FFmpeg's fragments do not time sparse tracks reliably.
 * So is the GPS track.
 */
#ifndef FWR_MEDIA_OUTPUT_MP4_FINALIZE_H
#define FWR_MEDIA_OUTPUT_MP4_FINALIZE_H

#include "base/os/outfile.h"
#include "media/output/mux_streams.h"

/* What the fragments do not store exactly, in the track's time base. */
typedef struct fwr_track_timing {
    int64_t first_dts;
    int64_t last_duration; /* of the last packet in display order */
} fwr_track_timing;

typedef struct fwr_mp4_contents {
    const fwr_mux_streams *streams;  /* the fragments have those before the first subtitle track */
    const fwr_track_timing *timings; /* for each of those */
    AVPacket *const *subtitles;      /* in their tracks' own time bases */
    size_t subtitle_count;
    int64_t origin; /* the time that is zero in the file, in microseconds on the video's timeline */
} fwr_mp4_contents;

/* A failure leaves the file unchanged. */
fwr_status fwr_mp4_finalize(fwr_outfile *file, const fwr_mp4_contents *contents);

#endif
