/* Reads a live stream's connections on a thread, and queues their packets for the decoder. */
#include "media/live/receiver.h"

#include "base/arith.h"
#include "base/first_error.h"
#include "base/os/clock.h"
#include "media/ffmpeg/log.h"

#include <libavutil/avstring.h>

#define MIN_BACKOFF FWR_MS(250)
#define MAX_BACKOFF FWR_SECONDS(4)

/* Audio that is further from the video is past a discontinuity that the video has yet to reach. */
#define MAX_AUDIO_SKEW FWR_SECONDS(10)

enum {
    MAX_GOP_PACKETS = 300,
    MAX_AUDIO_PACKETS = 2048,
};

struct fwr_receiver {
    fwr_receiver_input input;
    const fwr_live_input *live;
    fwr_thread thread;
    bool can_reconnect;
    atomic_llong last_video_at;

    /* The thread's own, about the current connection. */
    fwr_input_container container;
    fwr_demuxer *demuxer;
    AVPacket *packet;
    bool has_timestamps;
    bool has_audio;               /* in the first connection's format */
    bool has_video;               /* a video packet has come */
    fwr_packet_queue early_audio; /* came before that, so its timestamps cannot be corrected yet */
    int64_t next_time;            /* for a packet with no timestamp */
    int keyframe_wait;            /* packets that may yet be skipped while awaiting a keyframe */

    fwr_mutex mutex; /* guards the rest */
    fwr_cond changed;
    fwr_packet_queue video, audio;
    fwr_clock_recovery clock;
    int connection;
    AVCodecParameters *codecpar; /* of the latest connection's video, if that is not the first */
    int64_t discarded;           /* video packets that are not yet counted as dropped frames */
    fwr_first_error end;         /* FWR_OK while the thread runs */
};

/* The producer's side of the queues. The mutex is held, up to queue_packet(). */

static bool is_keyframe(const fwr_received_packet *item) {
    return item->packet->flags & AV_PKT_FLAG_KEY;
}

static AVRational packet_time_base(const fwr_receiver *r) {
    return fwr_demuxer_stream(r->demuxer, r->packet->stream_index)->time_base;
}

static void correct_timestamps(fwr_receiver *r, AVRational time_base) {
    av_packet_rescale_ts(r->packet, packet_time_base(r), time_base);
    fwr_shift_packet(r->packet, fwr_ns_to_timestamp(r->clock.shift, time_base));
}

static bool is_far_from_video(const fwr_receiver *r) {
    return r->packet->pts != AV_NOPTS_VALUE &&
           llabs(fwr_timestamp_to_ns(r->packet->pts, packet_time_base(r)) + r->clock.shift -
                 r->clock.last) > MAX_AUDIO_SKEW;
}

static fwr_status queue_audio(fwr_receiver *r) {
    const fwr_received_packet item = {.packet = r->packet};

    if (r->has_audio && !r->has_video && !fwr_packet_queue_is_full(&r->early_audio))
        return fwr_packet_queue_push(&r->early_audio, item);
    if (!r->has_audio || !r->has_video || is_far_from_video(r))
        return FWR_OK;

    /* RTP flags no keyframes, and FFmpeg 7 does not assume that each AAC packet is one. */
    if (r->input.audio->codecpar->codec_id == AV_CODEC_ID_AAC)
        r->packet->flags |= AV_PKT_FLAG_KEY;
    correct_timestamps(r, r->input.audio->time_base);
    r->packet->stream_index = r->input.container->audio;
    if (fwr_packet_queue_is_full(&r->audio))
        fwr_packet_queue_discard(&r->audio, 1);
    return fwr_packet_queue_push(&r->audio, item);
}

static void discard_video(fwr_receiver *r, size_t count) {
    fwr_packet_queue_discard(&r->video, count);
    r->discarded += (int64_t)count;
}

static void discard_oldest_gop(fwr_receiver *r) {
    fwr_received_packet item;
    size_t count = 1;

    while (fwr_packet_queue_peek(&r->video, count, &item) && !is_keyframe(&item))
        count++;
    discard_video(r, count);
}

/* Audio may have many more packets than video, and its queue would then overflow first. */
static bool is_full(const fwr_receiver *r) {
    return fwr_packet_queue_is_full(&r->video) ||
           (fwr_packet_queue_count(&r->video) &&
            fwr_packet_queue_count(&r->audio) > MAX_AUDIO_PACKETS);
}

