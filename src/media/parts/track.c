/* Demuxes the packets' data from the parts, and takes their timing from the records. */
#include "media/parts/track.h"

#include "base/arith.h"
#include "media/ffmpeg/log.h"
#include "media/output/subtitle_convert.h"

#include <libavutil/avstring.h>

static fwr_status damaged(const fwr_part_track *self, int code) {
    if (code == AVERROR(ENOMEM))
        return fwr_out_of_memory();
    return fwr_fail(FWR_ERR_INPUT, "%s is damaged: %s; remove it, and run that part again",
                    self->set->parts[self->part].path,
                    code == AVERROR_EOF ? "it lacks some of its packets" : fwr_av_error(code));
}

static int64_t count_in(const fwr_part_track *self, int part) {
    return fwr_part_packet_count(&self->set->parts[part].record, self->track);
}

/* Only the two demuxers of parts are used, and they open nothing else. */
static int open_part(fwr_part_track *self) {
    const fwr_part_file *part = &self->set->parts[self->part];
    const bool matroska = av_match_name(part->record.format, "matroska,webm");
    char *url = av_asprintf("file:%s", part->path);
    AVDictionary *options = NULL;
    int code = av_dict_parse_string(
        &options, "protocol_whitelist=file:ignore_editlist=1:fflags=+noparse+nofillin", "=", ":",
        0);

    fwr_av_clear_error();
    if (code >= 0)
        code =
            url ? avformat_open_input(&self->format, url,
                                      av_find_input_format(matroska ? "matroska" : "mov"), &options)
                : AVERROR(ENOMEM);
    av_dict_free(&options);
    av_free(url);
    if (code < 0)
        return code;

    /* An MP4 leaves out an audio track that has no samples. */
    self->stream = self->track;
    for (int i = 1; !matroska && i < FWR_MIN(self->track, part->record.first_subtitle); i++)
        self->stream -= !fwr_part_packet_count(&part->record, i);

    for (unsigned i = 0; i < self->format->nb_streams; i++)
        self->format->streams[i]->discard =
            (int)i == self->stream ? AVDISCARD_DEFAULT : AVDISCARD_ALL;
    return self->stream < (int)self->format->nb_streams ? 0 : AVERROR_EOF;
}

/* Moves on to the part that has the next packet; FWR_END if none has. */
static fwr_status advance(fwr_part_track *self) {
    while (self->part < self->set->count && self->next == count_in(self, self->part)) {
        avformat_close_input(&self->format);
        av_packet_unref(self->pcm_remainder);
        self->part++;
        self->next = 0;
    }
    if (self->part == self->set->count)
        return FWR_END;

    const int code = self->format ? 0 : open_part(self);
    return code < 0 ? damaged(self, code) : FWR_OK;
}

fwr_status fwr_part_track_open(fwr_part_track *self, const fwr_part_set *set, int track) {
    *self = (fwr_part_track){.set = set, .track = track, .pcm_remainder = av_packet_alloc()};
    if (!self->pcm_remainder)
        return fwr_out_of_memory();

    const fwr_status status = advance(self);
    if (status != FWR_OK)
        return status == FWR_END ? FWR_OK : status;

    self->time_base = set->parts[self->part].record.time_bases[track];
    self->info = &set->parts[self->part].record.tracks[track];
    self->codec = avcodec_parameters_alloc();

    int code = self->codec ? avformat_find_stream_info(self->format, NULL) : AVERROR(ENOMEM);
    if (code >= 0)
        code = avcodec_parameters_copy(self->codec, self->format->streams[self->stream]->codecpar);
    return code < 0 ? damaged(self, code) : FWR_OK;
}

void fwr_part_track_close(fwr_part_track *self) {
    avformat_close_input(&self->format);
    avcodec_parameters_free(&self->codec);
    av_packet_free(&self->pcm_remainder);
}

static int demux_packet(const fwr_part_track *self, AVPacket *packet) {
    int code;

    do {
        av_packet_unref(packet);
        code = av_read_frame(self->format, packet);
    } while (code >= 0 && (packet->stream_index != self->stream ||
                           fwr_subtitle_is_gap(self->codec->codec_id, packet)));
    return code >= 0 && packet->flags & AV_PKT_FLAG_CORRUPT ? AVERROR_INVALIDDATA : code;
}

/* MOV does not keep the packet boundaries of PCM audio, so they are restored from the record. */
static int read_pcm(fwr_part_track *self, int64_t size, AVPacket *packet) {
    AVPacket *pcm_remainder = self->pcm_remainder;
    int code =
        size > 0 && size < INT_MAX / 2 ? av_new_packet(packet, (int)size) : AVERROR_INVALIDDATA;

    for (int filled = 0; code >= 0 && filled < size;) {
        if (pcm_remainder->size == 0 && (code = demux_packet(self, pcm_remainder)) < 0)
            break;

        const int taken = FWR_MIN(pcm_remainder->size, packet->size - filled);
        memcpy(packet->data + filled, pcm_remainder->data, (size_t)taken);
        filled += taken;
        pcm_remainder->data += taken;
        pcm_remainder->size -= taken;
    }
    packet->flags = AV_PKT_FLAG_KEY;
    return code;
}

fwr_status fwr_part_track_read(fwr_part_track *self, int64_t until, AVPacket *packet) {
    FWR_TRY(advance(self));

    const fwr_part_record *record = &self->set->parts[self->part].record;
    const fwr_part_packet *recorded = &fwr_part_packets(record, self->track)[self->next];
    if (until != INT64_MAX &&
        av_compare_ts(recorded->pts, self->time_base, until, AV_TIME_BASE_Q) >= 0)
        return FWR_TIMEOUT;

    const enum AVCodecID codec = self->codec->codec_id;
    const bool pcm = av_strstart(avcodec_get_name(codec), "pcm_", NULL);
    av_packet_unref(packet);

    const int code = pcm ? read_pcm(self, recorded->size, packet) : demux_packet(self, packet);
    if (code < 0)
        return damaged(self, code);

    /* Drops the skip-samples side data that the demuxer puts at the start of each file. */
    if (self->next++ == 0)
        av_packet_free_side_data(packet);
    packet->flags &= AV_PKT_FLAG_KEY;
    packet->pts = packet->dts = recorded->pts;
    packet->duration = recorded->duration;
    packet->pos = -1;
    return FWR_OK;
}
