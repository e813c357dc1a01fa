/* The metadata of a still: the projection as GPano XMP, and the time and GPS location as EXIF. */
#ifndef FWR_MEDIA_METADATA_EXIF_XMP_WRITE_H
#define FWR_MEDIA_METADATA_EXIF_XMP_WRITE_H

#include "frame/video.h"

#include <libavcodec/avcodec.h>

typedef struct fwr_still_metadata {
    size_t at; /* the offset in the encoder's packet at which to insert `bytes` */
    size_t size;
    uint8_t bytes[2048];
} fwr_still_metadata;

/* Builds the JPEG segments or PNG chunks for a packet, whose timestamp is added to the capture
 * time. Other codecs get none. */
void fwr_still_metadata_make(enum AVCodecID codec, const fwr_video *video, const AVPacket *packet,
                             fwr_still_metadata *metadata);

#endif
