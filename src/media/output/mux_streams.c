/* Sets up an FFmpeg muxer, and finds out beforehand what it will take. */
#include "media/output/mux_streams.h"

#include "media/ffmpeg/avio_output.h"
#include "media/ffmpeg/log.h"
#include "media/ffmpeg/options.h"
#include "media/ffmpeg/pixfmt.h"
#include "media/metadata/video_metadata.h"

#include <libavutil/avstring.h>
#include <libavutil/opt.h>

/* In microseconds of video. The first two together are the most that a killed process loses. */
enum {
    FRAGMENT_TIME = 500000,
    INTERLEAVE_TIME = 250000,
    LIVE_FRAGMENT_TIME = 100000,
    AT_ONCE = 1 /* to FFmpeg, zero means no limit */
};

static fwr_status add_video_stream(const fwr_mux_streams *layout, AVFormatContext *format) {
    const fwr_container *container = layout->container;
    const fwr_video *video = layout->video;
    AVStream *stream = avformat_new_stream(format, NULL);

    if (!stream || avcodec_parameters_copy(stream->codecpar, layout->codec) < 0)
        return fwr_out_of_memory();

    /* Formats with a fixed rate take it from the time base. */
    stream->avg_frame_rate = fwr_rational_to_av(video->frame_rate);
    stream->time_base = container->mp4 || container->format->flags & AVFMT_VARIABLE_FPS
                            ? fwr_rational_to_av(video->time_base)
                            : av_inv_q(stream->avg_frame_rate);
    /* MP4 holds the time between two frames in 31 bits, which in nanoseconds is two seconds. */
    if (container->mp4 && stream->time_base.den > AV_TIME_BASE)
        stream->time_base = AV_TIME_BASE_Q;
    stream->sample_aspect_ratio = layout->codec->sample_aspect_ratio;
    stream->codecpar->codec_tag = 0;

    /* Apple's players refuse FFmpeg's default, "hev1". */
    if (container->mp4 && layout->codec->codec_id == AV_CODEC_ID_HEVC)
        stream->codecpar->codec_tag = MKTAG('h', 'v', 'c', '1');
    return fwr_video_metadata_set(format, container, video);
}

fwr_status fwr_mux_streams_describe(const fwr_mux_streams *layout, AVFormatContext **format) {
    if (avformat_alloc_output_context2(format, layout->container->format, NULL, "") < 0)
        return fwr_out_of_memory();

    /* For the sphere in MP4, and for 10 bits in Y4M. */
    (*format)->strict_std_compliance = FF_COMPLIANCE_UNOFFICIAL;
    FWR_TRY(add_video_stream(layout, *format));
    if (layout->comment && av_dict_set(&(*format)->metadata, "comment", layout->comment, 0) < 0)
        return fwr_out_of_memory();
    if (!layout->audio)
        return FWR_OK;

    AVStream *stream = avformat_new_stream(*format, NULL);
    if (!stream ||
        avcodec_parameters_copy(stream->codecpar, fwr_audio_output_codec(layout->audio)) < 0)
        return fwr_out_of_memory();
    stream->time_base = fwr_audio_output_time_base(layout->audio);
    return FWR_OK;
}

int fwr_mux_streams_begin(const fwr_mux_streams *layout, AVFormatContext *format) {
    const char *muxer = format->oformat->name;
    AVDictionary *options = NULL;

    format->flush_packets = 1;
    format->max_interleave_delta = layout->live ? AT_ONCE : INTERLEAVE_TIME;
    if (layout->container->mp4) {
        /* The delay lets the movie box say where each track starts. */
        av_opt_set(format->priv_data, "movflags", "+delay_moov+skip_trailer", 0);
        av_opt_set_int(format->priv_data, "frag_duration",
                       layout->live ? LIVE_FRAGMENT_TIME : FRAGMENT_TIME, 0);
    } else if (av_match_name(muxer, "matroska,webm")) {
        av_opt_set_int(format->priv_data, "cluster_time_limit",
                       layout->live ? 0 : FRAGMENT_TIME / 1000, 0);
    } else if (av_match_name(muxer, "flv") && !format->pb->seekable) {
        av_opt_set(format->priv_data, "flvflags", "+no_duration_filesize", 0);
    } else if (av_match_name(muxer, "mpegts") && layout->live) {
        av_opt_set_int(format->priv_data, "pes_payload_size", 0, 0);
    }

    int code = av_dict_copy(&options, layout->options, 0);
    if (code >= 0)
        code = avformat_write_header(format, &options);
    av_dict_free(&options);
    return code;
}

