/* The life of a live stream's connections. */
#include "media/live/receiver.h"

#include "base/arith.h"
#include "base/os/clock.h"
#include "media/ffmpeg/log.h"

#include <libavutil/avstring.h>

#define FIRST_PAUSE FWR_MS(250)
#define LONGEST_PAUSE FWR_SECONDS(4)

enum {
    LONGEST_GROUP = 300 /* packets */
};

static double in_seconds(int64_t time) {
    return (double)time / FWR_SECONDS(1);
}

/* Whatever such a stream says of its length is left over from the file that somebody plays out. */
static bool is_broadcast(const fwr_receiver *r) {
    static const char *const schemes[] = {"udp:", "rtp:", "srt:", "rist:", "rtmp"};
    bool found = false;

    for (int i = 0; i < FWR_COUNT(schemes); i++)
        found |= av_stristart(r->footage->url, schemes[i], NULL) != 0;
    return found && r->container.live->network;
}

/* A recording on a server would begin again with each connection. */
static bool has_an_end(const fwr_receiver *r) {
    AVFormatContext *format = r->demuxer->format;
    const bool sized =
        format->pb && !fwr_demuxer_is(r->demuxer, "hls,dash,sdp") && avio_size(format->pb) > 0;

    return !is_broadcast(r) && !av_stristart(r->footage->url, "tcp:", NULL) &&
           (format->duration > 0 || sized);
}

static fwr_tempo tempo_of(const fwr_receiver *r) {
    if (is_broadcast(r) || fwr_demuxer_is(r->demuxer, "rtsp,sdp,sap,v4l2"))
        return FWR_TEMPO_PUSHED;
    if (r->container.live->network && (has_an_end(r) || fwr_demuxer_is(r->demuxer, "hls,dash")))
        return FWR_TEMPO_PULLED;
    return FWR_TEMPO_UNKNOWN;
}

static bool has_same_audio(const fwr_receiver *r) {
    const AVCodecParameters *first = r->footage->recording.audio;

    if (!first || r->container.audio < 0)
        return false;

    const AVCodecParameters *now = r->demuxer->format->streams[r->container.audio]->codecpar;
    return now->codec_id == first->codec_id && now->sample_rate == first->sample_rate &&
           now->ch_layout.nb_channels == first->ch_layout.nb_channels;
}

static void begin_connection(fwr_receiver *r) {
    r->timestamped = !(r->container.format->flags & AVFMT_NOTIMESTAMPS);
    r->has_audio = has_same_audio(r);
    r->has_video = false;
    fwr_live_queue_discard(&r->early_audio, SIZE_MAX);
    r->keyless = LONGEST_GROUP;
    r->demuxer->deadline = r->reconnects ? fwr_deadline(r->container.live->timeout) : FWR_NEVER;
}

/* Returns FWR_END if the sender closed it, and FWR_TIMEOUT, with the reason, if it was lost. */
static fwr_status read_connection(fwr_receiver *r) {
    fwr_source *f = r->footage;
    fwr_status status;

    do {
        status = fwr_demuxer_read(r->demuxer, r->packet);
        if (status == FWR_OK)
            status = fwr_receiver_queue(r);
        if (r->demuxer->damaged)
            fwr_source_warn_damaged(f);
    } while (status == FWR_OK);

    if (status != FWR_END)
        return status;
    if (r->demuxer->timed_out)
        return fwr_fail(FWR_TIMEOUT, "%s has been silent for %g s", f->recording.name,
                        in_seconds(f->live.access.timeout));
    if (r->demuxer->cut_short && r->reconnects)
        return fwr_fail(FWR_TIMEOUT, "the connection to %s broke", f->recording.name);
    if (r->demuxer->cut_short)
        fwr_source_warn_cut_short(f);
    return fwr_fail(FWR_END, "%s was closed by its sender", f->recording.name);
}

static fwr_status adopt_connection(fwr_receiver *r) {
    AVCodecParameters *codec = avcodec_parameters_alloc();

    if (!codec || avcodec_parameters_copy(
                      codec, r->demuxer->format->streams[r->container.video]->codecpar) < 0) {
        avcodec_parameters_free(&codec);
        return fwr_out_of_memory();
    }
    begin_connection(r);
    if (r->footage->recording.audio && !r->has_audio)
        fwr_warn(r->footage->log, "%s no longer has the sound that it began with, so it is mute",
                 r->footage->recording.name);

    fwr_lock(&r->mutex);
    FFSWAP(AVCodecParameters *, r->codec, codec);
    r->connection++;
    r->clock.resumed_at = r->demuxer->connected_at;
    fwr_unlock(&r->mutex);
    avcodec_parameters_free(&codec);
    return FWR_OK;
}

