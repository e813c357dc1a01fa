/* Puts an encoder's packets into a video file, with the recording's sound and tags.
 * Call everything between fwr_av_enter() and fwr_av_leave(). */
#ifndef FWR_MEDIA_MUXER_H
#define FWR_MEDIA_MUXER_H

#include "base/log.h"
#include "base/outfile.h"
#include "media/container.h"

#include <libavcodec/avcodec.h>

typedef struct fwr_muxer fwr_muxer;

/* All that it points to outlives the muxer. */
typedef struct fwr_muxer_params {
    const char *name; /* for messages */
    const fwr_container *container;
    const fwr_video *video;
    fwr_outfile *file; /* open by the first packet, and untouched until then */
    const fwr_log *log;
} fwr_muxer_params;

/* Fails now, by writing the header to nowhere, if the container would refuse the video. */
fwr_status fwr_muxer_create(const fwr_muxer_params *params, const AVCodecContext *codec,
                            fwr_muxer **muxer);

/* Takes the packet's content. Its stamps are in the video's time base. */
fwr_status fwr_muxer_write(fwr_muxer *muxer, AVPacket *packet);

/* Completes the file, as far as it got. */
fwr_status fwr_muxer_finish(fwr_muxer *muxer);

void fwr_muxer_destroy(fwr_muxer *muxer); /* NULL is ignored */

#endif
