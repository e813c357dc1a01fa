/* Ranks the codecs for an ambisonic track by what they keep of it. */
#include "media/output/ambisonic_codec.h"

#include "base/arith.h"

#include <libavcodec/avcodec.h>
#include <libavutil/avstring.h>

bool fwr_audio_codec_is_lossless(enum AVCodecID codec) {
    const AVCodecDescriptor *descriptor = avcodec_descriptor_get(codec);

    return descriptor && (descriptor->props & (AV_CODEC_PROP_LOSSLESS | AV_CODEC_PROP_LOSSY)) ==
                             AV_CODEC_PROP_LOSSLESS;
}

static bool keeps_channels(const fwr_container *container, enum AVCodecID codec, int channels) {
    switch (codec) {
    case AV_CODEC_ID_AAC:
        /* Its larger layouts have an LFE channel, which is low-passed. */
        return channels <= 4;
    case AV_CODEC_ID_OPUS:
        /* MPEG-TS and RTP cannot signal its channel mapping families 2 and 255. */
        return av_match_name(container->format->name, "mp4,matroska,webm,ogg,ogv");
    case AV_CODEC_ID_ALAC:
    case AV_CODEC_ID_FLAC:
        return channels <= 8;
    default:
        return fwr_audio_codec_is_lossless(codec) &&
               av_strstart(avcodec_get_name(codec), "pcm_", NULL);
    }
}

/* The PCM that holds the track's samples. */
static enum AVCodecID pcm_of(const AVCodecParameters *audio) {
    const enum AVSampleFormat format = av_get_packed_sample_fmt(audio->format);

    if (!fwr_audio_codec_is_lossless(audio->codec_id))
        return AV_CODEC_ID_PCM_S24LE;
    if (format == AV_SAMPLE_FMT_FLT || format == AV_SAMPLE_FMT_DBL)
        return AV_CODEC_ID_PCM_F32LE;
    return av_get_bytes_per_sample(format) > 2 && audio->bits_per_raw_sample != 24
               ? AV_CODEC_ID_PCM_S32LE
               : AV_CODEC_ID_PCM_S24LE;
}

int fwr_ambisonic_codecs(const fwr_container *container, const AVCodecParameters *audio,
                         bool stay_lossless, enum AVCodecID codecs[FWR_MAX_AMBISONIC_CODECS]) {
    const enum AVCodecID own = audio->codec_id, pcm = pcm_of(audio);
    /* Outside MP4, only Opus can say that a track is ambisonic. Inside, Google's spatial media
     * tools know the SA3D box of PCM, AAC and Opus, so ALAC is the last resort. */
    const enum AVCodecID usual =
        container->mp4 && own != AV_CODEC_ID_OPUS ? AV_CODEC_ID_AAC : AV_CODEC_ID_OPUS;
    const enum AVCodecID ranked[FWR_MAX_AMBISONIC_CODECS] = {own,
                                                             pcm,
                                                             usual,
                                                             AV_CODEC_ID_AAC,
                                                             AV_CODEC_ID_OPUS,
                                                             pcm,
                                                             AV_CODEC_ID_FLAC,
                                                             AV_CODEC_ID_ALAC};
    const int first = stay_lossless && fwr_audio_codec_is_lossless(own) ? 0 : 2;
    int count = 0;

    for (int i = first; i < FWR_COUNT(ranked); i++) {
        if (keeps_channels(container, ranked[i], audio->ch_layout.nb_channels) &&
            fwr_container_supports(container, ranked[i]))
            codecs[count++] = ranked[i];
    }
    return count;
}
