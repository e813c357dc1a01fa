/* Hands out the packets of a recording's sound, cut to the range and on the frames' clock. */
#include "media/input/audio_reader.h"

#include "media/input/source.h"

enum {
    MOST_QUEUED = 64 << 20, /* bytes for one reader of a pipe: minutes of any sound */
    PACKET_OVERHEAD = 256,
    LEAD_SECONDS = 1, /* how long before the range a packet may still matter */
};

struct fwr_sound {
    fwr_footage *footage;
    fwr_demuxer *demuxer;   /* of a file */
    fwr_packet_queue queue; /* of a pipe */
    fwr_sound *next;
    AVPacket *ahead; /* read but not yet due, if it has data */
    int64_t last_dts, next_dts;
    bool ended;
};

static size_t weight(const AVPacket *packet) {
    return (size_t)packet->size + PACKET_OVERHEAD;
}

static fwr_status push(fwr_packet_queue *queue, const AVPacket *packet) {
    AVPacket *copy = av_packet_clone(packet);

    if (!queue->packets) {
        queue->packets = av_fifo_alloc2(64, sizeof copy, AV_FIFO_FLAG_AUTO_GROW);
        if (queue->packets)
            av_fifo_auto_grow_limit(queue->packets, 2 * MOST_QUEUED / PACKET_OVERHEAD);
    }
    if (!copy || !queue->packets || av_fifo_write(queue->packets, &copy, 1) < 0) {
        av_packet_free(&copy);
        return fwr_out_of_memory();
    }
    queue->bytes += weight(packet);
    return FWR_OK;
}

static AVPacket *pop(fwr_packet_queue *queue) {
    AVPacket *packet;

    if (!queue->packets || av_fifo_read(queue->packets, &packet, 1) < 0)
        return NULL;
    queue->bytes -= weight(packet);
    return packet;
}

static void clear(fwr_packet_queue *queue) {
    for (AVPacket *packet = pop(queue); packet; packet = pop(queue))
        av_packet_free(&packet);
    av_fifo_freep2(&queue->packets);
}

void fwr_sound_queues_init(fwr_sound_queues *queues) {
    fwr_mutex_init(&queues->mutex);
}

void fwr_sound_queues_destroy(fwr_sound_queues *queues) {
    clear(&queues->early);
    avcodec_parameters_free(&queues->parameters);
    fwr_mutex_destroy(&queues->mutex);
}

fwr_status fwr_sound_queues_describe(fwr_footage *f, const AVStream *stream) {
    f->sound.parameters = avcodec_parameters_alloc();
    if (!f->sound.parameters || avcodec_parameters_copy(f->sound.parameters, stream->codecpar) < 0)
        return fwr_out_of_memory();

    f->recording.sound = f->sound.parameters;
    f->recording.sound_time_base = stream->time_base;
    return FWR_OK;
}

void fwr_sound_queues_start(fwr_sound_queues *queues) {
    fwr_lock(&queues->mutex);
    queues->readers_known = true;
    clear(&queues->early);
    fwr_unlock(&queues->mutex);
}

void fwr_sound_queues_end(fwr_sound_queues *queues) {
    fwr_lock(&queues->mutex);
    queues->ended = true;
    fwr_unlock(&queues->mutex);
}

/* A stamp of the video, in the sound's time base. The ends of an open range stay as they are. */
static int64_t in_sound_time(const fwr_footage *f, int64_t stamp) {
    return av_rescale_q_rnd(stamp, f->time_base, f->recording.sound_time_base,
                            AV_ROUND_NEAR_INF | AV_ROUND_PASS_MINMAX);
}

/* In the video's time base. */
static int64_t lead_in(const fwr_footage *f) {
    return av_sat_sub64(f->from, av_rescale_q(LEAD_SECONDS, (AVRational){1, 1}, f->time_base));
}

static fwr_status offer(fwr_packet_queue *queue, const AVPacket *packet, bool *lost) {
    if (queue->bytes + weight(packet) <= MOST_QUEUED)
        return push(queue, packet);
    *lost = true;
    return FWR_OK;
}

fwr_status fwr_sound_queues_put(fwr_footage *f, const AVPacket *packet) {
    fwr_sound_queues *queues = &f->sound;
    fwr_status status = FWR_OK;
    bool lost = false;

    if (packet->pts != AV_NOPTS_VALUE && packet->pts < in_sound_time(f, lead_in(f)))
        return FWR_OK;

    fwr_lock(&queues->mutex);
    if (!queues->readers_known)
        status = offer(&queues->early, packet, &lost);
    for (fwr_sound *sound = queues->readers; sound && status == FWR_OK; sound = sound->next)
        status = offer(&sound->queue, packet, &lost);
    fwr_unlock(&queues->mutex);

    if (lost && fwr_footage_first(f, FWR_REMARK_SOUND_LOST))
        fwr_warn(f->log,
                 "%s: the sound runs more than %d MB ahead of the video, so some is left out; "
                 "read it from a file",
                 f->recording.name, MOST_QUEUED >> 20);
    return status;
}

