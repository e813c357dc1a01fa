/* What a still says of its picture: the sphere as GPano XMP, and the time and place as EXIF. */
#ifndef FWR_MEDIA_METADATA_EXIF_XMP_WRITE_H
#define FWR_MEDIA_METADATA_EXIF_XMP_WRITE_H

#include "frame/video.h"

#include <libavcodec/avcodec.h>

typedef struct fwr_still_metadata {
    size_t at; /* where in the encoder's packet they go */
    size_t size;
    uint8_t bytes[2048];
} fwr_still_metadata;

/* Makes the JPEG segments or PNG chunks for a packet, whose time stamp moves the capture time on.
 * Other codecs get none. */
void fwr_still_metadata_make(enum AVCodecID codec, const fwr_video *video, const AVPacket *packet,
                             fwr_still_metadata *metadata);

#endif
