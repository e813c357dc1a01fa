/* Drives an FFmpeg muxer, so that the file plays whenever writing stops. */
#include "media/muxer.h"

#include "base/arith.h"
#include "media/av_format.h"
#include "media/av_log.h"
#include "media/av_output.h"
#include "media/mp4_index.h"
#include "media/output_sound.h"
#include "media/video_tags.h"

#include <libavutil/avstring.h>
#include <libavutil/opt.h>

#include <inttypes.h>
#include <stdlib.h>

enum {
    VIDEO,
    SOUND,
    TRACKS
};

/* In microseconds of video. Together they are the most that a killed process loses. */
enum {
    FRAGMENT_TIME = 500000,
    INTERLEAVE_TIME = 250000
};

enum {
    LATEST_START = 60 /* seconds */
};

struct fwr_muxer {
    fwr_muxer_params params;
    AVCodecParameters *codec;
    fwr_output_sound *sound;
    AVPacket *sound_packet;

    /* From the first packet on. */
    AVFormatContext *format;
    fwr_av_output output;
    int64_t whole_size; /* bytes up to the end of the last whole frame, fragment or cluster */
    int64_t origin;     /* the frames' time stamp that is zero in the file */
    int64_t video_end;  /* microseconds */
    fwr_track_span spans[TRACKS];
    int64_t last_dts[TRACKS], last_pts[TRACKS];
    bool failed;
};

static fwr_status add_video_stream(const fwr_muxer *muxer, AVFormatContext *format) {
    const fwr_container *container = muxer->params.container;
    const fwr_video *video = muxer->params.video;
    AVStream *stream = avformat_new_stream(format, NULL);

    if (!stream || avcodec_parameters_copy(stream->codecpar, muxer->codec) < 0)
        return fwr_out_of_memory();

    /* Formats with a fixed rate take it from the time base. */
    stream->avg_frame_rate = fwr_rational_to_av(video->frame_rate);
    stream->time_base = container->mp4 || container->format->flags & AVFMT_VARIABLE_FPS
                            ? fwr_rational_to_av(video->time_base)
                            : av_inv_q(stream->avg_frame_rate);
    /* MP4 holds the time between two frames in 31 bits, which in nanoseconds is two seconds. */
    if (container->mp4 && stream->time_base.den > AV_TIME_BASE)
        stream->time_base = AV_TIME_BASE_Q;
    stream->sample_aspect_ratio = muxer->codec->sample_aspect_ratio;

    /* Apple's players refuse FFmpeg's default, "hev1". */
    if (container->mp4 && muxer->codec->codec_id == AV_CODEC_ID_HEVC)
        stream->codecpar->codec_tag = MKTAG('h', 'v', 'c', '1');
    return fwr_video_tags_set(format, container, video);
}

/* A context with its streams and tags. The caller frees it, even on failure. */
static fwr_status describe(const fwr_muxer *muxer, AVFormatContext **format) {
    if (avformat_alloc_output_context2(format, muxer->params.container->format, NULL, "") < 0)
        return fwr_out_of_memory();

    /* For the sphere in MP4, and for 10 bits in Y4M. */
    (*format)->strict_std_compliance = FF_COMPLIANCE_UNOFFICIAL;
    FWR_TRY(add_video_stream(muxer, *format));
    if (!muxer->sound)
        return FWR_OK;

    AVStream *stream = avformat_new_stream(*format, NULL);
    if (!stream ||
        avcodec_parameters_copy(stream->codecpar, fwr_output_sound_codec(muxer->sound)) < 0)
        return fwr_out_of_memory();
    stream->time_base = fwr_output_sound_time_base(muxer->sound);
    return FWR_OK;
}

