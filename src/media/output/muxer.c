/* Drives an FFmpeg muxer so that the file is playable whenever writing stops. */
#include "media/output/muxer.h"

#include "base/arith.h"
#include "base/bytes.h"
#include "media/ffmpeg/avio_output.h"
#include "media/ffmpeg/log.h"
#include "media/ffmpeg/pixfmt.h"
#include "media/output/mp4_finalize.h"

#include <libavutil/avstring.h>

#include <inttypes.h>
#include <stdlib.h>

enum {
    MAX_START_TIME = 60,     /* seconds */
    MAX_TRACK_WAIT = 5,      /* seconds */
    MAX_AUDIO_DELAY = 500000 /* microseconds; more than any audio encoder delays */
};

struct fwr_muxer {
    fwr_mux_streams streams;
    fwr_outfile *file;
    fwr_network_output *network;
    fwr_mux_segment *segment;
    AVPacket *audio_packet;
    fwr_bytes subtitles; /* of AVPacket pointers, which wait for an MP4 to be finalized */
    bool logged_lost;
    fwr_view_history *views;

    /* Set from the first packet on. */
    bool has_origin;
    int64_t origin;    /* the video timestamp that is zero in the file */
    int64_t video_end; /* microseconds on the video's timeline */
    AVFormatContext *format;
    fwr_avio_output output;
    int64_t header_size;
    int64_t valid_size; /* bytes up to the end of the last complete frame, fragment or cluster */
    fwr_track_timing timings[FWR_TRACKS];
    int64_t last_dts[FWR_TRACKS], last_pts[FWR_TRACKS];
    bool needs_trailer, failed;
};

fwr_status fwr_muxer_create(const fwr_muxer_params *params, fwr_muxer **result) {
    fwr_muxer *muxer = calloc(1, sizeof *muxer);

    if (!muxer)
        return fwr_out_of_memory();
    *muxer = (fwr_muxer){.streams = params->streams,
                         .file = params->file,
                         .network = params->network,
                         .segment = params->segment,
                         .audio_packet = av_packet_alloc(),
                         .views = params->views,
                         .video_end = INT64_MIN};
    muxer->streams.views = muxer->views;

    const fwr_status status = muxer->audio_packet
                                  ? fwr_mux_streams_negotiate(&muxer->streams, params->audio)
                                  : fwr_out_of_memory();
    if (status == FWR_OK)
        *result = muxer;
    else
        fwr_muxer_destroy(muxer);
    return status;
}

void fwr_muxer_reset(fwr_muxer *muxer) {
    if (muxer->network && muxer->format) {
        /* RTSP and RTP free their sockets and inner muxers only in the trailer. */
        fwr_network_output_abort(muxer->network);
        if (muxer->needs_trailer)
            av_write_trailer(muxer->format);
        avio_closep(&muxer->format->pb);
    }
    avformat_free_context(muxer->format);
    fwr_avio_output_close(&muxer->output);
    muxer->format = NULL;
    muxer->output = (fwr_avio_output){0};
    muxer->needs_trailer = muxer->failed = false;
}

void fwr_muxer_destroy(fwr_muxer *muxer) {
    if (!muxer)
        return;
    fwr_muxer_reset(muxer);
    for (int i = 1; i < muxer->streams.count; i++)
        fwr_audio_output_close(muxer->streams.tracks[i]);
    for (size_t i = 0; i < muxer->subtitles.size / sizeof(AVPacket *); i++)
        av_packet_free((AVPacket **)(void *)muxer->subtitles.data + i);
    fwr_bytes_free(&muxer->subtitles);
    av_packet_free(&muxer->audio_packet);
    free(muxer);
}

bool fwr_muxer_reads(const fwr_muxer *muxer, const void *context) {
    for (int i = 1; i < muxer->streams.count; i++) {
        if (fwr_audio_output_source(muxer->streams.tracks[i])->context == context)
            return true;
    }
    return false;
}

const fwr_mux_streams *fwr_muxer_streams(const fwr_muxer *muxer) {
    return &muxer->streams;
}

/* The user's movflags may ask for fragments, or for a layout that cannot be converted. */
static bool will_finalize(const fwr_muxer *muxer) {
    return muxer->streams.container->mp4 && !muxer->network && muxer->file->seekable &&
           !av_dict_get(muxer->streams.options, "movflags", NULL, 0);
}

