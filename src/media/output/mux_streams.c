/* Configures an FFmpeg muxer, and finds out with a dry run which streams it accepts. */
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
    MIN_INTERLEAVE_TIME = 1 /* to FFmpeg, zero means no limit */
};

static fwr_status add_video_stream(const fwr_mux_streams *streams, AVFormatContext *format) {
    const fwr_container *container = streams->container;
    const fwr_video *video = streams->video;
    AVStream *stream = avformat_new_stream(format, NULL);

    if (!stream || avcodec_parameters_copy(stream->codecpar, streams->codec) < 0)
        return fwr_out_of_memory();

    /* Formats with a fixed rate take it from the time base. */
    stream->avg_frame_rate = fwr_rational_to_av(video->frame_rate);
    stream->time_base = container->mp4 || container->format->flags & AVFMT_VARIABLE_FPS
                            ? fwr_rational_to_av(video->time_base)
                            : av_inv_q(stream->avg_frame_rate);
    /* MP4 holds the time between two frames in 31 bits, which in nanoseconds is two seconds. */
    if (container->mp4 && stream->time_base.den > AV_TIME_BASE)
        stream->time_base = AV_TIME_BASE_Q;
    stream->sample_aspect_ratio = streams->codec->sample_aspect_ratio;
    stream->codecpar->codec_tag = 0;

    /* Apple's players refuse FFmpeg's default, "hev1". */
    if (container->mp4 && streams->codec->codec_id == AV_CODEC_ID_HEVC)
        stream->codecpar->codec_tag = MKTAG('h', 'v', 'c', '1');
    return fwr_video_metadata_set(format, container, video);
}

fwr_status fwr_mux_streams_alloc_context(const fwr_mux_streams *streams, AVFormatContext **format) {
    if (avformat_alloc_output_context2(format, streams->container->format, NULL, "") < 0)
        return fwr_out_of_memory();

    /* For spherical metadata in MP4, and for 10 bits in Y4M. */
    (*format)->strict_std_compliance = FF_COMPLIANCE_UNOFFICIAL;
    FWR_TRY(add_video_stream(streams, *format));
    if (streams->comment && av_dict_set(&(*format)->metadata, "comment", streams->comment, 0) < 0)
        return fwr_out_of_memory();
    if (!streams->audio)
        return FWR_OK;

    AVStream *stream = avformat_new_stream(*format, NULL);
    if (!stream ||
        avcodec_parameters_copy(stream->codecpar, fwr_audio_output_codec(streams->audio)) < 0)
        return fwr_out_of_memory();
    stream->time_base = fwr_audio_output_time_base(streams->audio);
    return FWR_OK;
}

int fwr_mux_streams_write_header(const fwr_mux_streams *streams, AVFormatContext *format) {
    const char *muxer = format->oformat->name;
    AVDictionary *options = NULL;

    format->flush_packets = 1;
    format->max_interleave_delta = streams->live ? MIN_INTERLEAVE_TIME : INTERLEAVE_TIME;
    if (streams->container->mp4) {
        /* delay_moov lets the moov box give each track's start time. */
        av_opt_set(format->priv_data, "movflags", "+delay_moov+skip_trailer", 0);
        av_opt_set_int(format->priv_data, "frag_duration",
                       streams->live ? LIVE_FRAGMENT_TIME : FRAGMENT_TIME, 0);
    } else if (av_match_name(muxer, "matroska,webm")) {
        av_opt_set_int(format->priv_data, "cluster_time_limit",
                       streams->live ? 0 : FRAGMENT_TIME / 1000, 0);
    } else if (av_match_name(muxer, "flv") && !format->pb->seekable) {
        av_opt_set(format->priv_data, "flvflags", "+no_duration_filesize", 0);
    } else if (av_match_name(muxer, "mpegts") && streams->live) {
        av_opt_set_int(format->priv_data, "pes_payload_size", 0, 0);
    }

    int code = av_dict_copy(&options, streams->options, 0);
    if (code >= 0)
        code = avformat_write_header(format, &options);
    av_dict_free(&options);
    return code;
}

/* Writes the header to a null output. FWR_ERR_USAGE, with FFmpeg's reason, if the muxer rejects the
 * streams. */