static int write_header(const fwr_muxer *muxer, AVFormatContext *format, AVIOContext *io) {
    format->pb = io;
    format->flush_packets = 1;
    format->max_interleave_delta = INTERLEAVE_TIME;
    if (muxer->params.container->mp4) {
        /* The delay lets the movie box say where each track starts. */
        av_opt_set(format->priv_data, "movflags", "+delay_moov+skip_trailer", 0);
        av_opt_set_int(format->priv_data, "frag_duration", FRAGMENT_TIME, 0);
    } else if (av_match_name(format->oformat->name, "matroska,webm")) {
        av_opt_set_int(format->priv_data, "cluster_time_limit", FRAGMENT_TIME / 1000, 0);
    }
    return avformat_write_header(format, NULL);
}

/* FWR_ERR_USAGE, with FFmpeg's reason, if the container refuses the streams. */
static fwr_status rehearse(const fwr_muxer *muxer) {
    fwr_av_output nowhere = {.keep_from = INT64_MAX};
    AVFormatContext *format = NULL;
    fwr_status status = describe(muxer, &format);

    if (status == FWR_OK)
        status = fwr_av_output_open(&nowhere, true, true);
    if (status == FWR_OK) {
        fwr_av_forget();

        const int code = write_header(muxer, format, nowhere.io);
        if (code < 0)
            status = fwr_fail(code == AVERROR(ENOMEM) ? FWR_ERR_MEMORY : FWR_ERR_USAGE, "%s",
                              fwr_av_error(code));
    }
    avformat_free_context(format);
    fwr_av_output_close(&nowhere);
    return status;
}

static fwr_status try_sound(fwr_muxer *muxer, bool copy) {
    const fwr_muxer_params *params = &muxer->params;

    FWR_TRY(
        fwr_output_sound_open(params->video->recording, params->container, copy, &muxer->sound));

    const fwr_status status = rehearse(muxer);
    if (status != FWR_OK) {
        fwr_output_sound_close(muxer->sound);
        muxer->sound = NULL;
    }
    return status;
}

static fwr_status add_sound(fwr_muxer *muxer) {
    const fwr_muxer_params *params = &muxer->params;
    const fwr_container *container = params->container;
    const fwr_recording *recording = params->video->recording;

    if (!recording || !recording->sound || container->sound_codec == AV_CODEC_ID_NONE)
        return FWR_OK;

    const enum AVCodecID codec = recording->sound->codec_id;
    fwr_status status =
        fwr_container_holds(container, codec) ? try_sound(muxer, true) : FWR_ERR_UNSUPPORTED;
    if (status == FWR_OK || status == FWR_ERR_MEMORY)
        return status;

    status = try_sound(muxer, false);
    if (status == FWR_OK)
        fwr_notice(params->log, "re-encoding the sound of %s as %s, since %s does not take %s",
                   recording->name, avcodec_get_name(container->sound_codec), container->extension,
                   avcodec_get_name(codec));
    else if (status != FWR_ERR_MEMORY)
        fwr_warn(params->log, "%s gets no sound, since %s does not take %s and %s; write .mkv",
                 params->name, container->extension, avcodec_get_name(codec), fwr_last_error());
    return status == FWR_ERR_MEMORY ? status : FWR_OK;
}

static fwr_status set_up(fwr_muxer *muxer, const AVCodecContext *codec) {
    muxer->codec = avcodec_parameters_alloc();
    muxer->sound_packet = av_packet_alloc();
    if (!muxer->codec || !muxer->sound_packet ||
        avcodec_parameters_from_context(muxer->codec, codec) < 0)
        return fwr_out_of_memory();
    if (codec->hw_frames_ctx)
        muxer->codec->format = codec->sw_pix_fmt;

    const fwr_status status = rehearse(muxer);
    if (status == FWR_ERR_USAGE)
        return fwr_fail(status, "%s: a %s file cannot hold this %s video: %s; write .mkv or .mov",
                        muxer->params.name, muxer->params.container->extension,
                        avcodec_get_name(codec->codec_id), fwr_last_error());
    return status == FWR_OK ? add_sound(muxer) : status;
}