/* A sender that pushes cannot be slowed, so its oldest GOPs go. Returns whether it had to wait. */
static bool free_or_await_space(fwr_receiver *r) {
    const bool may_discard =
        r->clock.pacing == FWR_PACING_PUSH && r->input.realtime->max_delay != FWR_FOREVER;
    bool waited = false;

    while (may_discard && fwr_packet_queue_is_full(&r->video))
        discard_oldest_gop(r);
    while (!may_discard && is_full(r) && !fwr_demuxer_io_should_stop(&r->demuxer->io)) {
        fwr_cond_wait(&r->changed, &r->mutex, fwr_now() + FWR_INTERRUPT_POLL);
        waited = true;
    }
    return waited;
}

static fwr_status queue_video(fwr_receiver *r) {
    const AVRational time_base = r->input.timing->time_base;
    AVPacket *packet = r->packet;
    const int64_t dts = packet->dts != AV_NOPTS_VALUE ? packet->dts : packet->pts;
    const bool timestamped = r->has_timestamps && dts != AV_NOPTS_VALUE;
    const int64_t time = timestamped ? fwr_timestamp_to_ns(dts, packet_time_base(r)) : r->next_time;
    const bool backpressure = free_or_await_space(r);
    const int64_t now = fwr_now();

    if (fwr_packet_queue_is_full(&r->video))
        return FWR_END;
    r->next_time = time + r->clock.period;
    r->has_video = true;
    r->clock.stalls_are_discontinuities |= !r->has_timestamps;
    fwr_clock_recovery_update(&r->clock, time, now, backpressure);
    atomic_store(&r->last_video_at, now);

    correct_timestamps(r, time_base);
    if (!timestamped) {
        packet->pts = AV_NOPTS_VALUE;
        packet->dts = fwr_ns_to_timestamp(time + r->clock.shift, time_base);
        packet->duration = 0;
    }

    /* Packets before the first keyframe would decode to grey, but some streams never flag one. */
    r->keyframe_wait = packet->flags & AV_PKT_FLAG_KEY ? 0 : FWR_MAX(r->keyframe_wait - 1, 0);
    if (r->keyframe_wait)
        return FWR_OK;
    return fwr_packet_queue_push(
        &r->video, (fwr_received_packet){packet, time + r->clock.shift, now, r->connection});
}

static fwr_status queue_early_audio(fwr_receiver *r) {
    for (fwr_received_packet audio; fwr_packet_queue_pop(&r->early_audio, &audio);) {
        av_packet_unref(r->packet);
        av_packet_move_ref(r->packet, audio.packet);
        av_packet_free(&audio.packet);
        FWR_TRY(queue_audio(r));
    }
    return FWR_OK;
}

static fwr_status queue_packet(fwr_receiver *r) {
    const bool video = r->packet->stream_index == r->container.video;

    if (video)
        r->demuxer->io.deadline = FWR_NEVER;
    fwr_lock(&r->mutex);
    fwr_status status = video ? queue_video(r) : queue_audio(r);
    if (video && status == FWR_OK)
        status = queue_early_audio(r);
    const int64_t due = fwr_clock_recovery_due(&r->clock, r->clock.last, r->clock.last_arrival);
    fwr_cond_broadcast(&r->changed);
    fwr_unlock(&r->mutex);

    /* The timeout counts from when this packet is due, so that a playlist's next segment is not
     * overdue while the last one still plays. */
    if (video && r->can_reconnect && r->live->timeout != FWR_FOREVER)
        r->demuxer->io.deadline = av_sat_add64(due, r->live->timeout);
    return status;
}

/* Connections. */

static double in_seconds(int64_t ns) {
    return (double)ns / FWR_SECONDS(1);
}

static bool is_stopping(const fwr_receiver *r) {
    return fwr_input_should_stop(&r->container.interrupt);
}

/* Any duration that such a stream states is left over from a file that the sender plays out. */
static bool is_broadcast(const fwr_receiver *r) {
    static const char *const schemes[] = {"udp:", "rtp:", "srt:", "rist:", "rtmp"};
    bool found = false;

    for (int i = 0; i < FWR_COUNT(schemes); i++)
        found |= av_stristart(r->live->url, schemes[i], NULL) != 0;
    return found && r->live->network;
}