static fwr_status dry_run(const fwr_mux_streams *streams) {
    fwr_avio_output null_output = {.buffer_from = INT64_MAX};
    AVFormatContext *format = NULL;

    /* Such a muxer opens its URL itself, so it cannot be tried without side effects. */
    if (streams->container->format->flags & AVFMT_NOFILE)
        return FWR_OK;

    fwr_status status = fwr_mux_streams_alloc_context(streams, &format);
    if (status == FWR_OK)
        status = fwr_avio_output_open(&null_output, true, true);
    if (status == FWR_OK) {
        fwr_av_clear_error();
        format->pb = null_output.io;
        if (streams->container->is_url)
            null_output.io->max_packet_size = 1472; /* RTP requires one */

        const int code = fwr_mux_streams_write_header(streams, format);
        if (code < 0)
            status = fwr_fail(code == AVERROR(ENOMEM) ? FWR_ERR_MEMORY : FWR_ERR_USAGE, "%s",
                              fwr_av_error(code));
        else if (streams->container->is_url)
            av_write_trailer(format); /* RTP frees its inner muxers only here */
    }
    avformat_free_context(format);
    fwr_avio_output_close(&null_output);
    return status;
}

static fwr_status try_audio(fwr_mux_streams *streams, const fwr_audio_source *source, bool copy) {
    FWR_TRY(fwr_audio_output_open(source, streams->container, copy, &streams->audio));

    const fwr_status status = dry_run(streams);
    if (status != FWR_OK) {
        fwr_audio_output_close(streams->audio);
        streams->audio = NULL;
    }
    return status;
}

static bool is_downmixed(const fwr_mux_streams *streams, const fwr_audio_source *source) {
    return fwr_audio_output_codec(streams->audio)->ch_layout.nb_channels <
           source->codec->ch_layout.nb_channels;
}

static fwr_status add_audio(fwr_mux_streams *streams, const fwr_audio_source *source) {
    const fwr_container *container = streams->container;
    const enum AVCodecID codec = source->codec->codec_id;
    fwr_status status = fwr_container_supports_audio(container, source->codec)
                            ? try_audio(streams, source, true)
                            : FWR_ERR_UNSUPPORTED;

    if (status == FWR_OK || status == FWR_ERR_MEMORY)
        return status;

    status = try_audio(streams, source, false);
    if (status == FWR_OK)
        fwr_notice(streams->log, "re-encoding the audio of %s as %s%s, since %s does not take %s",
                   source->name, avcodec_get_name(container->audio_codec),
                   is_downmixed(streams, source) ? ", mixed down to stereo" : "",
                   container->extension,
                   codec == container->audio_codec ? "it in this form" : avcodec_get_name(codec));
    else if (status != FWR_ERR_MEMORY)
        fwr_warn(streams->log, "%s gets no audio, since %s does not take %s and %s; write .mkv",
                 streams->name, container->extension, avcodec_get_name(codec), fwr_last_error());
    return status == FWR_ERR_MEMORY ? status : FWR_OK;
}

/* The protocols' options are children of AVIOContext's class, which is a child of
 * AVFormatContext's. */
static fwr_status check_options(const fwr_mux_streams *streams) {
    const AVClass *generic = avformat_get_class(),
                  *private_class = streams->container->format->priv_class;
    const int flags = AV_OPT_SEARCH_FAKE_OBJ | AV_OPT_SEARCH_CHILDREN;

    for (const AVDictionaryEntry *entry = NULL;
         (entry = fwr_options_next(streams->options, entry));) {
        if (!(private_class && av_opt_find(&private_class, entry->key, NULL, 0, flags)) &&
            !av_opt_find(&generic, entry->key, NULL, 0,
                         streams->container->is_url ? flags : AV_OPT_SEARCH_FAKE_OBJ))
            return fwr_fail(FWR_ERR_USAGE,
                            "%s: there is no format option \"%s\"; `ffmpeg -h muxer=%s` lists them",
                            streams->name, entry->key, streams->container->format->name);
    }
    return FWR_OK;
}

fwr_status fwr_mux_streams_negotiate(fwr_mux_streams *streams, const fwr_audio_source *source) {
    FWR_TRY(check_options(streams));

    const fwr_status status = dry_run(streams);
    if (status == FWR_ERR_USAGE)
        return fwr_fail(status, "%s: a %s file cannot hold this %s video: %s; %s", streams->name,
                        streams->container->extension, avcodec_get_name(streams->codec->codec_id),
                        fwr_last_error(),
                        streams->options ? "check the format's options" : "write .mkv or .mov");
    if (status != FWR_OK || !source || streams->container->audio_codec == AV_CODEC_ID_NONE)
        return status;
    return add_audio(streams, source);
}