fwr_status fwr_muxer_create(const fwr_muxer_params *params, const AVCodecContext *codec,
                            fwr_muxer **result) {
    fwr_muxer *muxer = calloc(1, sizeof *muxer);

    if (!muxer)
        return fwr_out_of_memory();
    muxer->params = *params;
    muxer->video_end = INT64_MIN;
    for (int i = 0; i < TRACKS; i++)
        muxer->last_dts[i] = muxer->last_pts[i] = AV_NOPTS_VALUE;

    const fwr_status status = set_up(muxer, codec);
    if (status == FWR_OK)
        *result = muxer;
    else
        fwr_muxer_destroy(muxer);
    return status;
}

void fwr_muxer_destroy(fwr_muxer *muxer) {
    if (!muxer)
        return;
    avformat_free_context(muxer->format);
    fwr_av_output_close(&muxer->output);
    fwr_output_sound_close(muxer->sound);
    av_packet_free(&muxer->sound_packet);
    avcodec_parameters_free(&muxer->codec);
    free(muxer);
}

/* Judges a call that may have written. A write that failed half way is taken back. */
static fwr_status check(fwr_muxer *muxer, int code) {
    fwr_av_output *output = &muxer->output;

    avio_flush(output->io);
    if (output->status != FWR_OK) {
        muxer->failed = true;
        fwr_outfile_cut(output->file, muxer->whole_size);
        return fwr_fail(output->status, "%s", output->message);
    }
    muxer->whole_size = output->file->size;
    if (code >= 0)
        return FWR_OK;
    return fwr_fail(code == AVERROR(ENOMEM) ? FWR_ERR_MEMORY : FWR_ERR_OUTPUT,
                    "cannot write %s: %s", muxer->params.name, fwr_av_error(code));
}

static fwr_status begin(fwr_muxer *muxer) {
    muxer->failed = true;
    muxer->output.file = muxer->params.file;
    FWR_TRY(describe(muxer, &muxer->format));
    FWR_TRY(fwr_av_output_open(&muxer->output, true, muxer->params.file->seekable));
    FWR_TRY(check(muxer, write_header(muxer, muxer->format, muxer->output.io)));
    muxer->failed = false;
    return FWR_OK;
}

static fwr_status put(fwr_muxer *muxer, int track, AVPacket *packet, AVRational time_base) {
    av_packet_rescale_ts(packet, time_base, muxer->format->streams[track]->time_base);
    packet->stream_index = track;

    /* A coarser time base may give two packets the same tick. */
    if (muxer->last_dts[track] == AV_NOPTS_VALUE)
        muxer->spans[track].first_dts = packet->dts;
    else
        packet->dts = FWR_MAX(packet->dts, muxer->last_dts[track] + 1);
    packet->pts = FWR_MAX(packet->pts, packet->dts);
    muxer->last_dts[track] = packet->dts;

    if (packet->pts > muxer->last_pts[track]) {
        muxer->last_pts[track] = packet->pts;
        muxer->spans[track].last_duration = packet->duration;
    }
    return check(muxer, av_interleaved_write_frame(muxer->format, packet));
}

/* Only MP4's edit list and Opus's pre-skip can hide sound before zero. Elsewhere FFmpeg would make
 * room for it by moving every time stamp. */
static bool can_place(const fwr_muxer *muxer, const AVPacket *packet) {
    return muxer->params.container->mp4 || packet->pts >= 0 ||
           (fwr_output_sound_codec(muxer->sound)->codec_id == AV_CODEC_ID_OPUS &&
            packet->pts + packet->duration > 0);
}

