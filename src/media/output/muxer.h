/* Puts an encoder's packets into a video file or stream, with the recording's sound and tags.
 * Call everything between fwr_av_enter() and fwr_av_leave(). */
#ifndef FWR_MEDIA_OUTPUT_MUXER_H
#define FWR_MEDIA_OUTPUT_MUXER_H

#include "base/os/outfile.h"
#include "media/output/mux_streams.h"
#include "media/output/network.h"

typedef struct fwr_muxer fwr_muxer;

/* For a file that is only a stretch of a job. It starts at zero, and has that stretch's sound. */
typedef struct fwr_mux_segment {
    const char *comment;
    /* The stamp of its first frame, set before that is written, and of the frame after its last,
     * set before the file is finished. INT64_MIN and INT64_MAX at the ends of the job. */
    int64_t from, until;
    /* Sees each packet that is written, with its track's number and its stamps in the job. */
    fwr_status (*on_packet)(struct fwr_mux_segment *self, const AVPacket *packet,
                            AVRational time_base);
} fwr_mux_segment;

/* All that it points to outlives the muxer, but for the struct at `audio`. */
typedef struct fwr_muxer_params {
    fwr_mux_streams streams;
    const fwr_audio_source *audio; /* may be NULL */
    fwr_outfile *file;             /* open by the first packet, and untouched until then */
    fwr_network_output *network;   /* if not NULL, takes the place of `file` */
    fwr_mux_segment *segment;      /* may be NULL */
} fwr_muxer_params;

/* Fails now if the container would refuse the video. */
fwr_status fwr_muxer_create(const fwr_muxer_params *params, fwr_muxer **muxer);

/* If not, it never reads the feed. */
bool fwr_muxer_has_audio(const fwr_muxer *muxer);

/* Takes the packet's content. Its stamps are in the video's time base. */
fwr_status fwr_muxer_write(fwr_muxer *muxer, AVPacket *packet);

/* Completes the file, as far as it got. */
fwr_status fwr_muxer_finish(fwr_muxer *muxer);

/* Lets go of a stream that broke. The next packet that is written begins a new one. */
void fwr_muxer_reset(fwr_muxer *muxer);

/* After a reset: passes over a packet and its sound. */
fwr_status fwr_muxer_skip(fwr_muxer *muxer, const AVPacket *packet);

void fwr_muxer_destroy(fwr_muxer *muxer); /* NULL is ignored */

#endif
