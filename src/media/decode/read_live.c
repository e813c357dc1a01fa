/* Decodes a live stream, connection after connection, and decides which frame each job gets and
 * when. Stream times are in ns, after discontinuities are removed. */
#include "media/decode/read_live.h"

#include "base/arith.h"
#include "base/first_error.h"
#include "base/os/clock.h"
#include "media/input/source.h"
#include "media/live/receiver.h"

/* How long a tick waits for a frame whose transit time is above the least. */
#define JITTER_ALLOWANCE FWR_MS(120)
/* A range ends this long after its time, even if the sender is silent. */
#define RANGE_END_TIMEOUT FWR_SECONDS(1)
#define AUDIO_LEAD FWR_SECONDS(1)

enum {
    FIRST_FRAME_TIMEOUTS = 4 /* a keyframe may be that many timeouts away */
};

typedef struct live_reader {
    fwr_frame_reader base;
    const fwr_input_container *container;
    const fwr_input_timing *timing;
    const fwr_frame_sync *sync;
    fwr_realtime *realtime;
    fwr_carried_track *audio;
    fwr_input_log *log;
    fwr_video_decoder *decoder;
    fwr_receiver *receiver;

    int connection;              /* whose packets the decoder is configured for */
    fwr_received_packet pending; /* has a packet while the previous connection's frames drain */
    int64_t arrival;             /* of the last packet that was decoded */
    fwr_first_error end;         /* of the receiver, once the decoder is being drained for it */

    AVFrame *current, *incoming;
    fwr_stream *stream; /* on which `current` becomes ready */
    int64_t pts, time;  /* of `current`, in the time base and in ns */
    bool unused;        /* it has been neither output nor dropped */

    bool playing;
    int64_t started_at;
    int64_t origin; /* the PTS that becomes output timestamp 0 */
    bool warned_of_silence;
} live_reader;

static fwr_status open_reader(fwr_frame_reader *reader, fwr_source *source,
                              fwr_video_decoder *decoder) {
    live_reader *r = (live_reader *)reader;

    r->container = &source->container;
    r->timing = &source->timing;
    r->sync = &source->sync;
    r->realtime = &source->realtime;
    r->audio = &source->audio;
    r->log = &source->log;
    r->decoder = decoder;
    r->current = av_frame_alloc();
    r->incoming = av_frame_alloc();
    if (!r->current || !r->incoming)
        return fwr_out_of_memory();

    const fwr_receiver_input input = {.container = r->container,
                                      .timing = r->timing,
                                      .audio = r->audio,
                                      .realtime = r->realtime,
                                      .log = r->log};
    return fwr_receiver_open(&input, fwr_source_take_demuxer(source), &r->receiver);
}

static void close_reader(fwr_frame_reader *reader) {
    live_reader *r = (live_reader *)reader;

    fwr_receiver_close(r->receiver);
    if (r->current)
        fwr_video_decoder_release(r->decoder, r->current);
    av_frame_free(&r->current);
    av_frame_free(&r->incoming);
    av_packet_free(&r->pending.packet);
}

static fwr_status send_pending(live_reader *r) {
    const fwr_status status = fwr_video_decoder_send(r->decoder, r->pending.packet);

    r->arrival = r->pending.arrival;
    av_packet_free(&r->pending.packet);
    return status;
}

/* The sender may have come back with another size or codec. */
static fwr_status switch_connection(live_reader *r) {
    AVCodecParameters *codecpar = avcodec_parameters_alloc();
    fwr_status status =
        codecpar ? fwr_receiver_copy_codecpar(r->receiver, codecpar) : fwr_out_of_memory();

    if (status == FWR_OK) {
        r->connection = r->pending.connection;
        status = fwr_video_decoder_reconfigure(r->decoder, codecpar);
    }
    avcodec_parameters_free(&codecpar);
    FWR_TRY(status);
    return send_pending(r);
}