/* Matroska's readers subtract the pre-skip, which FFmpeg's muxer adds only from 6.0 on. */
static void add_pre_skip(const fwr_muxer *muxer, AVPacket *packet) {
    const AVCodecParameters *codec = fwr_output_sound_codec(muxer->sound);

    if (LIBAVFORMAT_VERSION_MAJOR >= 60 || codec->codec_id != AV_CODEC_ID_OPUS ||
        !av_match_name(muxer->format->oformat->name, "matroska,webm"))
        return;

    const int64_t delay = av_rescale_q(codec->initial_padding, (AVRational){1, 48000},
                                       fwr_output_sound_time_base(muxer->sound));
    packet->pts += delay;
    packet->dts += delay;
}

static fwr_status put_sound(fwr_muxer *muxer, int64_t until, bool last) {
    AVPacket *packet = muxer->sound_packet;
    fwr_status status = muxer->sound ? FWR_OK : FWR_END;

    while (status == FWR_OK) {
        status = fwr_output_sound_read(muxer->sound, until, last, packet);
        if (status == FWR_OK && can_place(muxer, packet)) {
            add_pre_skip(muxer, packet);
            status = put(muxer, SOUND, packet, fwr_output_sound_time_base(muxer->sound));
        }
        av_packet_unref(packet);
    }
    return status == FWR_END ? FWR_OK : status;
}

/* Stamps from a camera's or the system's clock would give a file that opens with hours of nothing,
 * and MP4 would hide frames before zero. */
static void choose_origin(fwr_muxer *muxer, int64_t first, AVRational time_base) {
    if (muxer->sound ||
        (first >= 0 && av_compare_ts(first, time_base, LATEST_START, (AVRational){1, 1}) <= 0))
        return;
    muxer->origin = first;
    fwr_notice(muxer->params.log, "%s starts at zero, with the frame stamped %" PRId64,
               muxer->params.name, first);
}

fwr_status fwr_muxer_write(fwr_muxer *muxer, AVPacket *packet) {
    const AVRational time_base = fwr_rational_to_av(muxer->params.video->time_base);

    if (!muxer->format) {
        choose_origin(muxer, packet->pts, time_base);
        FWR_TRY(begin(muxer));
    }
    packet->pts = av_sat_sub64(packet->pts, muxer->origin);
    packet->dts = av_sat_sub64(packet->dts, muxer->origin);

    const int64_t now = av_rescale_q(packet->dts, time_base, AV_TIME_BASE_Q);
    const int64_t end =
        av_rescale_q(av_sat_add64(packet->pts, packet->duration), time_base, AV_TIME_BASE_Q);
    muxer->video_end = FWR_MAX(muxer->video_end, end);

    /* The frame goes first, so that a fragment which its sound closes knows when it comes. */
    FWR_TRY(put(muxer, VIDEO, packet, time_base));
    return put_sound(muxer, now, false);
}

static fwr_status index_mp4(fwr_muxer *muxer) {
    const fwr_muxer_params *params = &muxer->params;
    AVFormatContext *index = NULL;
    fwr_status status = describe(muxer, &index);

    fwr_av_forget();
    if (status == FWR_OK)
        status = fwr_mp4_index(params->file, index, muxer->spans, params->video);
    avformat_free_context(index);
    if (status == FWR_OK)
        return FWR_OK;
    return fwr_fail(status, "%s plays, but stays in fragments: %s", params->name, fwr_last_error());
}

fwr_status fwr_muxer_finish(fwr_muxer *muxer) {
    fwr_outfile *file = muxer->params.file;
    fwr_status status = FWR_OK;

    if (!muxer->format)
        return FWR_OK;
    if (!muxer->failed)
        status = put_sound(muxer, muxer->video_end, true);
    if (!muxer->failed) {
        const fwr_status ended = check(muxer, av_write_trailer(muxer->format));

        status = status == FWR_OK ? ended : status;
    }

    /* Fragments that a full disk cut short are left as they are: they play. */
    if (status == FWR_OK && !muxer->failed && muxer->params.container->mp4 && file->seekable)
        return index_mp4(muxer);
    return status;
}
