/* Hands out an input's audio packets, cut to the selected range and with output timestamps. */
#include "media/input/audio_reader.h"

#include "base/arith.h"
#include "media/metadata/tags.h"

#include <math.h>

enum {
    MAX_FIFO_BYTES = 64 << 20, /* for one reader: minutes of any audio */
    PACKET_OVERHEAD = 256,
    PREROLL_SECONDS = 1, /* how long before the range a packet may still matter */
};

struct fwr_audio_reader {
    fwr_carried_track *track;
    fwr_demuxer *demuxer; /* if the input is seekable */
    fwr_audio_fifo fifo;  /* if it is not */
    fwr_audio_reader *next;
    AVPacket *pending; /* read but not yet due, if it has data */
    int64_t last_dts, next_dts;
    bool ended;
};

static size_t queued_size(const AVPacket *packet) {
    return (size_t)packet->size + PACKET_OVERHEAD;
}

static fwr_status fifo_push(fwr_audio_fifo *fifo, const AVPacket *packet) {
    AVPacket *copy = av_packet_clone(packet);

    if (!fifo->packets) {
        fifo->packets = av_fifo_alloc2(64, sizeof copy, AV_FIFO_FLAG_AUTO_GROW);
        if (fifo->packets)
            av_fifo_auto_grow_limit(fifo->packets, 2 * MAX_FIFO_BYTES / PACKET_OVERHEAD);
    }
    if (!copy || !fifo->packets || av_fifo_write(fifo->packets, &copy, 1) < 0) {
        av_packet_free(&copy);
        return fwr_out_of_memory();
    }
    fifo->bytes += queued_size(packet);
    return FWR_OK;
}

static fwr_status fifo_push_or_drop(fwr_audio_fifo *fifo, const AVPacket *packet, bool *dropped) {
    if (fifo->bytes + queued_size(packet) <= MAX_FIFO_BYTES)
        return fifo_push(fifo, packet);
    *dropped = true;
    return FWR_OK;
}

static AVPacket *fifo_pop(fwr_audio_fifo *fifo) {
    AVPacket *packet;

    if (!fifo->packets || av_fifo_read(fifo->packets, &packet, 1) < 0)
        return NULL;
    fifo->bytes -= queued_size(packet);
    return packet;
}

static void fifo_clear(fwr_audio_fifo *fifo) {
    for (AVPacket *packet = fifo_pop(fifo); packet; packet = fifo_pop(fifo))
        av_packet_free(&packet);
    av_fifo_freep2(&fifo->packets);
}

void fwr_carried_track_init(fwr_carried_track *track, const fwr_input_container *container,
                            const fwr_input_timing *timing, fwr_input_log *log) {
    track->container = container;
    track->timing = timing;
    track->log = log;
    fwr_mutex_init(&track->mutex);
}

void fwr_carried_track_destroy(fwr_carried_track *track) {
    fifo_clear(&track->early);
    avcodec_parameters_free(&track->codecpar);
    av_dict_free(&track->info.tags);
    fwr_mutex_destroy(&track->mutex);
}

fwr_status fwr_carried_track_set_stream(fwr_carried_track *track, const AVStream *stream) {
    track->codecpar = avcodec_parameters_alloc();
    if (!track->codecpar || avcodec_parameters_copy(track->codecpar, stream->codecpar) < 0)
        return fwr_out_of_memory();
    track->time_base = stream->time_base;
    track->stream = stream->index;
    track->info.disposition = stream->disposition;
    return fwr_tags_copy_descriptive(&track->info.tags, stream->metadata);
}

void fwr_carried_track_start(fwr_carried_track *track) {
    for (; track; track = track->next) {
        fwr_lock(&track->mutex);
        track->started = true;
        fifo_clear(&track->early);
        fwr_unlock(&track->mutex);
    }
}

void fwr_carried_track_end(fwr_carried_track *track) {
    for (; track; track = track->next) {
        fwr_lock(&track->mutex);
        track->ended = true;
        fwr_unlock(&track->mutex);
    }
}

