/* Decides which of a live stream's frames each job gets, and when. */
#include "media/decode/read_live.h"

#include "base/arith.h"
#include "base/os/clock.h"
#include "media/input/frame_sync.h"

/* How long a tick waits for a frame that is not as prompt as the promptest. */
#define GRACE FWR_MS(120)
/* A range ends this long after its time, even if the sender is silent. */
#define OVERTIME FWR_SECONDS(1)
#define AUDIO_AHEAD FWR_SECONDS(1)

enum {
    FIRST_FRAME_TIMEOUTS = 4 /* a key frame may be that many timeouts away */
};

fwr_status fwr_tuner_open(fwr_tuner *t, fwr_source *f, fwr_video_decoder *decoder) {
    t->footage = f;
    t->decoder = decoder;
    t->shown = av_frame_alloc();
    t->incoming = av_frame_alloc();
    if (!t->shown || !t->incoming)
        return fwr_out_of_memory();
    return fwr_receiver_open(&t->receiver, f);
}

void fwr_tuner_close(fwr_tuner *t) {
    fwr_receiver_close(&t->receiver);
    if (t->shown)
        fwr_video_decoder_release(t->decoder, t->shown);
    av_frame_free(&t->shown);
    av_frame_free(&t->incoming);
    av_packet_free(&t->pending.packet);
}

fwr_status fwr_tuner_begin(fwr_tuner *t, fwr_fetched *fetched) {
    fwr_source *f = t->footage;
    const fwr_timeout timeout = f->live.access.timeout;
    const bool bounded = t->receiver.reconnects && timeout > 0 && timeout < FWR_SECONDS(86400);
    const fwr_status status =
        fwr_tuner_advance(t, bounded ? fwr_now() + FIRST_FRAME_TIMEOUTS * timeout : FWR_NEVER);

    if (status != FWR_OK && fwr_live_is_halted(f))
        return fwr_read_failure(f->recording.name, -FWR_OS_INTERRUPTED);
    if (status == FWR_TIMEOUT)
        return fwr_fail(FWR_ERR_INPUT,
                        "%s sent no frame that could be decoded in %g s; have it send key frames "
                        "more often, or give a longer timeout",
                        f->recording.name, (double)timeout * FIRST_FRAME_TIMEOUTS / FWR_SECONDS(1));
    if (status == FWR_END)
        return fwr_source_no_frame(f, false);
    *fetched = (fwr_fetched){t->shown, 0, 0, t->stream};
    return status;
}

static bool is_steady(const fwr_source *f) {
    return f->live.steady || f->leader || f->followers;
}

static fwr_clock_recovery read_clock(fwr_tuner *t) {
    fwr_lock(&t->receiver.mutex);
    const fwr_clock_recovery clock = t->receiver.clock;
    fwr_unlock(&t->receiver.mutex);
    return clock;
}

/* How much earlier than the group's time this source's frames are taken, by the offsets. */
static int64_t lead_of(const fwr_source *f) {
    const fwr_source *leader = f->leader ? f->leader : f;
    double least = leader->offset;

    for (const fwr_source *other = leader->followers; other; other = other->next_follower)
        least = FWR_MIN(least, other->offset);
    return (int64_t)((f->offset - least) * FWR_SECONDS(1));
}

static int64_t due_of_shown(fwr_tuner *t) {
    const fwr_clock_recovery clock = read_clock(t);

    return fwr_clock_recovery_due(&clock, t->time, t->arrived_at);
}

/* Frames that came in a heap, as at the start, may be late for a while, if ever less so. */
static int64_t time_to_catch_up(int64_t since) {
    const int64_t left = FWR_CATCH_UP - (fwr_now() - since);

    return FWR_MAX(left, 0);
}

static bool is_shown_late(fwr_tuner *t) {
    return fwr_live_is_late(&t->footage->live, due_of_shown(t), time_to_catch_up(t->began_at));
}

/* What was read while the stream was studied seems to have arrived only after that. */
static bool is_shown_stale(fwr_tuner *t) {
    const fwr_clock_recovery clock = read_clock(t);

    return clock.tempo == FWR_TEMPO_PUSHED &&
           fwr_live_is_late(&t->footage->live, clock.anchor + t->time, 0);
}

/* Passes over what is stale or before `start`. None of that counts as dropped. */
static fwr_status find_first(fwr_tuner *t, int64_t start) {
    fwr_status status = FWR_OK;

    while (status == FWR_OK && t->time < start)
        status = fwr_tuner_advance(t, FWR_NEVER);
    FWR_TRY(status);
    while (status == FWR_OK && is_shown_stale(t))
        status = fwr_tuner_advance(t, 0);
    return status == FWR_TIMEOUT || status == FWR_END ? FWR_OK : status;
}

static fwr_status start_playing(fwr_tuner *t) {
    fwr_source *f = t->footage;
    fwr_receiver *r = &t->receiver;
    const int64_t zero = fwr_live_zero(f), period = read_clock(t).period;
    const int64_t skip = (int64_t)(f->live.start * FWR_SECONDS(1));

    fwr_lock(&r->mutex);
    if (!r->clock.anchored)
        r->clock.anchor = zero - t->time;
    r->clock.anchored = true;
    r->clock.counts_pauses |= is_steady(f);
    const int64_t waited = FWR_MAX(zero - r->clock.anchor - t->time, 0);
    fwr_unlock(&r->mutex);

    t->playing = true;
    t->began_at = fwr_now();
    if (is_steady(f)) {
        const int64_t frames = (waited + skip + period / 2) / period;

        t->origin = t->timestamp + av_rescale_q(frames, av_inv_q(f->frame_rate), f->time_base);
    } else {
        FWR_TRY(find_first(t, t->time + skip));
        t->origin = t->timestamp;
    }

    fwr_lock(&r->mutex);
    r->lost = 0;
    fwr_unlock(&r->mutex);
    return FWR_OK;
}