/* A recording on a server, which would start over with each connection. */
static bool is_finite(const fwr_receiver *r) {
    AVFormatContext *format = r->demuxer->io.format;
    const bool sized =
        format->pb && !fwr_demuxer_is(r->demuxer, "hls,dash,sdp") && avio_size(format->pb) > 0;

    return !is_broadcast(r) && !av_stristart(r->live->url, "tcp:", NULL) &&
           (format->duration > 0 || sized);
}

static fwr_pacing pacing_of(const fwr_receiver *r) {
    if (is_broadcast(r) || fwr_demuxer_is(r->demuxer, "rtsp,sdp,sap,v4l2"))
        return FWR_PACING_PUSH;
    if (r->live->network && (is_finite(r) || fwr_demuxer_is(r->demuxer, "hls,dash")))
        return FWR_PACING_PULL;
    return FWR_PACING_UNKNOWN;
}

static void begin_connection(fwr_receiver *r) {
    const AVCodecParameters *first_audio = r->input.audio->codecpar;

    r->has_timestamps = !(r->container.format->flags & AVFMT_NOTIMESTAMPS);
    r->has_audio = first_audio && r->container.audio >= 0 &&
                   fwr_audio_formats_match(
                       first_audio, fwr_demuxer_stream(r->demuxer, r->container.audio)->codecpar);
    r->has_video = false;
    fwr_packet_queue_discard(&r->early_audio, SIZE_MAX);
    r->keyframe_wait = MAX_GOP_PACKETS;
    r->demuxer->io.deadline = r->can_reconnect ? fwr_deadline(r->live->timeout) : FWR_NEVER;
}

/* Returns FWR_END if the sender closed it, and FWR_TIMEOUT, with the reason, if it was lost. */
static fwr_status read_connection(fwr_receiver *r) {
    fwr_input_log *log = r->input.log;
    fwr_status status;

    do {
        status = fwr_demuxer_read(r->demuxer, r->packet);
        if (status == FWR_OK)
            status = queue_packet(r);
        if (r->demuxer->damaged)
            fwr_input_log_damaged(log);
    } while (status == FWR_OK);

    if (status != FWR_END)
        return status;
    if (r->demuxer->io.timed_out)
        return fwr_fail(FWR_TIMEOUT, "%s has been silent for %g s", log->name,
                        in_seconds(r->live->timeout));
    if (r->demuxer->truncated && r->can_reconnect)
        return fwr_fail(FWR_TIMEOUT, "the connection to %s broke", log->name);
    if (r->demuxer->truncated)
        fwr_input_log_truncated(log);
    return fwr_fail(FWR_END, "%s was closed by its sender", log->name);
}

static fwr_status begin_reconnection(fwr_receiver *r) {
    const AVStream *video = fwr_demuxer_stream(r->demuxer, r->container.video);
    AVCodecParameters *codecpar = avcodec_parameters_alloc();

    if (!codecpar || avcodec_parameters_copy(codecpar, video->codecpar) < 0) {
        avcodec_parameters_free(&codecpar);
        return fwr_out_of_memory();
    }
    begin_connection(r);
    if (r->input.audio->codecpar && !r->has_audio)
        fwr_warn(r->input.log->sink, "%s no longer has the audio that it began with, so it is mute",
                 r->input.log->name);

    fwr_lock(&r->mutex);
    FFSWAP(AVCodecParameters *, r->codecpar, codecpar);
    r->connection++;
    r->clock.reconnected_at = r->demuxer->io.connected_at;
    fwr_unlock(&r->mutex);
    avcodec_parameters_free(&codecpar);
    return FWR_OK;
}

