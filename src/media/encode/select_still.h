/* Offers the library's own encoders of stills before FFmpeg's. */
#ifndef FWR_MEDIA_ENCODE_SELECT_STILL_H
#define FWR_MEDIA_ENCODE_SELECT_STILL_H

#include "media/encode/video_encoder.h"
#include "media/ffmpeg/container.h"

/* As fwr_video_encoder_select(), but sets `*result` to NULL where the job is for another encoder.
 */
fwr_status fwr_still_encoder_select(const fwr_video_encoder_params *params, const char *name,
                                    const char *url, const fwr_container *container,
                                    fwr_video_encoder **result);

#endif
