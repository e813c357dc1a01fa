/* Muxes an encoder's packets into a file or stream, with the input's audio and metadata. Call
 * everything between fwr_av_enter() and fwr_av_leave(). */
#ifndef FWR_MEDIA_OUTPUT_MUXER_H
#define FWR_MEDIA_OUTPUT_MUXER_H

#include "base/os/outfile.h"
#include "media/output/mux_streams.h"
#include "media/output/network.h"

typedef struct fwr_muxer fwr_muxer;

/* For a file that holds one segment of a job. It starts at zero, and has that segment's audio. */
typedef struct fwr_mux_segment {
    const char *comment;
    /* The timestamp of its first frame, set before that is written, and of the frame after its
     * last, set before the file is finished. INT64_MIN and INT64_MAX at the ends of the job. */
    int64_t from, until;
    /* Called for each packet that is written, with its stream index and the job's timestamps. */
    fwr_status (*on_packet)(struct fwr_mux_segment *self, const AVPacket *packet,
                            AVRational time_base);
} fwr_mux_segment;

/* All that it points to outlives the muxer, except the list at `audio`. */
typedef struct fwr_muxer_params {
    fwr_mux_streams streams; /* but for its `views` */
    fwr_view_history *views;
    const fwr_audio_source *audio; /* may be NULL */
    fwr_outfile *file;             /* open by the first packet, and untouched until then */
    fwr_network_output *network;   /* if not NULL, replaces `file` */
    fwr_mux_segment *segment;      /* may be NULL */
} fwr_muxer_params;

/* Fails at once if the container rejects the video. */
fwr_status fwr_muxer_create(const fwr_muxer_params *params, fwr_muxer **muxer);

/* If false, it never reads the source that has this context. */
bool fwr_muxer_reads(const fwr_muxer *muxer, const void *context);

const fwr_mux_streams *fwr_muxer_streams(const fwr_muxer *muxer);

/* Takes ownership of the packet's data. Its timestamps are in the video's time base. */
fwr_status fwr_muxer_write(fwr_muxer *muxer, AVPacket *packet);

/* Writes the remaining audio and the trailer, and finalizes an MP4. */
fwr_status fwr_muxer_finish(fwr_muxer *muxer);

/* Abandons a broken stream. The next packet that is written starts a new one. */
void fwr_muxer_reset(fwr_muxer *muxer);

/* After a reset: discards the audio up to a packet that is not written. */
fwr_status fwr_muxer_skip(fwr_muxer *muxer, const AVPacket *packet);

void fwr_muxer_destroy(fwr_muxer *muxer); /* NULL is ignored */

#endif