/* After a failed write, truncates the file to its valid size, or to nothing if that is only a
 * header. */
static fwr_status check_file(fwr_muxer *muxer, int code) {
    fwr_avio_output *output = &muxer->output;

    avio_flush(output->io);
    if (output->error.status != FWR_OK) {
        muxer->failed = true;
        fwr_outfile_truncate(output->file,
                             muxer->valid_size > muxer->header_size ? muxer->valid_size : 0);
        return fwr_first_error_status(&output->error);
    }
    muxer->valid_size = output->file->size;
    if (code >= 0)
        return FWR_OK;
    return fwr_fail(code == AVERROR(ENOMEM) ? FWR_ERR_MEMORY : FWR_ERR_OUTPUT,
                    "cannot write %s: %s", muxer->streams.name, fwr_av_error(code));
}

/* Checks the result of a call that may have written. */
static fwr_status check(fwr_muxer *muxer, int code) {
    if (!muxer->network)
        return check_file(muxer, code);

    const fwr_status status = fwr_network_output_check(muxer->network, muxer->format, code);
    muxer->failed |= status != FWR_OK;
    return status;
}

static void reset_timeout(fwr_muxer *muxer) {
    if (muxer->network)
        fwr_network_output_reset_timeout(muxer->network);
}

static fwr_status write_header(fwr_muxer *muxer) {
    for (int i = 0; i < FWR_TRACKS; i++)
        muxer->last_dts[i] = muxer->last_pts[i] = AV_NOPTS_VALUE;

    muxer->failed = true;
    if (!muxer->logged_lost)
        fwr_mux_streams_log_lost(&muxer->streams, will_finalize(muxer));
    muxer->logged_lost = true;
    FWR_TRY(fwr_mux_streams_alloc_context(
        &muxer->streams,
        muxer->streams.container->mp4 ? muxer->streams.first_subtitle : muxer->streams.count,
        &muxer->format));
    if (!muxer->streams.container->mp4)
        FWR_TRY(fwr_mux_streams_add_attachments(&muxer->streams, muxer->format));
    if (muxer->network) {
        FWR_TRY(check(
            muxer, fwr_network_output_open(muxer->network, muxer->format, muxer->streams.options)));
    } else {
        muxer->output.file = muxer->file;
        FWR_TRY(fwr_avio_output_open(&muxer->output, true, muxer->file->seekable));
        muxer->format->pb = muxer->output.io;
    }

    const int code = fwr_mux_streams_write_header(&muxer->streams, muxer->format);
    muxer->needs_trailer = code >= 0;
    FWR_TRY(check(muxer, code));
    muxer->header_size = muxer->valid_size;
    muxer->failed = false;
    return FWR_OK;
}

static AVRational time_base_of(const fwr_muxer *muxer, int track) {
    return track == FWR_TRACK_VIDEO ? fwr_rational_to_av(muxer->streams.video->time_base)
                                    : fwr_audio_output_time_base(muxer->streams.tracks[track]);
}

/* Rescales a video timestamp to the time base of a track. */
static int64_t to_track_time(const fwr_muxer *muxer, int track, int64_t timestamp) {
    return av_rescale_q_rnd(timestamp, time_base_of(muxer, FWR_TRACK_VIDEO),
                            time_base_of(muxer, track), AV_ROUND_NEAR_INF | AV_ROUND_PASS_MINMAX);
}

static int64_t to_microseconds(const fwr_muxer *muxer, int64_t timestamp) {
    return av_rescale_q(timestamp, time_base_of(muxer, FWR_TRACK_VIDEO), AV_TIME_BASE_Q);
}

/* Only MP4's edit list and Opus's pre-skip can hide audio before zero. In other formats FFmpeg
 * would shift every timestamp to fit it in. */
static bool can_mux_audio(const fwr_muxer *muxer, int track, const AVPacket *packet) {
    return muxer->streams.container->mp4 || packet->pts >= 0 ||
           (fwr_audio_output_codec(muxer->streams.tracks[track])->codec_id == AV_CODEC_ID_OPUS &&
            packet->pts + packet->duration > 0);
}

