/* Carries bytes, stamps and sound over the joins of a chain. */
#include "base/arith.h"
#include "base/error.h"
#include "media/input/concat.h"

/* A file's sound ends within a packet or two of its video. Up to this far from its place, the next
 * file's sound is put right against it, which leaves neither a click nor a drift. */
static const AVRational AUDIO_PLAY = {1, 25};

int fwr_concat_part_at(const fwr_concat *chain, int64_t position) {
    int part = chain->count - 1;

    while (part && chain->parts[part].position > position)
        part--;
    return part;
}

int fwr_concat_part_shown_at(const fwr_concat *chain, int64_t pts) {
    int part = chain->count - 1;

    while (part && chain->parts[part].start + atomic_load(&chain->parts[part].shift) > pts)
        part--;
    return part;
}

int64_t fwr_concat_read(const fwr_input_container *c, fwr_infile *reader, int *part,
                        int64_t position, void *bytes, size_t size) {
    const int wanted = fwr_concat_part_at(c->chain, position);
    const fwr_concat_part *file = &c->chain->parts[wanted];

    if (wanted != *part || !reader->open) {
        fwr_infile_close(reader);
        *part = wanted;
        if (fwr_infile_open(reader, file->path) != FWR_OK)
            return -FWR_OS_NOT_FOUND;
    }
    return fwr_infile_read(reader, position - file->position, bytes, size, c->interrupted);
}

fwr_status fwr_concat_attach_header(const fwr_concat *chain, int part, AVPacket *packet) {
    if (!chain || !chain->headers_differ)
        return FWR_OK;

    const AVCodecParameters *codec = chain->parts[part].codec;
    uint8_t *room =
        av_packet_new_side_data(packet, AV_PKT_DATA_NEW_EXTRADATA, (size_t)codec->extradata_size);

    if (!room)
        return fwr_out_of_memory();
    memcpy(room, codec->extradata, (size_t)codec->extradata_size);
    return FWR_OK;
}

/* Matroska rounds to milliseconds, which would add up over the joins. */
static int64_t on_grid(const fwr_concat *chain, int64_t end) {
    const int64_t length = av_sat_sub64(end, chain->parts[0].start);
    const int64_t frames = av_rescale_q(length, chain->video_base, chain->period);
    const int64_t error =
        av_sat_sub64(av_rescale_q(frames, chain->period, chain->video_base), length);

    return error >= -1 && error <= 1 ? av_sat_add64(end, error) : end;
}

void fwr_splice_begin(fwr_demuxer *d) {
    fwr_concat *chain = d->container->chain;
    fwr_concat_part *part = &chain->parts[d->part];
    fwr_splice *s = &d->splice;

    /* Only a demuxer that reads every packet knows where the video ended. */
    s->video_shift = atomic_load(&part->shift);
    if (s->video_shift == AV_NOPTS_VALUE) {
        s->video_shift = s->video_end == AV_NOPTS_VALUE
                             ? 0
                             : av_sat_sub64(on_grid(chain, s->video_end), part->start);
        if (d->use != FWR_DEMUX_BYTES)
            atomic_store(&part->shift, s->video_shift);
    }
    if (d->audio >= 0)
        s->audio_shift = av_rescale_q(s->video_shift, chain->video_base, chain->audio_base);
    s->audio_joined = s->audio_end == AV_NOPTS_VALUE;
}

static void take_video(fwr_splice *s, const fwr_concat *chain, AVPacket *packet) {
    fwr_shift_packet(packet, s->video_shift);

    const int64_t timestamp = packet->pts != AV_NOPTS_VALUE ? packet->pts : packet->dts;
    const int64_t end =
        av_sat_add64(timestamp, packet->duration > 0 ? packet->duration : chain->frame_ticks);
    if (timestamp != AV_NOPTS_VALUE && !(packet->flags & AV_PKT_FLAG_DISCARD))
        s->video_end = FWR_MAX(s->video_end, end);
}

/* A file's last packet may be said to be shorter than the samples that it decodes to. */
static int64_t audio_length(const fwr_demuxer *d, const AVPacket *packet) {
    const AVCodecParameters *codec = d->format->streams[d->audio]->codecpar;

    if (!codec->frame_size || !codec->sample_rate)
        return packet->duration;
    return av_rescale_q(codec->frame_size, (AVRational){1, codec->sample_rate},
                        d->container->chain->audio_base);
}

static bool take_audio(fwr_demuxer *d, AVPacket *packet) {
    const fwr_concat *chain = d->container->chain;
    const int64_t length = audio_length(d, packet);
    fwr_splice *s = &d->splice;

    if (packet->pts == AV_NOPTS_VALUE)
        return true;
    if (!s->audio_joined) {
        const int64_t play = av_rescale_q(1, AUDIO_PLAY, chain->audio_base);
        const int64_t early = av_sat_sub64(s->audio_end, av_sat_add64(packet->pts, s->audio_shift));
        const bool primes = av_compare_ts(packet->pts, chain->audio_base,
                                          chain->parts[d->part].start, chain->video_base) < 0;

        if (early > FWR_MAX(play, length / 2) || (primes && early > length / 2))
            return false;
        if (early >= -play)
            s->audio_shift += early;
        s->audio_joined = true;
    }

    /* Only the whole's own ends are trimmed. */
    if (d->part && packet->flags & AV_PKT_FLAG_DISCARD)
        packet->flags &= ~AV_PKT_FLAG_DISCARD;
    if (d->part || packet->pts > 0)
        av_packet_free_side_data(packet);
    if (d->part + 1 < chain->count)
        packet->duration = FWR_MAX(packet->duration, length);
    fwr_shift_packet(packet, s->audio_shift);
    s->audio_end = av_sat_add64(packet->pts, packet->duration);
    return true;
}

bool fwr_splice_take(fwr_demuxer *d, AVPacket *packet) {
    const fwr_input_container *c = d->container;
    const bool video = packet->stream_index == d->video;

    av_packet_rescale_ts(packet, d->format->streams[packet->stream_index]->time_base,
                         video ? c->chain->video_base : c->chain->audio_base);
    packet->stream_index = video ? c->video : c->audio;
    if (packet->pos >= 0)
        packet->pos += c->chain->parts[d->part].position;
    if (!video)
        return take_audio(d, packet);
    take_video(&d->splice, c->chain, packet);
    return true;
}
