/* Selects and opens a video encoder.
 * Call everything between fwr_av_enter() and fwr_av_leave(). */
#ifndef FWR_MEDIA_ENCODE_SELECT_H
#define FWR_MEDIA_ENCODE_SELECT_H

#include "media/encode/video_encoder.h"
#include "media/ffmpeg/container.h"

/* Opens the best encoder for `name`, or for the container's default codec if that is NULL, and logs
 * the choice. `url` is for messages. */
fwr_status fwr_video_encoder_select(const fwr_video_encoder_params *params, const char *name,
                                    const char *url, const fwr_container *container,
                                    fwr_video_encoder **result);

/* Opens the encoder of that name for a small picture, and closes it. The message is the reason. */
fwr_status fwr_video_encoder_probe(fwr_device *device, const char *name);

#endif