/* FWR_TIMEOUT once it is time to give up. `*pause` doubles with each try. */
static fwr_status reconnect(fwr_receiver *r, int64_t deadline, int64_t *pause) {
    fwr_source *f = r->footage;
    fwr_status status;

    do {
        fwr_demuxer_close(&r->demuxer);
        for (const int64_t then = FWR_MIN(fwr_now() + *pause, deadline); fwr_now() < then;) {
            if (atomic_load(&f->interrupted) || atomic_load(&f->stopped))
                return FWR_END;
            fwr_sleep(FWR_LIVE_POLL);
        }
        if (fwr_now() >= deadline)
            return FWR_TIMEOUT;

        *pause = FWR_MIN(2 * *pause, LONGEST_PAUSE);
        fwr_av_clear_error();
        status = fwr_demuxer_probe(&r->container, &r->demuxer);
        if (status != FWR_OK)
            fwr_debug(f->log, "%s; trying again in %g s", fwr_last_error(), in_seconds(*pause));
    } while (status != FWR_OK && status != FWR_ERR_MEMORY);

    FWR_TRY(status);
    if (has_an_end(r))
        return FWR_END;
    fwr_notice(f->log, "%s is back after %.1f s", f->recording.name,
               in_seconds(fwr_now() - atomic_load(&r->heard_at)));
    return adopt_connection(r);
}

static fwr_status receive(fwr_receiver *r) {
    fwr_source *f = r->footage;
    const bool endless = r->reconnects && !has_an_end(r);
    int64_t pause = FIRST_PAUSE;
    char reason[sizeof r->message];

    for (;;) {
        const int64_t began = fwr_now();
        const fwr_status lost = read_connection(r);
        const bool may_return = lost == FWR_TIMEOUT || (lost == FWR_END && !f->live.access.device);

        if (atomic_load(&f->interrupted) || atomic_load(&f->stopped))
            return FWR_END;
        av_strlcpy(reason, fwr_last_error(), sizeof reason);

        fwr_status status = FWR_TIMEOUT;
        if (may_return && endless) {
            if (atomic_load(&r->heard_at) - began > LONGEST_PAUSE)
                pause = FIRST_PAUSE;
            if (f->live.reconnect_for == FWR_FOREVER || f->live.reconnect_for > pause)
                fwr_warn(f->log, "%s; connecting again", reason);
            status = reconnect(r, fwr_deadline(f->live.reconnect_for), &pause);
        }
        if (status == FWR_TIMEOUT && lost == FWR_TIMEOUT)
            return fwr_fail(FWR_ERR_INPUT, "%s%s; check its sender", reason,
                            endless ? ", and it did not come back" : "");
        if (status == FWR_TIMEOUT)
            return fwr_fail(lost, "%s", reason);
        FWR_TRY(status);
    }
}

static void *run(void *argument) {
    fwr_receiver *r = argument;
    const fwr_log *outer = fwr_av_enter(r->footage->log);

    fwr_av_redact(r->footage->url);
    const fwr_status status = receive(r);

    fwr_lock(&r->mutex);
    r->end = status == FWR_CANCELLED ? FWR_END : status;
    av_strlcpy(r->message, fwr_last_error(), sizeof r->message);
    fwr_wake_all(&r->changed);
    fwr_unlock(&r->mutex);

    fwr_demuxer_close(&r->demuxer);
    fwr_av_leave(outer);
    return NULL;
}

fwr_status fwr_receiver_open(fwr_receiver *r, fwr_source *f) {
    const fwr_live_access *access = &f->live.access;

    fwr_mutex_init(&r->mutex);
    fwr_cond_init(&r->changed);
    r->footage = f;
    r->container = f->container;
    r->container.interrupt_cb = (fwr_interrupt_cb){0};
    FFSWAP(fwr_demuxer *, r->demuxer, f->demuxer);
    r->demuxer->container = &r->container;

    r->reconnects = access->network || access->device || fwr_demuxer_is(r->demuxer, "sdp");
    r->clock.tempo = tempo_of(r);
    r->clock.period = fwr_timestamp_to_time(1, av_inv_q(f->frame_rate));
    r->heard_at = fwr_now();
    begin_connection(r);

    r->packet = av_packet_alloc();
    if (!r->packet)
        return fwr_out_of_memory();
    return fwr_thread_start(&r->thread, "fwr-receive", run, r);
}

void fwr_receiver_close(fwr_receiver *r) {
    if (!r->footage)
        return;
    atomic_store(&r->footage->interrupted, true);
    fwr_thread_join(&r->thread);

    fwr_demuxer_close(&r->demuxer);
    av_packet_free(&r->packet);
    avcodec_parameters_free(&r->codec);
    fwr_live_queue_free(&r->video);
    fwr_live_queue_free(&r->audio);
    fwr_live_queue_free(&r->early_audio);
    fwr_cond_destroy(&r->changed);
    fwr_mutex_destroy(&r->mutex);
}
