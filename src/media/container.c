/* Maps extensions to FFmpeg's muxers. */
#include "media/container.h"

#include "base/arith.h"
#include "base/error.h"
#include "media/recording.h"

#include <libavutil/avstring.h>

#include <math.h>
#include <string.h>

#define MP4_MUXERS "mp4,mov,ipod,3gp,3g2,psp,f4v"
#define USUAL_EXTENSIONS ".mp4, .mov, .mkv, .ts, .y4m, .jpg or .png"

/* Where FFmpeg would write more than players take: MPEG-TS wraps any codec as private data. */
static const struct {
    const char *muxers;
    enum AVMediaType type;
    const char *codecs;
} playable[] = {
    {"mp4", AVMEDIA_TYPE_AUDIO, "aac,mp3,ac3,eac3,alac,opus"},
    {"mov", AVMEDIA_TYPE_AUDIO,
     "aac,mp3,ac3,eac3,alac,pcm_s16le,pcm_s16be,pcm_s24le,pcm_s24be,pcm_s32le,pcm_s32be,pcm_f32le,"
     "pcm_f32be"},
    {"mpegts", AVMEDIA_TYPE_AUDIO, "aac,aac_latm,mp2,mp3,ac3,eac3,dts,opus"},
    {"mpegts", AVMEDIA_TYPE_VIDEO, "h264,hevc,mpeg1video,mpeg2video,mpeg4"},
    {"mpeg,vob,dvd", AVMEDIA_TYPE_AUDIO, "mp2,mp3,ac3"},
    {"mpeg,vob,dvd", AVMEDIA_TYPE_VIDEO, "h264,mpeg1video,mpeg2video"},
    {"ogg,ogv", AVMEDIA_TYPE_AUDIO, "vorbis,opus,flac"},
};

bool fwr_container_holds(const fwr_container *container, enum AVCodecID codec) {
    if (container->still)
        return codec == container->video_codec;

    for (int i = 0; i < FWR_COUNT(playable); i++) {
        if (av_match_name(container->format->name, playable[i].muxers) &&
            playable[i].type == avcodec_get_type(codec))
            return av_match_name(avcodec_get_name(codec), playable[i].codecs);
    }

    /* A muxer that cannot tell gets its say when the header is rehearsed. */
    return avformat_query_codec(container->format, codec, FF_COMPLIANCE_NORMAL) != 0;
}

static void choose_codecs(fwr_container *container) {
    const AVOutputFormat *format = container->format;

    container->sound_codec = format->audio_codec;
    if (av_match_name(format->name, MP4_MUXERS ",matroska,mpegts,flv,avi,nut")) {
        container->video_codec = AV_CODEC_ID_H264;
        container->sound_codec = AV_CODEC_ID_AAC;
    } else if (av_match_name(format->name, "mpeg,vob")) {
        container->video_codec = AV_CODEC_ID_H264; /* MPEG-1 stops at 4095 pixels */
    }
}

fwr_status fwr_container_find(const char *url, fwr_container *container) {
    if (!url || !url[0])
        return fwr_fail(FWR_ERR_USAGE, "the encoder has no file; set .url, such as \"out.mp4\"");

    /* The address is not repeated, as it may hold a password. */
    const size_t scheme = strspn(url, "abcdefghijklmnopqrstuvwxyz");
    if (scheme && av_strstart(url + scheme, "://", NULL))
        return fwr_fail(FWR_ERR_UNSUPPORTED, "cannot write to a %.*s:// address; name a file",
                        (int)scheme, url);

    const char *extension = strcmp(url, "-") ? strrchr(av_basename(url), '.') : ".y4m";
    if (!extension)
        return fwr_fail(FWR_ERR_USAGE,
                        "%s has no extension to pick a format by; end it in " USUAL_EXTENSIONS,
                        url);

    const AVOutputFormat *format = av_guess_format(NULL, extension, NULL);
    if (!format)
        return fwr_fail(FWR_ERR_USAGE,
                        "%s: this FFmpeg writes no format called %s; use " USUAL_EXTENSIONS, url,
                        extension);

    *container = (fwr_container){
        .format = format,
        .video_codec = av_guess_codec(format, NULL, extension, NULL, AVMEDIA_TYPE_VIDEO),
        .still = !strcmp(format->name, "image2"),
        .mp4 = av_match_name(format->name, MP4_MUXERS),
        .holds_sphere = av_match_name(format->name, MP4_MUXERS ",matroska,webm")};
    av_strlcpy(container->extension, extension, sizeof container->extension);

    /* A sound format's "video" is its cover picture, and a playlist is many files. */
    if (!container->still && (format->flags & AVFMT_NOFILE || !format->video_codec ||
                              format->video_codec == AV_CODEC_ID_PNG))
        return fwr_fail(FWR_ERR_USAGE, "%s: %s is not a video file or a still; use %s", url,
                        extension, USUAL_EXTENSIONS);

    if (container->still)
        container->holds_sphere = container->video_codec == AV_CODEC_ID_MJPEG ||
                                  container->video_codec == AV_CODEC_ID_PNG;
    choose_codecs(container);
    return FWR_OK;
}

const int32_t *fwr_display_matrix(const fwr_video *video) {
    /* A sphere is upright already: the tag describes the camera's own frames. */
    if (!video->recording || !video->recording->turned || video->sphere.full_width ||
        video->upright)
        return NULL;
    return video->recording->display_matrix;
}

fwr_turn fwr_container_turn(const fwr_container *container, const fwr_video *video) {
    const int32_t *matrix = fwr_display_matrix(video);

    if (!matrix || container->mp4)
        return (fwr_turn){0};

    /* The second row says where "down" goes, which a mirror from left to right does not change. */
    const double a = matrix[0], b = matrix[1], c = matrix[3], d = matrix[4];
    return (fwr_turn){.mirror = a * d < b * c,
                      .degrees = (int)(lround(atan2(-c, d) / M_PI_2) + 4) % 4 * 90};
}
