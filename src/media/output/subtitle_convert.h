/* Fits subtitle packets to a container, converting text to the codec that it takes. Call everything
 * between fwr_av_enter() and fwr_av_leave(). */
#ifndef FWR_MEDIA_OUTPUT_SUBTITLE_CONVERT_H
#define FWR_MEDIA_OUTPUT_SUBTITLE_CONVERT_H

#include "media/ffmpeg/container.h"

#include <libavcodec/avcodec.h>

#define FWR_SUBTITLE_TIME_BASE ((AVRational){1, 1000})

/* Starts zeroed. */
typedef struct fwr_subtitle_converter {
    AVCodecContext *decoder, *encoder; /* NULL if the packets are copied */
    AVRational time_base;              /* of the source */
    enum AVCodecID source_codec;
} fwr_subtitle_converter;

/* Fills `result`. FWR_ERR_UNSUPPORTED if the container cannot hold these subtitles. Close it even
 * after a failure. */
fwr_status fwr_subtitle_converter_open(fwr_subtitle_converter *self,
                                       const AVCodecParameters *source, AVRational time_base,
                                       const fwr_container *container, AVCodecParameters *result);
void fwr_subtitle_converter_close(fwr_subtitle_converter *self);

/* In place, and to FWR_SUBTITLE_TIME_BASE. A packet that is corrupt or shows nothing is emptied. */
fwr_status fwr_subtitle_convert(fwr_subtitle_converter *self, AVPacket *packet);

/* Whether it is one of the samples with which MP4 fills the time between two subtitles. */
static inline bool fwr_subtitle_is_gap(enum AVCodecID codec, const AVPacket *packet) {
    return codec == AV_CODEC_ID_MOV_TEXT &&
           (packet->size <= 2 || !(packet->data[0] | packet->data[1]));
}

#endif