/* Drains the decoder at the end of the stream, and before the first packet of a new connection. */
static fwr_status feed(live_reader *r, int64_t deadline) {
    const fwr_status status =
        fwr_receiver_take_video(r->receiver, deadline, r->playing, &r->pending);

    if (status == FWR_TIMEOUT)
        return status;
    if (status == FWR_OK && r->pending.connection == r->connection)
        return send_pending(r);

    fwr_first_error_keep(&r->end, status);
    return fwr_video_decoder_send(r->decoder, NULL);
}

static void make_incoming_current(live_reader *r) {
    const int64_t pts = r->incoming->best_effort_timestamp;

    if (!r->current->buf[0])
        r->pts = pts == AV_NOPTS_VALUE ? 0 : pts;
    else if (pts == AV_NOPTS_VALUE)
        r->pts += fwr_timing_frame_ticks(r->timing);
    else
        r->pts = FWR_MAX(pts, r->pts + 1);
    r->time = fwr_timestamp_to_ns(r->pts, r->timing->time_base);
    r->stream = r->decoder->stream;
    r->unused = true;

    fwr_video_decoder_release(r->decoder, r->current);
    av_frame_move_ref(r->current, r->incoming);
}

/* Makes the next frame the current one. FWR_TIMEOUT, with no message, if there is none by
 * `deadline`; FWR_END after the last. */
static fwr_status advance(live_reader *r, int64_t deadline) {
    for (;;) {
        const fwr_status status = fwr_video_decoder_receive(r->decoder, r->incoming);

        if (status == FWR_OK)
            make_incoming_current(r);
        if (status == FWR_TIMEOUT)
            FWR_TRY(feed(r, deadline));
        else if (status == FWR_END && r->pending.packet)
            FWR_TRY(switch_connection(r));
        else if (status == FWR_END && r->end.status >= FWR_ERR_USAGE)
            return fwr_first_error_status(&r->end);
        else
            return status;
    }
}

static fwr_status read_first(fwr_frame_reader *reader, fwr_decoded_frame *decoded) {
    live_reader *r = (live_reader *)reader;
    const fwr_timeout timeout = r->container->live->timeout;
    const bool bounded =
        fwr_receiver_can_reconnect(r->receiver) && timeout > 0 && timeout < FWR_SECONDS(86400);
    const fwr_status status =
        advance(r, bounded ? fwr_now() + FIRST_FRAME_TIMEOUTS * timeout : FWR_NEVER);

    if (status != FWR_OK && fwr_input_should_stop(&r->container->interrupt))
        return fwr_read_failure(r->log->name, -FWR_OS_INTERRUPTED);
    if (status == FWR_TIMEOUT)
        return fwr_fail(FWR_ERR_INPUT,
                        "%s sent no frame that could be decoded in %g s; have it send keyframes "
                        "more often, or give a longer timeout",
                        r->log->name, (double)timeout * FIRST_FRAME_TIMEOUTS / FWR_SECONDS(1));
    if (status == FWR_END)
        return fwr_timing_no_frame_error(r->timing, r->log->name, false);
    *decoded = (fwr_decoded_frame){r->current, 0, 0, r->stream};
    return status;
}

static bool has_constant_rate(const live_reader *r) {
    return r->realtime->steady || r->sync->reference || r->sync->secondaries;
}

/* How far this input's frames are delayed: its offset, less the least offset in its group. */
static int64_t sync_delay(const live_reader *r) {
    const fwr_frame_sync *reference = fwr_frame_sync_reference(r->sync);
    double least = reference->timing->offset;

    for (const fwr_frame_sync *other = reference->secondaries; other; other = other->next)
        least = FWR_MIN(least, other->timing->offset);
    return (int64_t)((r->timing->offset - least) * FWR_SECONDS(1));
}

static int64_t current_due(live_reader *r) {
    const fwr_clock_recovery clock = fwr_receiver_clock(r->receiver);

    return fwr_clock_recovery_due(&clock, r->time, r->arrival);
}

/* After a burst of frames, as at the start, lateness is tolerated for a while, and ever less. */
static int64_t catch_up_slack(int64_t since) {
    const int64_t left = FWR_CATCH_UP_TIME - (fwr_now() - since);

    return FWR_MAX(left, 0);
}