/* Matroska's readers subtract the pre-skip, which FFmpeg's muxer adds only from 6.0 on. */
static void add_pre_skip(const fwr_muxer *muxer, AVPacket *packet) {
    const AVCodecParameters *codec =
        fwr_audio_output_codec(muxer->streams.tracks[packet->stream_index]);

    if (LIBAVFORMAT_VERSION_MAJOR >= 60 || codec->codec_id != AV_CODEC_ID_OPUS ||
        !av_match_name(muxer->streams.container->format->name, "matroska,webm"))
        return;

    const int64_t delay = av_rescale_q(codec->initial_padding, (AVRational){1, 48000},
                                       time_base_of(muxer, packet->stream_index));
    packet->pts += delay;
    packet->dts += delay;
}

static fwr_status defer_subtitle(fwr_muxer *muxer, const AVPacket *packet) {
    AVPacket *copy = av_packet_clone(packet);

    if (copy)
        fwr_bytes_add(&muxer->subtitles, (const void *)&copy, sizeof(AVPacket *));
    if (copy && !muxer->subtitles.failed)
        return FWR_OK;
    av_packet_free(&copy);
    return fwr_out_of_memory();
}

static fwr_status write_packet(fwr_muxer *muxer, int track, AVPacket *packet) {
    const int64_t origin = to_track_time(muxer, track, muxer->origin);
    const bool deferred = track >= (int)muxer->format->nb_streams;

    packet->stream_index = track;
    if (muxer->segment)
        FWR_TRY(muxer->segment->on_packet(muxer->segment, packet, time_base_of(muxer, track)));
    if (track != FWR_TRACK_VIDEO)
        add_pre_skip(muxer, packet);

    packet->pts = av_sat_sub64(packet->pts, origin);
    packet->dts = av_sat_sub64(packet->dts, origin);
    if (!deferred)
        av_packet_rescale_ts(packet, time_base_of(muxer, track),
                             muxer->format->streams[track]->time_base);

    /* A coarser time base may give two packets the same tick. */
    if (muxer->last_dts[track] == AV_NOPTS_VALUE)
        muxer->timings[track].first_dts = packet->dts;
    else
        packet->dts = FWR_MAX(packet->dts, muxer->last_dts[track] + 1);
    packet->pts = FWR_MAX(packet->pts, packet->dts);
    muxer->last_dts[track] = packet->dts;

    if (packet->pts > muxer->last_pts[track]) {
        muxer->last_pts[track] = packet->pts;
        muxer->timings[track].last_duration = packet->duration;
    }
    if (deferred)
        return will_finalize(muxer) ? defer_subtitle(muxer, packet) : FWR_OK;
    reset_timeout(muxer);
    return check(muxer, av_interleaved_write_frame(muxer->format, packet));
}

static bool should_write(const fwr_muxer *muxer, int track, const AVPacket *packet) {
    const fwr_mux_segment *segment = muxer->segment;

    return muxer->format && can_mux_audio(muxer, track, packet) &&
           (!segment || (packet->pts >= to_track_time(muxer, track, segment->from) &&
                         packet->pts < to_track_time(muxer, track, segment->until)));
}

static fwr_status write_track(fwr_muxer *muxer, int track, int64_t until, bool last) {
    AVPacket *packet = muxer->audio_packet;
    fwr_status status = FWR_OK;

    while (status == FWR_OK) {
        status = fwr_audio_output_read(muxer->streams.tracks[track], until, last, packet);
        if (status == FWR_OK && should_write(muxer, track, packet))
            status = write_packet(muxer, track, packet);
        av_packet_unref(packet);
    }
    return status == FWR_END ? FWR_OK : status;
}

/* Subtitles go with the audio. */
static fwr_status write_audio(fwr_muxer *muxer, int64_t until, bool last) {
    for (int i = 1; i < muxer->streams.count; i++)
        FWR_TRY(write_track(muxer, i, until, last));
    return FWR_OK;
}

/* Timestamps from a camera's or the system's clock would give a file that starts with hours of
 * nothing, and MP4 would hide frames before zero. */
static void choose_origin(fwr_muxer *muxer, int64_t first) {
    const int64_t time = to_microseconds(muxer, first);

    muxer->has_origin = true;
    if (muxer->segment && muxer->segment->from != INT64_MIN) {
        muxer->origin = muxer->segment->from;
        for (int i = 1; i < muxer->streams.count; i++)
            fwr_audio_output_skip(muxer->streams.tracks[i], to_track_time(muxer, i, muxer->origin));
    } else if (muxer->streams.count == 1 &&
               (first < 0 || time > (int64_t)MAX_START_TIME * AV_TIME_BASE)) {
        muxer->origin = first;
        fwr_notice(muxer->streams.log,
                   "%s starts at zero, with the frame whose timestamp is %" PRId64,
                   muxer->streams.name, first);
    }
}

