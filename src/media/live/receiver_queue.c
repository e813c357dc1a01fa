/* Both ends of a receiver's queues: what goes in is restamped, and what is late is thrown away. */
#include "base/arith.h"
#include "base/os/clock.h"
#include "media/live/receiver.h"

/* Sound that is further from the video belongs to a clock that the video has not jumped to yet. */
#define AUDIO_REACH FWR_SECONDS(10)

enum {
    AUDIO_BACKLOG = 2048 /* packets */
};

static bool is_key(const fwr_arrival *arrival) {
    return arrival->packet->flags & AV_PKT_FLAG_KEY;
}

static AVRational own_time_base(const fwr_receiver *r) {
    return r->demuxer->format->streams[r->packet->stream_index]->time_base;
}

static void restamp(fwr_receiver *r, AVRational time_base) {
    av_packet_rescale_ts(r->packet, own_time_base(r), time_base);
    fwr_shift_packet(r->packet, fwr_time_to_timestamp(r->clock.shift, time_base));
}

/* With the lock, as are all that follow. */
static bool is_out_of_reach(const fwr_receiver *r) {
    return r->packet->pts != AV_NOPTS_VALUE &&
           llabs(fwr_timestamp_to_time(r->packet->pts, own_time_base(r)) + r->clock.shift -
                 r->clock.last) > AUDIO_REACH;
}

static fwr_status queue_audio(fwr_receiver *r) {
    AVPacket *packet = r->packet;

    if (r->has_audio && !r->has_video && !fwr_live_queue_is_full(&r->early_audio))
        return fwr_live_queue_push(&r->early_audio, (fwr_arrival){.packet = packet});
    if (!r->has_audio || !r->has_video || is_out_of_reach(r))
        return FWR_OK;

    /* RTP marks no keys, and FFmpeg 7 no longer takes each packet of AAC for one. */
    if (r->footage->recording.audio->codec_id == AV_CODEC_ID_AAC)
        packet->flags |= AV_PKT_FLAG_KEY;
    restamp(r, r->footage->recording.audio_time_base);
    packet->stream_index = r->footage->container.audio;
    if (fwr_live_queue_is_full(&r->audio))
        fwr_live_queue_discard(&r->audio, 1);
    return fwr_live_queue_push(&r->audio, (fwr_arrival){.packet = packet});
}

static void discard_video(fwr_receiver *r, size_t count) {
    fwr_live_queue_discard(&r->video, count);
    r->lost += (int64_t)count;
}

/* A sender that cannot be held back loses its oldest group of pictures. */
static void discard_group(fwr_receiver *r) {
    fwr_arrival arrival;
    size_t count = 1;

    while (fwr_live_queue_peek(&r->video, count, &arrival) && !is_key(&arrival))
        count++;
    discard_video(r, count);
}

/* Sound is about to be lost long before video is, where its packets are the more. */
static bool is_full(const fwr_receiver *r) {
    return fwr_live_queue_is_full(&r->video) ||
           (fwr_live_queue_count(&r->video) && fwr_live_queue_count(&r->audio) > AUDIO_BACKLOG);
}

/* Says whether it had to wait. */
static bool make_room(fwr_receiver *r) {
    const bool may_lose =
        r->clock.tempo == FWR_TEMPO_PUSHED && r->footage->live.max_delay != FWR_FOREVER;
    bool waited = false;

    while (may_lose && fwr_live_queue_is_full(&r->video))
        discard_group(r);
    while (!may_lose && is_full(r) && !fwr_demuxer_halted(r->demuxer)) {
        fwr_cond_wait(&r->changed, &r->mutex, fwr_now() + FWR_LIVE_POLL);
        waited = true;
    }
    return waited;
}