static bool is_subtitle(const fwr_carried_track *track) {
    return track->codecpar->codec_type == AVMEDIA_TYPE_SUBTITLE;
}

/* Rescales a video timestamp. INT64_MIN and INT64_MAX, the ends of an open range, pass through. */
static int64_t to_audio_base(const fwr_carried_track *track, int64_t timestamp) {
    return av_rescale_q_rnd(timestamp, track->timing->time_base, track->time_base,
                            AV_ROUND_NEAR_INF | AV_ROUND_PASS_MINMAX);
}

/* For a time that counts from zero. */
static int64_t stretch(const fwr_carried_track *track, int64_t time) {
    return av_sat_add64(time, llround((double)time * track->info.stretch));
}

/* In the video's time base. */
static int64_t preroll_start(const fwr_input_timing *t) {
    return av_sat_sub64(t->from, av_rescale_q(PREROLL_SECONDS, (AVRational){1, 1}, t->time_base));
}

fwr_status fwr_carried_track_push(fwr_carried_track *track, const AVPacket *packet) {
    fwr_status status = FWR_OK;
    bool dropped = false;

    while (track && !(track->codecpar && track->stream == packet->stream_index))
        track = track->next;
    if (!track)
        return FWR_OK;
    if (packet->pts != AV_NOPTS_VALUE && av_sat_add64(packet->pts, packet->duration) <
                                             to_audio_base(track, preroll_start(track->timing)))
        return FWR_OK;

    fwr_lock(&track->mutex);
    if (!track->started)
        status = fifo_push_or_drop(&track->early, packet, &dropped);
    for (fwr_audio_reader *r = track->readers; r && status == FWR_OK; r = r->next)
        status = fifo_push_or_drop(&r->fifo, packet, &dropped);
    fwr_unlock(&track->mutex);

    if (dropped && fwr_input_log_once(track->log, FWR_ONCE_AUDIO_OVERFLOW))
        fwr_warn(track->log->sink,
                 "%s: the audio runs more than %d MB ahead of the video, so some is left out; "
                 "read it from a file",
                 track->log->name, MAX_FIFO_BYTES >> 20);
    return status;
}

static fwr_status subscribe(fwr_audio_reader *r) {
    fwr_carried_track *track = r->track;
    fwr_status status = FWR_OK;
    AVPacket *packet;

    fwr_lock(&track->mutex);
    for (size_t i = 0; status == FWR_OK && track->early.packets &&
                       av_fifo_peek(track->early.packets, &packet, 1, i) >= 0;
         i++)
        status = fifo_push(&r->fifo, packet);
    r->next = track->readers;
    track->readers = r;
    fwr_unlock(&track->mutex);
    return status;
}

/* Only a sample table allows a seek; elsewhere discontinuities must be tracked from the start. */
static fwr_status open_demuxer(fwr_audio_reader *r) {
    const fwr_input_container *c = r->track->container;
    const int64_t start = preroll_start(r->track->timing);
    const fwr_demuxer_track track = {r->track->stream, r->track->codecpar, r->track->time_base};

    FWR_TRY(fwr_demuxer_open_track(c, track, &r->demuxer));
    return c->sample_table && start > 0 ? fwr_demuxer_seek_audio(r->demuxer, start) : FWR_OK;
}

fwr_status fwr_audio_reader_open(fwr_carried_track *track, fwr_audio_reader **reader) {
    fwr_audio_reader *r = av_mallocz(sizeof *r);
    fwr_status status;

    if (!r)
        return fwr_out_of_memory();
    r->track = track;
    track->info.stretch = track->timing->stretch;
    r->last_dts = INT64_MIN;
    r->pending = av_packet_alloc();

    if (!r->pending)
        status = fwr_out_of_memory();
    else
        status = track->container->seekable ? open_demuxer(r) : subscribe(r);
    if (status != FWR_OK) {
        fwr_audio_reader_close(r);
        return status;
    }
    *reader = r;
    return FWR_OK;
}