fwr_status fwr_muxer_skip(fwr_muxer *muxer, const AVPacket *packet) {
    return write_audio(muxer, to_microseconds(muxer, packet->dts), false);
}

/* FFmpeg keeps a whole MP4 in memory until every track has a packet, which a commentary may not. */
static fwr_status flush_first_fragment(fwr_muxer *muxer, int64_t now) {
    const fwr_mux_streams *streams = &muxer->streams;

    if (!streams->container->mp4 || muxer->network || streams->first_subtitle < 3 ||
        muxer->valid_size > muxer->header_size ||
        now - to_microseconds(muxer, muxer->origin) < (int64_t)MAX_TRACK_WAIT * AV_TIME_BASE ||
        muxer->last_dts[1] == AV_NOPTS_VALUE)
        return FWR_OK;
    FWR_TRY(check(muxer, av_interleaved_write_frame(muxer->format, NULL)));
    return check(muxer, av_write_frame(muxer->format, NULL));
}

fwr_status fwr_muxer_write(fwr_muxer *muxer, AVPacket *packet) {
    const int64_t now = to_microseconds(muxer, packet->dts);
    const int64_t end = to_microseconds(muxer, av_sat_add64(packet->pts, packet->duration));

    if (!muxer->has_origin)
        choose_origin(muxer, packet->pts);
    if (!muxer->format)
        FWR_TRY(write_header(muxer));
    muxer->video_end = FWR_MAX(muxer->video_end, end);

    /* A live stream is not interleaved again, so earlier audio goes first. Otherwise the frame goes
     * first, so that its time is known if the audio closes a fragment. */
    if (muxer->streams.live && !muxer->streams.container->mp4)
        FWR_TRY(write_audio(muxer, now, false));
    FWR_TRY(write_packet(muxer, FWR_TRACK_VIDEO, packet));
    FWR_TRY(write_audio(muxer, now, false));
    return flush_first_fragment(muxer, now);
}

static fwr_status finalize_mp4(fwr_muxer *muxer) {
    const fwr_mp4_contents contents = {
        &muxer->streams, muxer->timings, (AVPacket **)(void *)muxer->subtitles.data,
        muxer->subtitles.size / sizeof(AVPacket *), to_microseconds(muxer, muxer->origin)};

    muxer->streams.end = muxer->video_end;
    fwr_av_clear_error();

    const fwr_status status = fwr_mp4_finalize(muxer->file, &contents);
    if (status == FWR_OK)
        return FWR_OK;
    return fwr_fail(status, "%s plays, but stays fragmented: %s", muxer->streams.name,
                    fwr_last_error());
}

static fwr_status write_last_audio(fwr_muxer *muxer) {
    muxer->views->ended = true;
    if (muxer->segment && muxer->segment->until != INT64_MAX)
        return write_audio(muxer, to_microseconds(muxer, muxer->segment->until) + MAX_AUDIO_DELAY,
                           false);
    return write_audio(muxer, muxer->video_end, true);
}

static fwr_status write_trailer(fwr_muxer *muxer) {
    reset_timeout(muxer);
    muxer->needs_trailer = false;
    FWR_TRY(check(muxer, av_write_trailer(muxer->format)));
    return muxer->network ? check(muxer, fwr_network_output_close(muxer->network, muxer->format))
                          : FWR_OK;
}

fwr_status fwr_muxer_finish(fwr_muxer *muxer) {
    fwr_status status = FWR_OK;

    if (!muxer->format)
        return FWR_OK;
    if (!muxer->failed)
        status = write_last_audio(muxer);
    if (!muxer->failed) {
        const fwr_status ended = write_trailer(muxer);

        fwr_mux_streams_log_clipping(&muxer->streams);
        status = status == FWR_OK ? ended : status;
    }

    /* A file that a full disk cut short stays fragmented, and plays. */
    if (status == FWR_OK && !muxer->failed && will_finalize(muxer))
        return finalize_mp4(muxer);
    return status;
}