/* A source that reconnects has told of its silence already. */
static void say_silence(fwr_tuner *t) {
    const fwr_source *f = t->footage;
    const fwr_timeout timeout = f->live.access.timeout;
    const bool silent = !t->receiver.reconnects && timeout != FWR_FOREVER &&
                        fwr_now() - atomic_load(&t->receiver.heard_at) > timeout;

    if (silent && !t->said_silence)
        fwr_warn(f->log, "%s has been silent for %g s; waiting for more", f->recording.name,
                 (double)timeout / FWR_SECONDS(1));
    t->said_silence = silent;
}

/* Frames that were thrown away undecoded are counted as a job each. */
static bool owes_a_drop(fwr_tuner *t) {
    fwr_lock(&t->receiver.mutex);
    const bool owes = t->receiver.lost > 0;
    t->receiver.lost -= owes;
    fwr_unlock(&t->receiver.mutex);
    return owes;
}

static fwr_status await_next(fwr_tuner *t) {
    const fwr_source *f = t->footage;
    const int64_t end = fwr_timestamp_to_time(av_sat_add64(t->origin, f->until), f->time_base);
    fwr_status status;

    while ((status = fwr_tuner_advance(t, fwr_now() + FWR_LIVE_POLL)) == FWR_TIMEOUT) {
        say_silence(t);
        if (f->until != INT64_MAX && fwr_now() - OVERTIME > read_clock(t).anchor + end &&
            fwr_now() - OVERTIME > atomic_load(&t->receiver.heard_at))
            return FWR_END;
    }
    t->said_silence = false;
    return status;
}

static fwr_status fetch_own(fwr_tuner *t, int64_t number) {
    fwr_source *f = t->footage;

    if (owes_a_drop(t))
        return FWR_DROPPED;
    if (!t->fresh)
        FWR_TRY(await_next(t));
    if (t->timestamp - t->origin >= f->until)
        return FWR_END;

    t->fresh = false;
    if (fwr_live_drops(&f->live, number && is_shown_late(t)))
        return FWR_DROPPED;
    for (int64_t due; (due = due_of_shown(t)) > fwr_now();)
        FWR_TRY(fwr_live_sleep(f, FWR_MIN(due, fwr_now() + FWR_LIVE_POLL)));
    return FWR_OK;
}

/* `tick` is on the frames' clock. The leader moves that clock's zero as its own clock drifts. */
static fwr_status fetch_tick(fwr_tuner *t, int64_t number, int64_t tick) {
    fwr_source *f = t->footage;
    const fwr_clock_recovery clock = read_clock(t);

    fwr_live *group = &(f->leader ? f->leader : f)->live;

    if (!f->leader) {
        const int64_t zero =
            clock.anchor + fwr_timestamp_to_time(t->origin, f->time_base) + lead_of(f);

        if (zero < atomic_load(&group->zero_at) - clock.period)
            atomic_store(&group->hastened_at, fwr_now());
        atomic_store(&group->zero_at, zero);
    }

    const int64_t due = fwr_live_zero(f) + tick;
    const int64_t wanted = due - lead_of(f) - clock.anchor - clock.period / 2;
    fwr_status status = FWR_OK;

    if (number &&
        fwr_live_is_late(&f->live, due, time_to_catch_up(atomic_load(&group->hastened_at))))
        return FWR_DROPPED;
    while (status == FWR_OK && t->time < wanted)
        status = fwr_tuner_advance(t, due + GRACE);
    say_silence(t);
    if (status != FWR_TIMEOUT && (status != FWR_END || number))
        FWR_TRY(status);
    return fwr_live_sleep(f, due);
}

/* As far as `until`, on the frames' clock. */
static fwr_status pass_audio_on(fwr_tuner *t, int64_t until) {
    fwr_source *f = t->footage;
    fwr_status status = FWR_OK;

    for (fwr_arrival audio; status == FWR_OK && f->recording.audio;) {
        const AVRational time_base = f->recording.audio_time_base;
        const int64_t origin = av_rescale_q(t->origin, f->time_base, time_base);
        const int64_t reach = origin + fwr_time_to_timestamp(until, time_base);

        fwr_lock(&t->receiver.mutex);
        const bool due = fwr_live_queue_peek(&t->receiver.audio, 0, &audio) &&
                         audio.packet->pts < reach &&
                         fwr_live_queue_pop(&t->receiver.audio, &audio);
        fwr_unlock(&t->receiver.mutex);
        if (!due)
            break;

        fwr_shift_packet(audio.packet, -origin);
        status = fwr_audio_queues_put(f, audio.packet);
        av_packet_free(&audio.packet);
    }
    return status;
}

fwr_status fwr_tuner_fetch(fwr_tuner *t, int64_t number, fwr_fetched *fetched) {
    fwr_source *f = t->footage;
    const fwr_source *leader = f->leader ? f->leader : f;
    fwr_status status;
    int64_t pts;

    if (!t->playing)
        FWR_TRY(start_playing(t));
    if (is_steady(f)) {
        pts = fwr_frame_sync_leaders_pts(leader, number);
        status = !f->leader && pts >= f->until
                     ? FWR_END
                     : fetch_tick(t, number, fwr_timestamp_to_time(pts, leader->time_base));
    } else {
        status = fetch_own(t, number);
        pts = t->timestamp - t->origin;
    }

    FWR_TRY(pass_audio_on(t, fwr_timestamp_to_time(pts, leader->time_base) + AUDIO_AHEAD));
    *fetched = (fwr_fetched){t->shown, pts, fwr_source_frame_ticks(f), t->stream};
    return status;
}
