/* Maps extensions and URLs to FFmpeg's muxers. */
#include "media/ffmpeg/container.h"

#include "base/arith.h"
#include "base/error.h"
#include "base/redact.h"
#include "media/ffmpeg/source_info.h"

#include <libavutil/avstring.h>

#include <math.h>
#include <stdio.h>
#include <string.h>

#define MP4_MUXERS "mp4,mov,ipod,3gp,3g2,psp,f4v"
#define TS_MUXERS "mpegts,rtp_mpegts,hls"
#define COMMON_EXTENSIONS ".mp4, .mov, .mkv, .ts, .y4m, .jpg or .png"

/* Limits muxers that accept more codecs than players do: MPEG-TS wraps any codec as private
 * data. */
static const struct {
    const char *muxers;
    enum AVMediaType type;
    const char *codecs;
} playable[] = {
    {"mp4", AVMEDIA_TYPE_AUDIO, "aac,mp3,ac3,eac3,alac,opus"},
    {"mov", AVMEDIA_TYPE_AUDIO,
     "aac,mp3,ac3,eac3,alac,pcm_s16le,pcm_s16be,pcm_s24le,pcm_s24be,pcm_s32le,pcm_s32be,pcm_f32le,"
     "pcm_f32be"},
    {TS_MUXERS, AVMEDIA_TYPE_AUDIO, "aac,aac_latm,mp2,mp3,ac3,eac3,dts,opus"},
    {TS_MUXERS, AVMEDIA_TYPE_VIDEO, "h264,hevc,mpeg1video,mpeg2video,mpeg4"},
    {"mpeg,vob,dvd", AVMEDIA_TYPE_AUDIO, "mp2,mp3,ac3"},
    {"mpeg,vob,dvd", AVMEDIA_TYPE_VIDEO, "h264,mpeg1video,mpeg2video"},
    {"flv,rtsp,dash", AVMEDIA_TYPE_AUDIO, "aac,mp3"},
    {"ogg,ogv", AVMEDIA_TYPE_AUDIO, "vorbis,opus,flac"},
};

bool fwr_container_supports(const fwr_container *container, enum AVCodecID codec) {
    if (container->still)
        return codec == container->video_codec;

    for (int i = 0; i < FWR_COUNT(playable); i++) {
        if (av_match_name(container->format->name, playable[i].muxers) &&
            playable[i].type == avcodec_get_type(codec))
            return av_match_name(avcodec_get_name(codec), playable[i].codecs);
    }

    /* A muxer that cannot answer is tested later, by a dry run of its header. */
    return avformat_query_codec(container->format, codec, FF_COMPLIANCE_NORMAL) != 0;
}

/* AAC from MPEG-TS has no extradata, which RTSP and DASH must send before the first packet. */
bool fwr_container_supports_audio(const fwr_container *container, const AVCodecParameters *audio) {
    if (audio->codec_id == AV_CODEC_ID_AAC && !audio->extradata_size &&
        av_match_name(container->format->name, "rtsp,dash"))
        return false;
    return fwr_container_supports(container, audio->codec_id);
}

static void choose_codecs(fwr_container *container) {
    const AVOutputFormat *format = container->format;

    container->audio_codec = format->audio_codec;
    if (av_match_name(format->name, MP4_MUXERS ",matroska,flv,avi,nut,rtsp,dash," TS_MUXERS)) {
        container->video_codec = AV_CODEC_ID_H264;
        container->audio_codec = AV_CODEC_ID_AAC;
    } else if (av_match_name(format->name, "mpeg,vob")) {
        container->video_codec = AV_CODEC_ID_H264; /* MPEG-1 stops at 4095 pixels */
    }
}

/* Messages do not repeat the URL, which may hold a password. */
static fwr_status check_url(const char *url, bool live) {
    const int scheme = (int)strcspn(url, ":");

    if (av_stristart(url, "file://", NULL))
        return fwr_fail(FWR_ERR_USAGE, "cannot write to a file:// URL; give the file's path");
    if (!live)
        return fwr_fail(FWR_ERR_UNSUPPORTED,
                        "cannot write to a %.*s:// URL; name a file, or send with --live", scheme,
                        url);
    if (!avio_find_protocol_name(url) && !av_strstart(url, "rtsp", NULL))
        return fwr_fail(FWR_ERR_UNSUPPORTED,
                        "this FFmpeg cannot send to a %.*s:// URL; `ffmpeg -protocols` lists "
                        "those that it can",
                        scheme, url);
    return FWR_OK;
}

/* For a protocol that can carry any format, the extension of the URL's path selects one. */
static void format_of_url(const char *url, char *format, size_t capacity) {
    const char *path = strchr(strstr(url, "://") + strlen("://"), '/');
    char name[1024] = "";

    if (path)
        av_strlcpy(name, path, FWR_MIN(strcspn(path, "?#") + 1, sizeof name));

    const char *extension = strrchr(av_basename(name), '.');
    if (av_strstart(url, "rtmp", NULL))
        av_strlcpy(format, "flv", capacity);
    else if (av_strstart(url, "rtsp", NULL))
        av_strlcpy(format, "rtsp", capacity);
    else if (av_strstart(url, "rtp:", NULL) || av_strstart(url, "srtp:", NULL))
        av_strlcpy(format, "rtp_mpegts", capacity);
    else
        av_strlcpy(format, extension && av_guess_format(NULL, extension, NULL) ? extension : ".ts",
                   capacity);
}