/* FWR_TIMEOUT once it is time to give up. `*backoff` doubles with each attempt. */
static fwr_status reconnect(fwr_receiver *r, int64_t deadline, int64_t *backoff) {
    const fwr_input_log *log = r->input.log;
    fwr_status status;

    do {
        fwr_demuxer_close(&r->demuxer);
        for (const int64_t then = FWR_MIN(fwr_now() + *backoff, deadline); fwr_now() < then;) {
            if (is_stopping(r))
                return FWR_END;
            fwr_sleep(FWR_INTERRUPT_POLL);
        }
        if (fwr_now() >= deadline)
            return FWR_TIMEOUT;

        *backoff = FWR_MIN(2 * *backoff, MAX_BACKOFF);
        fwr_av_clear_error();
        status = fwr_demuxer_probe(&r->container, &r->demuxer);
        if (status != FWR_OK)
            fwr_debug(log->sink, "%s; trying again in %g s", fwr_last_error(),
                      in_seconds(*backoff));
    } while (status != FWR_OK && status != FWR_ERR_MEMORY);

    FWR_TRY(status);
    if (is_finite(r))
        return FWR_END;
    fwr_notice(log->sink, "%s is back after %.1f s", log->name,
               in_seconds(fwr_now() - atomic_load(&r->last_video_at)));
    return begin_reconnection(r);
}

/* Never returns FWR_OK. */
static fwr_status receive(fwr_receiver *r) {
    const fwr_live_input *live = r->live;
    const bool endless = r->can_reconnect && !is_finite(r);
    int64_t backoff = MIN_BACKOFF;
    char reason[FWR_MESSAGE_SIZE];

    for (;;) {
        const int64_t began = fwr_now();
        const fwr_status lost = read_connection(r);
        const bool may_return = lost == FWR_TIMEOUT || (lost == FWR_END && !live->device);

        if (is_stopping(r))
            return FWR_END;
        av_strlcpy(reason, fwr_last_error(), sizeof reason);

        fwr_status status = FWR_TIMEOUT;
        if (may_return && endless) {
            if (atomic_load(&r->last_video_at) - began > MAX_BACKOFF)
                backoff = MIN_BACKOFF;
            if (live->reconnect_for == FWR_FOREVER || live->reconnect_for > backoff)
                fwr_warn(r->input.log->sink, "%s; connecting again", reason);
            status = reconnect(r, fwr_deadline(live->reconnect_for), &backoff);
        }
        if (status == FWR_TIMEOUT && lost == FWR_TIMEOUT)
            return fwr_fail(FWR_ERR_INPUT, "%s%s; check its sender", reason,
                            endless ? ", and it did not come back" : "");
        if (status == FWR_TIMEOUT)
            return fwr_fail(lost, "%s", reason);
        FWR_TRY(status);
    }
}

static void *thread_main(void *argument) {
    fwr_receiver *r = argument;
    const fwr_log *outer = fwr_av_enter(r->input.log->sink);

    fwr_av_redact(r->live->url);
    const fwr_status status = receive(r);

    fwr_lock(&r->mutex);
    fwr_first_error_keep(&r->end, status == FWR_CANCELLED ? FWR_END : status);
    fwr_cond_broadcast(&r->changed);
    fwr_unlock(&r->mutex);

    fwr_demuxer_close(&r->demuxer);
    fwr_av_leave(outer);
    return NULL;
}

fwr_status fwr_receiver_open(const fwr_receiver_input *input, fwr_demuxer *demuxer,
                             fwr_receiver **receiver) {
    fwr_receiver *r = av_mallocz(sizeof *r);

    *receiver = r;
    if (!r) {
        fwr_demuxer_close(&demuxer);
        return fwr_out_of_memory();
    }
    fwr_mutex_init(&r->mutex);
    fwr_cond_init(&r->changed);
    r->input = *input;
    r->live = input->container->live;

    /* Each connection is probed anew, and the callback is not for this thread. */
    r->container = *input->container;
    r->container.interrupt.callback = (fwr_interrupt_cb){0};
    r->demuxer = demuxer;
    r->demuxer->io.container = &r->container;

    r->can_reconnect = r->live->network || r->live->device || fwr_demuxer_is(demuxer, "sdp");
    r->clock.pacing = pacing_of(r);
    r->clock.period = fwr_timestamp_to_ns(1, av_inv_q(input->timing->frame_rate));
    r->last_video_at = fwr_now();
    begin_connection(r);

    r->packet = av_packet_alloc();
    if (!r->packet)
        return fwr_out_of_memory();
    return fwr_thread_start(&r->thread, "fwr-receive", thread_main, r);
}