static fwr_status join_pipe(fwr_sound *sound) {
    fwr_sound_queues *queues = &sound->footage->sound;
    fwr_status status = FWR_OK;
    AVPacket *packet;

    fwr_lock(&queues->mutex);
    for (size_t i = 0; status == FWR_OK && queues->early.packets &&
                       av_fifo_peek(queues->early.packets, &packet, 1, i) >= 0;
         i++)
        status = push(&sound->queue, packet);
    sound->next = queues->readers;
    queues->readers = sound;
    fwr_unlock(&queues->mutex);
    return status;
}

/* Without a sample table, a clock that may jump is followed from the start. */
static fwr_status open_file(fwr_sound *sound) {
    const fwr_footage *f = sound->footage;
    const fwr_input_container *c = &f->container;

    FWR_TRY(fwr_demuxer_open(c, FWR_DEMUX_SOUND, &sound->demuxer));
    if (c->sample_table && lead_in(f) > 0)
        return fwr_demuxer_skip_sound(sound->demuxer, lead_in(f));
    return FWR_OK;
}

fwr_status fwr_sound_open(fwr_recording *recording, fwr_sound **result) {
    fwr_sound *sound = av_mallocz(sizeof *sound);
    fwr_status status;

    if (!sound)
        return fwr_out_of_memory();
    sound->footage = (fwr_footage *)recording;
    sound->last_dts = INT64_MIN;
    sound->ahead = av_packet_alloc();

    if (!sound->ahead)
        status = fwr_out_of_memory();
    else
        status = sound->footage->container.seekable ? open_file(sound) : join_pipe(sound);
    if (status != FWR_OK) {
        fwr_sound_close(sound);
        return status;
    }
    *result = sound;
    return FWR_OK;
}

void fwr_sound_close(fwr_sound *sound) {
    if (!sound)
        return;

    fwr_sound_queues *queues = &sound->footage->sound;
    fwr_lock(&queues->mutex);
    for (fwr_sound **link = &queues->readers; *link; link = &(*link)->next) {
        if (*link == sound) {
            *link = sound->next;
            break;
        }
    }
    fwr_unlock(&queues->mutex);

    clear(&sound->queue);
    fwr_demuxer_close(&sound->demuxer);
    av_packet_free(&sound->ahead);
    av_free(sound);
}

static fwr_status take(fwr_sound *sound, AVPacket *packet) {
    fwr_sound_queues *queues = &sound->footage->sound;

    if (sound->demuxer)
        return fwr_demuxer_read(sound->demuxer, packet);

    fwr_lock(&queues->mutex);
    AVPacket *queued = pop(&sound->queue);
    const bool ended = queues->ended;
    fwr_unlock(&queues->mutex);

    if (!queued)
        return ended ? FWR_END : FWR_TIMEOUT;
    av_packet_move_ref(packet, queued);
    av_packet_free(&queued);
    return FWR_OK;
}

/* Puts a packet on the frames' clock, and says whether it belongs to the range. */
static bool admit(fwr_sound *sound, AVPacket *packet) {
    const fwr_footage *f = sound->footage;

    if (packet->stream_index != f->container.sound)
        return false;

    /* What a stream sent before FFmpeg knew its sample rate has no length. */
    if (!packet->duration && f->recording.sound->sample_rate)
        packet->duration = av_rescale_q(f->recording.sound->frame_size,
                                        (AVRational){1, f->recording.sound->sample_rate},
                                        f->recording.sound_time_base);

    const int64_t stamp = packet->pts != AV_NOPTS_VALUE ? packet->pts : sound->next_dts;
    const int64_t dts = stamp - in_sound_time(f, f->zero);

    sound->next_dts = stamp + packet->duration;
    sound->ended = stamp >= in_sound_time(f, f->until);
    /* The packet before the one that zero falls in primes the decoder. */
    if (sound->ended || dts <= sound->last_dts ||
        (f->from != INT64_MIN && dts < 0 && dts + 2 * packet->duration <= 0))
        return false;

    sound->last_dts = packet->pts = packet->dts = dts;
    packet->pos = -1;
    return true;
}

fwr_status fwr_sound_read(fwr_sound *sound, int64_t until, AVPacket *packet) {
    AVPacket *ahead = sound->ahead;

    while (!ahead->data) {
        const fwr_status status = sound->ended ? FWR_END : take(sound, ahead);

        if (status != FWR_OK || !admit(sound, ahead))
            av_packet_unref(ahead);
        /* The pipeline is being aborted, and its files end here with no error of their own. */
        if (status == FWR_CANCELLED)
            return FWR_END;
        FWR_TRY(status);
    }
    if (until != INT64_MAX && av_compare_ts(ahead->dts, sound->footage->recording.sound_time_base,
                                            until, AV_TIME_BASE_Q) >= 0)
        return FWR_TIMEOUT;

    av_packet_unref(packet);
    av_packet_move_ref(packet, ahead);
    return FWR_OK;
}