static bool is_current_late(live_reader *r) {
    return fwr_realtime_is_late(r->realtime, current_due(r), catch_up_slack(r->started_at));
}

/* Ignores the arrival time, since packets that were read while probing seem to arrive after it. */
static bool is_current_stale(live_reader *r) {
    const fwr_clock_recovery clock = fwr_receiver_clock(r->receiver);

    return clock.pacing == FWR_PACING_PUSH &&
           fwr_realtime_is_late(r->realtime, clock.anchor + r->time, 0);
}

/* Skips frames that are stale or before `start`. They do not count as dropped. */
static fwr_status skip_to_start(live_reader *r, int64_t start) {
    fwr_status status = FWR_OK;

    while (status == FWR_OK && r->time < start)
        status = advance(r, FWR_NEVER);
    FWR_TRY(status);
    while (status == FWR_OK && is_current_stale(r))
        status = advance(r, 0);
    return status == FWR_TIMEOUT || status == FWR_END ? FWR_OK : status;
}

static fwr_status start_playing(live_reader *r) {
    const fwr_input_timing *t = r->timing;
    const int64_t zero = fwr_realtime_zero(r->realtime);
    const int64_t period = fwr_receiver_clock(r->receiver).period;
    const int64_t skip = (int64_t)(r->realtime->start * FWR_SECONDS(1));
    const int64_t anchor =
        fwr_receiver_anchor_clock(r->receiver, r->time, zero, has_constant_rate(r));
    const int64_t waited = FWR_MAX(zero - anchor - r->time, 0);

    r->playing = true;
    r->started_at = fwr_now();
    if (has_constant_rate(r)) {
        const int64_t frames = (waited + skip + period / 2) / period;

        r->origin = r->pts + av_rescale_q(frames, av_inv_q(t->frame_rate), t->time_base);
    } else {
        FWR_TRY(skip_to_start(r, r->time + skip));
        r->origin = r->pts;
    }
    fwr_receiver_clear_discarded(r->receiver);
    return FWR_OK;
}

/* A receiver that can reconnect logs a silence itself. */
static void warn_if_silent(live_reader *r) {
    const fwr_timeout timeout = r->container->live->timeout;
    const bool silent = !fwr_receiver_can_reconnect(r->receiver) && timeout != FWR_FOREVER &&
                        fwr_now() - fwr_receiver_last_video_at(r->receiver) > timeout;

    if (silent && !r->warned_of_silence)
        fwr_warn(r->log->sink, "%s has been silent for %g s; waiting for more", r->log->name,
                 (double)timeout / FWR_SECONDS(1));
    r->warned_of_silence = silent;
}

static fwr_status await_next(live_reader *r) {
    const fwr_input_timing *t = r->timing;
    const int64_t end = fwr_timestamp_to_ns(av_sat_add64(r->origin, t->until), t->time_base);
    fwr_status status;

    while ((status = advance(r, fwr_now() + FWR_INTERRUPT_POLL)) == FWR_TIMEOUT) {
        warn_if_silent(r);
        if (t->until != INT64_MAX &&
            fwr_now() - RANGE_END_TIMEOUT > fwr_receiver_clock(r->receiver).anchor + end &&
            fwr_now() - RANGE_END_TIMEOUT > fwr_receiver_last_video_at(r->receiver))
            return FWR_END;
    }
    r->warned_of_silence = false;
    return status;
}

static fwr_status read_variable_rate(live_reader *r, int64_t number) {
    /* Each packet that the receiver discarded undecoded counts as one dropped job. */
    if (fwr_receiver_take_discarded(r->receiver))
        return FWR_DROPPED;
    if (!r->unused)
        FWR_TRY(await_next(r));
    if (r->pts - r->origin >= r->timing->until)
        return FWR_END;

    r->unused = false;
    if (fwr_realtime_should_drop(r->realtime, number && is_current_late(r)))
        return FWR_DROPPED;
    for (int64_t due; (due = current_due(r)) > fwr_now();)
        FWR_TRY(fwr_input_sleep_until(&r->container->interrupt,
                                      FWR_MIN(due, fwr_now() + FWR_INTERRUPT_POLL)));
    return FWR_OK;
}