static fwr_status queue_video(fwr_receiver *r) {
    const AVRational time_base = r->footage->time_base;
    AVPacket *packet = r->packet;
    const int64_t own = packet->dts != AV_NOPTS_VALUE ? packet->dts : packet->pts;
    const bool timestamped = r->timestamped && own != AV_NOPTS_VALUE;
    const int64_t time = timestamped ? fwr_timestamp_to_time(own, own_time_base(r)) : r->next_time;
    const bool held_up = make_room(r);
    const int64_t now = fwr_now();

    if (fwr_live_queue_is_full(&r->video))
        return FWR_END;
    r->next_time = time + r->clock.period;
    r->has_video = true;
    r->clock.counts_pauses |= !r->timestamped;
    fwr_clock_recovery_take(&r->clock, time, now, held_up);
    atomic_store(&r->heard_at, now);

    restamp(r, time_base);
    if (!timestamped) {
        packet->pts = AV_NOPTS_VALUE;
        packet->dts = fwr_time_to_timestamp(time + r->clock.shift, time_base);
        packet->duration = 0;
    }

    /* What precedes a key frame would decode to grey, but some streams never mark one. */
    r->keyless = packet->flags & AV_PKT_FLAG_KEY ? 0 : FWR_MAX(r->keyless - 1, 0);
    if (r->keyless)
        return FWR_OK;
    return fwr_live_queue_push(&r->video,
                               (fwr_arrival){packet, time + r->clock.shift, now, r->connection});
}

static fwr_status queue_early_audio(fwr_receiver *r) {
    for (fwr_arrival audio; fwr_live_queue_pop(&r->early_audio, &audio);) {
        av_packet_unref(r->packet);
        av_packet_move_ref(r->packet, audio.packet);
        av_packet_free(&audio.packet);
        FWR_TRY(queue_audio(r));
    }
    return FWR_OK;
}

fwr_status fwr_receiver_queue(fwr_receiver *r) {
    const bool video = r->packet->stream_index == r->container.video;

    if (video)
        r->demuxer->deadline = FWR_NEVER;
    fwr_lock(&r->mutex);
    fwr_status status = video ? queue_video(r) : queue_audio(r);
    if (video && status == FWR_OK)
        status = queue_early_audio(r);
    const int64_t due = fwr_clock_recovery_due(&r->clock, r->clock.last, r->clock.last_arrival);
    fwr_wake_all(&r->changed);
    fwr_unlock(&r->mutex);

    /* A playlist's next piece is not missed while the last one still plays. */
    if (video && r->reconnects && r->footage->live.access.timeout != FWR_FOREVER)
        r->demuxer->deadline = av_sat_add64(due, r->footage->live.access.timeout);
    return status;
}

static void skip_late_groups(fwr_receiver *r) {
    const fwr_live *live = &r->footage->live;
    fwr_arrival next;
    size_t key = 0;

    for (size_t place = 0;
         fwr_live_queue_peek(&r->video, place, &next) &&
         fwr_live_is_late(live, fwr_clock_recovery_due(&r->clock, next.timestamp, next.at),
                          FWR_CATCH_UP);
         place++) {
        if (is_key(&next))
            key = place;
    }
    discard_video(r, key);
}

fwr_status fwr_receiver_take(fwr_receiver *r, int64_t deadline, bool hurry, fwr_arrival *arrival) {
    for (;;) {
        fwr_status status = FWR_TIMEOUT;

        if (fwr_live_is_halted(r->footage))
            return FWR_END;
        fwr_lock(&r->mutex);
        if (!fwr_live_queue_count(&r->video) && r->end == FWR_OK)
            fwr_cond_wait(&r->changed, &r->mutex, FWR_MIN(deadline, fwr_now() + FWR_LIVE_POLL));
        if (hurry)
            skip_late_groups(r);
        if (fwr_live_queue_pop(&r->video, arrival))
            status = FWR_OK;
        else if (r->end != FWR_OK)
            status = fwr_fail(r->end, "%s", r->message);
        fwr_wake_all(&r->changed);
        fwr_unlock(&r->mutex);

        if (status != FWR_TIMEOUT || fwr_now() >= deadline)
            return status;
    }
}
