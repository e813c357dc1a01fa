/* The codecs to which an ambisonic track can be transcoded with every channel unmixed. */
#ifndef FWR_MEDIA_OUTPUT_AMBISONIC_CODEC_H
#define FWR_MEDIA_OUTPUT_AMBISONIC_CODEC_H

#include "media/ffmpeg/container.h"

enum {
    FWR_MAX_AMBISONIC_CODECS = 8
};

bool fwr_audio_codec_is_lossless(enum AVCodecID codec);

/* Lists those that the container may hold, the best first, and returns their count. With
 * `stay_lossless`, a lossless track's own codec and PCM come first. */
int fwr_ambisonic_codecs(const fwr_container *container, const AVCodecParameters *audio,
                         bool stay_lossless, enum AVCodecID codecs[FWR_MAX_AMBISONIC_CODECS]);

#endif