void fwr_receiver_close(fwr_receiver *r) {
    if (!r)
        return;
    atomic_store(&r->input.container->interrupt.flags->interrupted, true);
    fwr_thread_join(&r->thread);

    fwr_demuxer_close(&r->demuxer);
    av_packet_free(&r->packet);
    avcodec_parameters_free(&r->codecpar);
    fwr_packet_queue_free(&r->video);
    fwr_packet_queue_free(&r->audio);
    fwr_packet_queue_free(&r->early_audio);
    fwr_cond_destroy(&r->changed);
    fwr_mutex_destroy(&r->mutex);
    av_free(r);
}

/* The consumer's side. */

/* Discards up to the last keyframe that is itself too late to catch up with. */
static void skip_late_gops(fwr_receiver *r) {
    fwr_received_packet item;
    size_t keyframe = 0;

    for (size_t i = 0; fwr_packet_queue_peek(&r->video, i, &item); i++) {
        const int64_t due = fwr_clock_recovery_due(&r->clock, item.timestamp, item.arrival);

        if (!fwr_realtime_is_late(r->input.realtime, due, FWR_CATCH_UP_TIME))
            break;
        if (is_keyframe(&item))
            keyframe = i;
    }
    discard_video(r, keyframe);
}

fwr_status fwr_receiver_take_video(fwr_receiver *r, int64_t deadline, bool skip_late,
                                   fwr_received_packet *item) {
    for (;;) {
        fwr_status status = FWR_TIMEOUT;

        if (fwr_input_should_stop(&r->input.container->interrupt))
            return FWR_END;
        fwr_lock(&r->mutex);
        if (!fwr_packet_queue_count(&r->video) && r->end.status == FWR_OK)
            fwr_cond_wait(&r->changed, &r->mutex,
                          FWR_MIN(deadline, fwr_now() + FWR_INTERRUPT_POLL));
        if (skip_late)
            skip_late_gops(r);
        if (fwr_packet_queue_pop(&r->video, item))
            status = FWR_OK;
        else if (r->end.status != FWR_OK)
            status = fwr_first_error_status(&r->end);
        fwr_cond_broadcast(&r->changed);
        fwr_unlock(&r->mutex);

        if (status != FWR_TIMEOUT || fwr_now() >= deadline)
            return status;
    }
}

AVPacket *fwr_receiver_take_audio(fwr_receiver *r, int64_t until) {
    fwr_received_packet item;

    fwr_lock(&r->mutex);
    const bool due = fwr_packet_queue_peek(&r->audio, 0, &item) && item.packet->pts < until &&
                     fwr_packet_queue_pop(&r->audio, &item);
    fwr_unlock(&r->mutex);
    return due ? item.packet : NULL;
}

fwr_status fwr_receiver_copy_codecpar(fwr_receiver *r, AVCodecParameters *codecpar) {
    fwr_lock(&r->mutex);
    const int code = avcodec_parameters_copy(codecpar, r->codecpar);
    fwr_unlock(&r->mutex);
    return code < 0 ? fwr_out_of_memory() : FWR_OK;
}

int64_t fwr_receiver_anchor_clock(fwr_receiver *r, int64_t time, int64_t due, bool count_pauses) {
    fwr_lock(&r->mutex);
    if (!r->clock.anchored)
        r->clock.anchor = due - time;
    r->clock.anchored = true;
    r->clock.stalls_are_discontinuities |= count_pauses;
    const int64_t anchor = r->clock.anchor;
    fwr_unlock(&r->mutex);
    return anchor;
}

fwr_clock_recovery fwr_receiver_clock(fwr_receiver *r) {
    fwr_lock(&r->mutex);
    const fwr_clock_recovery clock = r->clock;
    fwr_unlock(&r->mutex);
    return clock;
}

bool fwr_receiver_take_discarded(fwr_receiver *r) {
    fwr_lock(&r->mutex);
    const bool any = r->discarded > 0;
    r->discarded -= any;
    fwr_unlock(&r->mutex);
    return any;
}

void fwr_receiver_clear_discarded(fwr_receiver *r) {
    fwr_lock(&r->mutex);
    r->discarded = 0;
    fwr_unlock(&r->mutex);
}

bool fwr_receiver_can_reconnect(const fwr_receiver *r) {
    return r->can_reconnect;
}

int64_t fwr_receiver_last_video_at(const fwr_receiver *r) {
    return atomic_load(&r->last_video_at);
}
