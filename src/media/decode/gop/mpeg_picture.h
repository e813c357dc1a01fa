/* What the headers in a packet of MPEG-1, MPEG-2 or MPEG-4 part 2 video say. */
#ifndef FWR_MEDIA_DECODE_GOP_MPEG_PICTURE_H
#define FWR_MEDIA_DECODE_GOP_MPEG_PICTURE_H

#include <libavcodec/avcodec.h>

#include <stdbool.h>

typedef struct fwr_mpeg_picture {
    enum AVPictureType type; /* I, B, or P for any other; NONE if the packet has no picture */
    bool has_sequence_header;
    bool gives_one_frame; /* for certain: MPEG-4 may pack two into a packet, or leave one uncoded */
} fwr_mpeg_picture;

bool fwr_is_mpeg_video(enum AVCodecID codec);

fwr_mpeg_picture fwr_mpeg_picture_of(enum AVCodecID codec, const AVPacket *packet);

#endif