/* `tick` is the output timestamp in ns. The reference input moves the group's playback clock as its
 * recovered clock drifts. */
static fwr_status read_constant_rate(live_reader *r, int64_t number, int64_t tick) {
    const fwr_clock_recovery clock = fwr_receiver_clock(r->receiver);
    fwr_playback_clock *playback = r->realtime->clock;

    if (!r->sync->reference) {
        const int64_t zero =
            clock.anchor + fwr_timestamp_to_ns(r->origin, r->timing->time_base) + sync_delay(r);

        if (zero < atomic_load(&playback->zero_at) - clock.period)
            atomic_store(&playback->stepped_at, fwr_now());
        atomic_store(&playback->zero_at, zero);
    }

    const int64_t due = fwr_realtime_zero(r->realtime) + tick;
    const int64_t wanted = due - sync_delay(r) - clock.anchor - clock.period / 2;
    fwr_status status = FWR_OK;

    if (number &&
        fwr_realtime_is_late(r->realtime, due, catch_up_slack(atomic_load(&playback->stepped_at))))
        return FWR_DROPPED;
    while (status == FWR_OK && r->time < wanted)
        status = advance(r, due + JITTER_ALLOWANCE);
    warn_if_silent(r);
    if (status != FWR_TIMEOUT && (status != FWR_END || number))
        FWR_TRY(status);
    return fwr_input_sleep_until(&r->container->interrupt, due);
}

/* Moves audio from the receiver to the sinks' FIFOs, up to the output timestamp `until` in ns. */
static fwr_status forward_audio(live_reader *r, int64_t until) {
    if (!r->audio->codecpar)
        return FWR_OK;

    const int64_t origin = av_rescale_q(r->origin, r->timing->time_base, r->audio->time_base);
    const int64_t limit = origin + fwr_ns_to_timestamp(until, r->audio->time_base);

    for (AVPacket *packet; (packet = fwr_receiver_take_audio(r->receiver, limit));) {
        fwr_shift_packet(packet, -origin);

        const fwr_status status = fwr_carried_track_push(r->audio, packet);
        av_packet_free(&packet);
        FWR_TRY(status);
    }
    return FWR_OK;
}

static fwr_status read_frame(fwr_frame_reader *reader, int64_t number, fwr_decoded_frame *decoded) {
    live_reader *r = (live_reader *)reader;
    const AVRational time_base = fwr_frame_sync_reference(r->sync)->timing->time_base;
    fwr_status status;
    int64_t pts;

    if (!r->playing)
        FWR_TRY(start_playing(r));
    if (has_constant_rate(r)) {
        pts = fwr_frame_sync_pts(r->sync, number);
        status = !r->sync->reference && pts >= r->timing->until
                     ? FWR_END
                     : read_constant_rate(r, number, fwr_timestamp_to_ns(pts, time_base));
    } else {
        status = read_variable_rate(r, number);
        pts = r->pts - r->origin;
    }

    FWR_TRY(forward_audio(r, fwr_timestamp_to_ns(pts, time_base) + AUDIO_LEAD));
    *decoded = (fwr_decoded_frame){r->current, pts, fwr_timing_frame_ticks(r->timing), r->stream};
    return status;
}

static void explain(const fwr_frame_reader *reader, char *text, size_t size) {
    const live_reader *r = (const live_reader *)reader;
    const int64_t silence = fwr_now() - fwr_receiver_last_video_at(r->receiver);

    snprintf(text, size, "%s, whose last frame came %.1f s ago", r->log->name,
             (double)silence / FWR_SECONDS(1));
}

const fwr_frame_reader_ops fwr_live_reader_ops = {.size = sizeof(live_reader),
                                                  .open = open_reader,
                                                  .close = close_reader,
                                                  .read_first = read_first,
                                                  .read = read_frame,
                                                  .explain = explain};