/* FWR_ERR_USAGE, with FFmpeg's reason, if the container refuses the streams. */
static fwr_status rehearse(const fwr_mux_streams *layout) {
    fwr_av_output nowhere = {.keep_from = INT64_MAX};
    AVFormatContext *format = NULL;

    /* Such a muxer opens its address itself, so there is no trying it. */
    if (layout->container->format->flags & AVFMT_NOFILE)
        return FWR_OK;

    fwr_status status = fwr_mux_streams_describe(layout, &format);
    if (status == FWR_OK)
        status = fwr_av_output_open(&nowhere, true, true);
    if (status == FWR_OK) {
        fwr_av_clear_error();
        format->pb = nowhere.io;
        if (layout->container->address)
            nowhere.io->max_packet_size = 1472; /* RTP needs to know one */

        const int code = fwr_mux_streams_begin(layout, format);
        if (code < 0)
            status = fwr_fail(code == AVERROR(ENOMEM) ? FWR_ERR_MEMORY : FWR_ERR_USAGE, "%s",
                              fwr_av_error(code));
        else if (layout->container->address)
            av_write_trailer(format); /* RTP frees its inner muxers only here */
    }
    avformat_free_context(format);
    fwr_av_output_close(&nowhere);
    return status;
}

static fwr_status try_audio(fwr_mux_streams *layout, const fwr_audio_source *feed, bool copy) {
    FWR_TRY(fwr_audio_output_open(feed, layout->container, copy, &layout->audio));

    const fwr_status status = rehearse(layout);
    if (status != FWR_OK) {
        fwr_audio_output_close(layout->audio);
        layout->audio = NULL;
    }
    return status;
}

static bool is_mixed_down(const fwr_mux_streams *layout, const fwr_audio_source *feed) {
    return fwr_audio_output_codec(layout->audio)->ch_layout.nb_channels <
           feed->codec->ch_layout.nb_channels;
}

static fwr_status add_audio(fwr_mux_streams *layout, const fwr_audio_source *feed) {
    const fwr_container *container = layout->container;
    const enum AVCodecID codec = feed->codec->codec_id;
    fwr_status status = fwr_container_holds_audio(container, feed->codec)
                            ? try_audio(layout, feed, true)
                            : FWR_ERR_UNSUPPORTED;

    if (status == FWR_OK || status == FWR_ERR_MEMORY)
        return status;

    status = try_audio(layout, feed, false);
    if (status == FWR_OK)
        fwr_notice(layout->log, "re-encoding the sound of %s as %s%s, since %s does not take %s",
                   feed->name, avcodec_get_name(container->sound_codec),
                   is_mixed_down(layout, feed) ? ", mixed down to stereo" : "",
                   container->extension,
                   codec == container->sound_codec ? "it in this form" : avcodec_get_name(codec));
    else if (status != FWR_ERR_MEMORY)
        fwr_warn(layout->log, "%s gets no sound, since %s does not take %s and %s; write .mkv",
                 layout->name, container->extension, avcodec_get_name(codec), fwr_last_error());
    return status == FWR_ERR_MEMORY ? status : FWR_OK;
}

/* The protocols' options are children of the byte stream's, which the format's context lists. */
static fwr_status check_options(const fwr_mux_streams *layout) {
    const AVClass *general = avformat_get_class(), *own = layout->container->format->priv_class;
    const int flags = AV_OPT_SEARCH_FAKE_OBJ | AV_OPT_SEARCH_CHILDREN;

    for (const AVDictionaryEntry *entry = NULL;
         (entry = fwr_options_next(layout->options, entry));) {
        if (!(own && av_opt_find(&own, entry->key, NULL, 0, flags)) &&
            !av_opt_find(&general, entry->key, NULL, 0,
                         layout->container->address ? flags : AV_OPT_SEARCH_FAKE_OBJ))
            return fwr_fail(FWR_ERR_USAGE,
                            "%s: there is no format option \"%s\"; `ffmpeg -h muxer=%s` lists them",
                            layout->name, entry->key, layout->container->format->name);
    }
    return FWR_OK;
}

fwr_status fwr_mux_streams_settle(fwr_mux_streams *layout, const fwr_audio_source *feed) {
    FWR_TRY(check_options(layout));

    const fwr_status status = rehearse(layout);
    if (status == FWR_ERR_USAGE)
        return fwr_fail(status, "%s: a %s file cannot hold this %s video: %s; %s", layout->name,
                        layout->container->extension, avcodec_get_name(layout->codec->codec_id),
                        fwr_last_error(),
                        layout->options ? "check the format's options" : "write .mkv or .mov");
    if (status != FWR_OK || !feed || layout->container->sound_codec == AV_CODEC_ID_NONE)
        return status;
    return add_audio(layout, feed);
}
