/* The ADTS header, which each AAC packet of an MPEG-TS has in place of extradata. */
#ifndef FWR_MEDIA_FFMPEG_ADTS_H
#define FWR_MEDIA_FFMPEG_ADTS_H

#include <libavcodec/packet.h>

#include <stdbool.h>

enum {
    FWR_ADTS_SIZE = 7
};

typedef struct fwr_adts {
    int sample_rate; /* without SBR, which doubles it */
    int channels;    /* 0 if the packet itself describes them */
    int samples;
} fwr_adts;

/* False if the packet has no such header. */
bool fwr_adts_parse(const AVPacket *packet, fwr_adts *header);

/* Puts a header before a raw packet of AAC-LC; false if memory ran out. */
bool fwr_adts_prepend(AVPacket *packet, const fwr_adts *header);

#endif