void fwr_audio_reader_close(fwr_audio_reader *r) {
    if (!r)
        return;

    fwr_lock(&r->track->mutex);
    for (fwr_audio_reader **link = &r->track->readers; *link; link = &(*link)->next) {
        if (*link == r) {
            *link = r->next;
            break;
        }
    }
    fwr_unlock(&r->track->mutex);

    fifo_clear(&r->fifo);
    fwr_demuxer_close(&r->demuxer);
    av_packet_free(&r->pending);
    av_free(r);
}

static fwr_status next_packet(fwr_audio_reader *r, AVPacket *packet) {
    if (r->demuxer)
        return fwr_demuxer_read(r->demuxer, packet);

    fwr_lock(&r->track->mutex);
    AVPacket *queued = fifo_pop(&r->fifo);
    const bool ended = r->track->ended;
    fwr_unlock(&r->track->mutex);

    if (!queued)
        return ended ? FWR_END : FWR_TIMEOUT;
    av_packet_move_ref(packet, queued);
    av_packet_free(&queued);
    return FWR_OK;
}

/* A subtitle that is showing at either end of the range is cut to it. */
static bool retime_subtitle(fwr_audio_reader *r, AVPacket *packet) {
    const int64_t zero = to_audio_base(r->track, r->track->timing->zero);
    const int64_t until = to_audio_base(r->track, r->track->timing->until);
    const int64_t start = FWR_MAX(packet->pts, zero);
    const int64_t end = FWR_MIN(av_sat_add64(packet->pts, FWR_MAX(packet->duration, 0)), until);

    r->ended = packet->pts >= until;
    if (r->ended || packet->pts == AV_NOPTS_VALUE || (packet->pts < zero && end <= zero))
        return false;
    packet->pts = packet->dts = stretch(r->track, av_sat_sub64(start, zero));
    packet->duration = stretch(r->track, av_sat_sub64(end, start));
    packet->pos = -1;
    return true;
}

/* Gives a packet output timestamps; false if it is not audio of the range. */
static bool retime(fwr_audio_reader *r, AVPacket *packet) {
    const fwr_carried_track *track = r->track;
    const fwr_input_timing *timing = track->timing;
    const AVCodecParameters *codecpar = track->codecpar;

    if (packet->stream_index != track->stream)
        return false;
    if (is_subtitle(track))
        return retime_subtitle(r, packet);

    /* Packets that a stream sent before FFmpeg knew its sample rate have no duration. */
    if (!packet->duration && codecpar->sample_rate)
        packet->duration = av_rescale_q(codecpar->frame_size,
                                        (AVRational){1, codecpar->sample_rate}, track->time_base);

    const int64_t timestamp = packet->pts != AV_NOPTS_VALUE ? packet->pts : r->next_dts;
    const int64_t dts = stretch(track, timestamp - to_audio_base(track, timing->zero));

    r->next_dts = timestamp + packet->duration;
    r->ended = timestamp >= to_audio_base(track, timing->until);
    /* The packet before the one that holds zero is kept, to prime the decoder. */
    if (r->ended || dts <= r->last_dts ||
        (timing->from != INT64_MIN && dts < 0 && dts + 2 * packet->duration <= 0))
        return false;

    r->last_dts = packet->pts = packet->dts = dts;
    packet->pos = -1;
    return true;
}

fwr_status fwr_audio_reader_read(fwr_audio_reader *r, int64_t until, AVPacket *packet) {
    AVPacket *pending = r->pending;

    while (!pending->data) {
        const fwr_status status = r->ended ? FWR_END : next_packet(r, pending);

        if (status != FWR_OK || !retime(r, pending))
            av_packet_unref(pending);
        /* The pipeline is being aborted, and its outputs end here with no error of their own. */
        if (status == FWR_CANCELLED)
            return FWR_END;
        FWR_TRY(status);
    }
    if (until != INT64_MAX &&
        av_compare_ts(pending->dts, r->track->time_base, until, AV_TIME_BASE_Q) >= 0)
        return FWR_TIMEOUT;

    av_packet_unref(packet);
    av_packet_move_ref(packet, pending);
    return FWR_OK;
}