static fwr_status find_muxer(const char *url, const char *format_name, fwr_container *container) {
    char *extension = container->extension;
    const size_t capacity = sizeof container->extension;
    const char *url_extension = strcmp(url, "-") ? strrchr(av_basename(url), '.') : ".y4m";

    /* What looks like its extension may be a part of a password. */
    if (!format_name && !container->is_url && fwr_resembles_url(url) &&
        !(url_extension && av_guess_format(NULL, url_extension, NULL)))
        return fwr_fail(FWR_ERR_USAGE,
                        "the output is no valid URL, and has no known extension; write "
                        "SCHEME://HOST, or end it in " COMMON_EXTENSIONS);

    if (format_name)
        av_strlcpy(extension, format_name, capacity);
    else if (container->is_url)
        format_of_url(url, extension, capacity);
    else if (url_extension)
        av_strlcpy(extension, url_extension, capacity);
    else
        return fwr_fail(FWR_ERR_USAGE,
                        "%s has no extension to pick a format by; end it in " COMMON_EXTENSIONS,
                        url);

    if (extension[0] != '.' && (container->format = av_guess_format(extension, NULL, NULL)))
        return FWR_OK;
    if (format_name && format_name[0] != '.')
        snprintf(extension, capacity, ".%s", format_name);
    container->format = av_guess_format(NULL, extension, NULL);
    if (container->format)
        return FWR_OK;
    return fwr_fail(FWR_ERR_USAGE,
                    "%s: this FFmpeg writes no format called %s; use " COMMON_EXTENSIONS, url,
                    format_name ? format_name : extension);
}

bool fwr_is_gpx_output(const char *url, const char *format) {
    if (!url || !url[0])
        return false;
    return format && format[0] ? av_match_name(format, "gpx,.gpx") : av_match_ext(url, "gpx");
}

fwr_status fwr_container_find(const char *url, const char *format_name, bool live,
                              fwr_container *container) {
    if (!url || !url[0])
        return fwr_fail(FWR_ERR_USAGE, "the encoder has no file; set .url, such as \"out.mp4\"");

    *container = (fwr_container){.is_url = fwr_is_address(url)};
    if (container->is_url)
        FWR_TRY(check_url(url, live));
    FWR_TRY(find_muxer(url, format_name && format_name[0] ? format_name : NULL, container));

    const AVOutputFormat *format = container->format;
    const char *extension = container->extension;
    container->video_codec = av_guess_codec(format, NULL, extension, NULL, AVMEDIA_TYPE_VIDEO);
    container->still = !strcmp(format->name, "image2");
    container->mp4 = av_match_name(format->name, MP4_MUXERS);
    container->supports_spherical = av_match_name(format->name, MP4_MUXERS ",matroska,webm");
    container->states_matrix = !av_match_name(format->name, "yuv4mpegpipe,avi,nut");

    /* An audio format's video codec is for cover art, and a playlist is many files. */
    const bool playlist = !container->still && format->flags & AVFMT_NOFILE;
    if (!container->still &&
        ((playlist && !live) || !format->video_codec || format->video_codec == AV_CODEC_ID_PNG))
        return fwr_fail(FWR_ERR_USAGE, "%s: %s is not a video file or a still; use %s%s", url,
                        extension, COMMON_EXTENSIONS, playlist ? ", or send with --live" : "");
    if ((container->still && container->is_url) || (playlist && !strcmp(url, "-")))
        return fwr_fail(FWR_ERR_USAGE, "%s cannot carry %s; name a format such as mpegts", url,
                        extension);
    if (playlist && !container->is_url && strpbrk(av_basename(url), ":%?#"))
        return fwr_fail(FWR_ERR_USAGE,
                        "%s: a playlist's segments take its name, and players read theirs as "
                        "URLs; leave out : %% ? and #",
                        url);

    if (container->still)
        container->supports_spherical = container->video_codec == AV_CODEC_ID_MJPEG ||
                                        container->video_codec == AV_CODEC_ID_TIFF ||
                                        container->video_codec == AV_CODEC_ID_PNG;
    choose_codecs(container);
    return FWR_OK;
}

const int32_t *fwr_display_matrix(const fwr_video *video) {
    /* A stitched panorama is upright already: the matrix describes the camera's own frames. */
    if (!video->source_info || !video->source_info->has_display_matrix ||
        video->sphere.full_width || video->upright)
        return NULL;
    return video->source_info->display_matrix;
}

fwr_orientation fwr_container_orientation(const fwr_container *container, const fwr_video *video) {
    const int32_t *matrix = fwr_display_matrix(video);

    if (!matrix || container->mp4)
        return (fwr_orientation){0};

    /* The second row maps the downward direction, which a horizontal flip does not change. */
    const double a = matrix[0], b = matrix[1], c = matrix[3], d = matrix[4];
    return (fwr_orientation){.mirror = a * d < b * c,
                             .degrees = (int)(lround(atan2(-c, d) / M_PI_2) + 4) % 4 * 90};
}
