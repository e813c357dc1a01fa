/* Hands out the packets of a recording's sound, cut to the range and on the frames' clock. */
#include "media/input/audio_reader.h"

#include "media/input/source.h"

enum {
    MOST_QUEUED = 64 << 20, /* bytes for one reader of a pipe: minutes of any sound */
    PACKET_OVERHEAD = 256,
    LEAD_SECONDS = 1, /* how long before the range a packet may still matter */
};

struct fwr_audio_reader {
    fwr_source *footage;
    fwr_demuxer *demuxer;   /* of a file */
    fwr_packet_queue queue; /* of a pipe */
    fwr_audio_reader *next;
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

void fwr_audio_queues_init(fwr_audio_queues *queues) {
    fwr_mutex_init(&queues->mutex);
}

void fwr_audio_queues_destroy(fwr_audio_queues *queues) {
    clear(&queues->early);
    avcodec_parameters_free(&queues->parameters);
    fwr_mutex_destroy(&queues->mutex);
}

fwr_status fwr_audio_queues_describe(fwr_source *f, const AVStream *stream) {
    f->audio.parameters = avcodec_parameters_alloc();
    if (!f->audio.parameters || avcodec_parameters_copy(f->audio.parameters, stream->codecpar) < 0)
        return fwr_out_of_memory();

    f->recording.audio = f->audio.parameters;
    f->recording.audio_time_base = stream->time_base;
    return FWR_OK;
}

void fwr_audio_queues_start(fwr_audio_queues *queues) {
    fwr_lock(&queues->mutex);
    queues->readers_known = true;
    clear(&queues->early);
    fwr_unlock(&queues->mutex);
}

void fwr_audio_queues_end(fwr_audio_queues *queues) {
    fwr_lock(&queues->mutex);
    queues->ended = true;
    fwr_unlock(&queues->mutex);
}

/* A stamp of the video, in the sound's time base. The ends of an open range stay as they are. */
static int64_t in_audio_time(const fwr_source *f, int64_t timestamp) {
    return av_rescale_q_rnd(timestamp, f->time_base, f->recording.audio_time_base,
                            AV_ROUND_NEAR_INF | AV_ROUND_PASS_MINMAX);
}

/* In the video's time base. */
static int64_t lead_in(const fwr_source *f) {
    return av_sat_sub64(f->from, av_rescale_q(LEAD_SECONDS, (AVRational){1, 1}, f->time_base));
}

static fwr_status offer(fwr_packet_queue *queue, const AVPacket *packet, bool *lost) {
    if (queue->bytes + weight(packet) <= MOST_QUEUED)
        return push(queue, packet);
    *lost = true;
    return FWR_OK;
}

fwr_status fwr_audio_queues_put(fwr_source *f, const AVPacket *packet) {
    fwr_audio_queues *queues = &f->audio;
    fwr_status status = FWR_OK;
    bool lost = false;

    if (packet->pts != AV_NOPTS_VALUE && packet->pts < in_audio_time(f, lead_in(f)))
        return FWR_OK;

    fwr_lock(&queues->mutex);
    if (!queues->readers_known)
        status = offer(&queues->early, packet, &lost);
    for (fwr_audio_reader *audio = queues->readers; audio && status == FWR_OK; audio = audio->next)
        status = offer(&audio->queue, packet, &lost);
    fwr_unlock(&queues->mutex);

    if (lost && fwr_source_first(f, FWR_REMARK_AUDIO_LOST))
        fwr_warn(f->log,
                 "%s: the sound runs more than %d MB ahead of the video, so some is left out; "
                 "read it from a file",
                 f->recording.name, MOST_QUEUED >> 20);
    return status;
}

static fwr_status join_pipe(fwr_audio_reader *audio) {
    fwr_audio_queues *queues = &audio->footage->audio;
    fwr_status status = FWR_OK;
    AVPacket *packet;

    fwr_lock(&queues->mutex);
    for (size_t i = 0; status == FWR_OK && queues->early.packets &&
                       av_fifo_peek(queues->early.packets, &packet, 1, i) >= 0;
         i++)
        status = push(&audio->queue, packet);
    audio->next = queues->readers;
    queues->readers = audio;
    fwr_unlock(&queues->mutex);
    return status;
}

/* Without a sample table, a clock that may jump is followed from the start. */
static fwr_status open_file(fwr_audio_reader *audio) {
    const fwr_source *f = audio->footage;
    const fwr_input_container *c = &f->container;

    FWR_TRY(fwr_demuxer_open(c, FWR_DEMUX_AUDIO, &audio->demuxer));
    if (c->sample_table && lead_in(f) > 0)
        return fwr_demuxer_skip_audio(audio->demuxer, lead_in(f));
    return FWR_OK;
}

fwr_status fwr_audio_reader_open(fwr_source_info *recording, fwr_audio_reader **result) {
    fwr_audio_reader *audio = av_mallocz(sizeof *audio);
    fwr_status status;

    if (!audio)
        return fwr_out_of_memory();
    audio->footage = (fwr_source *)recording;
    audio->last_dts = INT64_MIN;
    audio->ahead = av_packet_alloc();

    if (!audio->ahead)
        status = fwr_out_of_memory();
    else
        status = audio->footage->container.seekable ? open_file(audio) : join_pipe(audio);
    if (status != FWR_OK) {
        fwr_audio_reader_close(audio);
        return status;
    }
    *result = audio;
    return FWR_OK;
}

void fwr_audio_reader_close(fwr_audio_reader *audio) {
    if (!audio)
        return;

    fwr_audio_queues *queues = &audio->footage->audio;
    fwr_lock(&queues->mutex);
    for (fwr_audio_reader **link = &queues->readers; *link; link = &(*link)->next) {
        if (*link == audio) {
            *link = audio->next;
            break;
        }
    }
    fwr_unlock(&queues->mutex);

    clear(&audio->queue);
    fwr_demuxer_close(&audio->demuxer);
    av_packet_free(&audio->ahead);
    av_free(audio);
}

static fwr_status take(fwr_audio_reader *audio, AVPacket *packet) {
    fwr_audio_queues *queues = &audio->footage->audio;

    if (audio->demuxer)
        return fwr_demuxer_read(audio->demuxer, packet);

    fwr_lock(&queues->mutex);
    AVPacket *queued = pop(&audio->queue);
    const bool ended = queues->ended;
    fwr_unlock(&queues->mutex);

    if (!queued)
        return ended ? FWR_END : FWR_TIMEOUT;
    av_packet_move_ref(packet, queued);
    av_packet_free(&queued);
    return FWR_OK;
}

/* Puts a packet on the frames' clock, and says whether it belongs to the range. */
static bool admit(fwr_audio_reader *audio, AVPacket *packet) {
    const fwr_source *f = audio->footage;

    if (packet->stream_index != f->container.audio)
        return false;

    /* What a stream sent before FFmpeg knew its sample rate has no length. */
    if (!packet->duration && f->recording.audio->sample_rate)
        packet->duration = av_rescale_q(f->recording.audio->frame_size,
                                        (AVRational){1, f->recording.audio->sample_rate},
                                        f->recording.audio_time_base);

    const int64_t timestamp = packet->pts != AV_NOPTS_VALUE ? packet->pts : audio->next_dts;
    const int64_t dts = timestamp - in_audio_time(f, f->zero);

    audio->next_dts = timestamp + packet->duration;
    audio->ended = timestamp >= in_audio_time(f, f->until);
    /* The packet before the one that zero falls in primes the decoder. */
    if (audio->ended || dts <= audio->last_dts ||
        (f->from != INT64_MIN && dts < 0 && dts + 2 * packet->duration <= 0))
        return false;

    audio->last_dts = packet->pts = packet->dts = dts;
    packet->pos = -1;
    return true;
}

fwr_status fwr_audio_reader_read(fwr_audio_reader *audio, int64_t until, AVPacket *packet) {
    AVPacket *ahead = audio->ahead;

    while (!ahead->data) {
        const fwr_status status = audio->ended ? FWR_END : take(audio, ahead);

        if (status != FWR_OK || !admit(audio, ahead))
            av_packet_unref(ahead);
        /* The pipeline is being aborted, and its files end here with no error of their own. */
        if (status == FWR_CANCELLED)
            return FWR_END;
        FWR_TRY(status);
    }
    if (until != INT64_MAX && av_compare_ts(ahead->dts, audio->footage->recording.audio_time_base,
                                            until, AV_TIME_BASE_Q) >= 0)
        return FWR_TIMEOUT;

    av_packet_unref(packet);
    av_packet_move_ref(packet, ahead);
    return FWR_OK;
}
