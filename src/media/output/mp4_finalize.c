/* Lists the fragments' samples with FFmpeg's demuxer, and remuxes each to a null output at the
 * offset that it already has. Only what the muxer adds is kept: the samples of timecode, chapters
 * and subtitles, and the moov box. */
#include "media/output/mp4_finalize.h"

#include "media/ffmpeg/attachments.h"
#include "media/ffmpeg/avio_output.h"
#include "media/ffmpeg/log.h"
#include "media/metadata/camm_track.h"
#include "media/metadata/video_metadata.h"

#include <libavutil/intreadwrite.h>

#include <stdlib.h>
#include <string.h>

typedef struct finalizer {
    fwr_avio_output reader, writer;
    AVFormatContext *fragments, *index;
    AVPacket *packet;
    const fwr_mp4_contents *contents;
    int count;                  /* of the streams that are taken from the fragments */
    int64_t shifts[FWR_TRACKS]; /* AV_NOPTS_VALUE for a track with no samples */
    uint8_t *moov;
    fwr_bytes gps_samples;
} finalizer;

static fwr_status check(const finalizer *self, int code) {
    FWR_TRY(fwr_first_error_status(&self->reader.error));
    FWR_TRY(fwr_first_error_status(&self->writer.error));
    return code < 0 ? fwr_fail(FWR_ERR_OUTPUT, "%s", fwr_av_error(code)) : FWR_OK;
}

static fwr_status open_fragments(finalizer *self) {
    AVDictionary *options = NULL;

    FWR_TRY(fwr_avio_output_open(&self->reader, false, true));
    self->fragments = avformat_alloc_context();
    if (!self->fragments || av_dict_set(&options, "ignore_editlist", "1", 0) < 0)
        return fwr_out_of_memory();
    self->fragments->pb = self->reader.io;
    self->fragments->flags |= AVFMT_FLAG_NOPARSE | AVFMT_FLAG_NOFILLIN;

    const int code =
        avformat_open_input(&self->fragments, "", av_find_input_format("mov"), &options);
    av_dict_free(&options);
    FWR_TRY(check(self, code));
    if ((int)self->fragments->nb_streams < self->count)
        return fwr_fail(FWR_ERR_OUTPUT, "it does not have the tracks that were written");
    for (unsigned i = (unsigned)self->count; i < self->fragments->nb_streams; i++)
        self->fragments->streams[i]->discard = AVDISCARD_ALL;
    return FWR_OK;
}

/* The samples are in MP4's length-prefixed form, so the extradata must be in MP4's form too. */
static fwr_status copy_extradata(AVCodecParameters *to, const AVCodecParameters *from) {
    const enum AVCodecID id = to->codec_id;

    if (!from->extradata_size || (to->extradata_size && id != AV_CODEC_ID_H264 &&
                                  id != AV_CODEC_ID_HEVC && id != AV_CODEC_ID_AV1))
        return FWR_OK;

    av_free(to->extradata);
    to->extradata = av_mallocz((size_t)from->extradata_size + AV_INPUT_BUFFER_PADDING_SIZE);
    to->extradata_size = to->extradata ? from->extradata_size : 0;
    if (!to->extradata)
        return fwr_out_of_memory();
    memcpy(to->extradata, from->extradata, (size_t)from->extradata_size);
    return FWR_OK;
}

static fwr_status open_index(finalizer *self) {
    /* The muxer does not parse these codecs' samples, so a long file need not be read again. */
    self->reader.read_zeros = true;
    for (int i = 0; i < self->count; i++) {
        AVCodecParameters *codec = self->index->streams[i]->codecpar;
        const enum AVCodecID id = codec->codec_id;

        FWR_TRY(copy_extradata(codec, self->fragments->streams[i]->codecpar));
        if (id != AV_CODEC_ID_H264 && id != AV_CODEC_ID_HEVC && id != AV_CODEC_ID_AAC &&
            !av_get_exact_bits_per_sample(id))
            self->reader.read_zeros = false;
    }

    FWR_TRY(fwr_avio_output_open(&self->writer, true, true));
    self->writer.io->direct = 1;
    avio_seek(self->writer.io, self->writer.buffer_from, SEEK_SET);
    self->index->pb = self->writer.io;
    self->index->flags &= ~AVFMT_FLAG_AUTO_BSF;
    return check(self, avformat_write_header(self->index, NULL));
}

static fwr_status index_samples(finalizer *self) {
    const fwr_track_timing *timings = self->contents->timings;
    AVPacket *packet = self->packet;
    int64_t *shifts = self->shifts;
    int code;

    for (int i = 0; i < FWR_TRACKS; i++)
        shifts[i] = AV_NOPTS_VALUE;
    while ((code = av_read_frame(self->fragments, packet)) >= 0) {
        const int track = packet->stream_index;
        const int64_t end = packet->pos + packet->size;

        if (track >= self->count) {
            av_packet_unref(packet);
            continue;
        }
        if (shifts[track] == AV_NOPTS_VALUE)
            shifts[track] = timings[track].first_dts - packet->dts;
        packet->pts += shifts[track];
        packet->dts += shifts[track];
        packet->duration = timings[track].last_duration;

        avio_seek(self->writer.io, packet->pos, SEEK_SET);
        code = av_write_frame(self->index, packet);
        av_packet_unref(packet);
        FWR_TRY(check(self, code));
        if (avio_tell(self->writer.io) != end)
            return fwr_fail(FWR_ERR_OUTPUT, "its samples would change in size");
    }
    return check(self, code == AVERROR_EOF ? 0 : code);
}

/* With any packet, the muxer may write an empty sample to a mov_text track. That would land among
 * the fragments, so it sees that codec only once they are indexed. */
static void set_subtitle_codec(finalizer *self, enum AVCodecID codec) {
    for (int i = self->count; i < self->contents->streams->count; i++)
        self->index->streams[i]->codecpar->codec_id = codec;
}

static fwr_status write_subtitles(finalizer *self) {
    const fwr_mp4_contents *contents = self->contents;

    for (size_t i = 0; i < contents->subtitle_count; i++) {
        AVPacket *packet = contents->subtitles[i];
        const int track = packet->stream_index;

        av_packet_rescale_ts(packet, fwr_audio_output_time_base(contents->streams->tracks[track]),
                             self->index->streams[track]->time_base);
        FWR_TRY(check(self, av_write_frame(self->index, packet)));
    }
    return FWR_OK;
}

/* The offset of the moov box that ends the writer's buffer, at `from` or soon after; 0 if none. */
static size_t find_moov(const fwr_avio_output *writer, size_t from) {
    for (size_t at = from; at + 8 <= writer->buffered_size; at++) {
        if (AV_RB32(writer->buffered + at) == writer->buffered_size - at &&
            !memcmp(writer->buffered + at + 4, "moov", 4))
            return at;
    }
    return 0;
}

static fwr_status add_boxes(finalizer *self, size_t *size) {
    const fwr_mux_streams *streams = self->contents->streams;
    const fwr_tags *tags = fwr_mux_streams_tags(streams);

    FWR_TRY(fwr_video_metadata_add_boxes(&self->moov, size, streams->container, streams->video));
    for (int i = 1, written = 0; i < self->count; i++) {
        const fwr_track_info *ambisonic = fwr_mux_streams_ambisonic(streams, i);

        if (self->shifts[i] == AV_NOPTS_VALUE)
            continue;
        written++;
        if (ambisonic)
            FWR_TRY(fwr_video_metadata_add_sa3d(&self->moov, size, written, ambisonic));
    }
    return tags ? fwr_video_metadata_add_keys(&self->moov, size, tags->file) : FWR_OK;
}

static fwr_status add_gps_track(finalizer *self, int64_t position, size_t *size) {
    const fwr_mux_streams *streams = self->contents->streams;
    const fwr_gps_track *track = fwr_mux_streams_gps(streams);

    if (!track)
        return FWR_OK;
    return fwr_camm_track_add(track, (double)self->contents->origin / AV_TIME_BASE,
                              (double)streams->end / AV_TIME_BASE, position, &self->gps_samples,
                              &self->moov, size);
}

/* Turns all from the fragmented file's moov box, which follows ftyp, up to `end` into one mdat
 * box. */
static fwr_status wrap_in_mdat(fwr_outfile *file, int64_t end) {
    uint8_t header[16];

    FWR_TRY(fwr_outfile_read(file, 0, header, 4));

    const int64_t start = AV_RB32(header);
    AV_WB32(header, 1); /* the size follows, in 64 bits */
    AV_WL32(header + 4, MKTAG('m', 'd', 'a', 't'));
    AV_WB64(header + 8, end - start);
    return fwr_outfile_write(file, start, header, sizeof header);
}

static fwr_status finalize(finalizer *self) {
    const fwr_mux_streams *streams = self->contents->streams;
    fwr_outfile *file = self->reader.file;
    fwr_avio_output *writer = &self->writer;
    const int64_t end = file->size;

    self->packet = av_packet_alloc();
    if (!self->packet)
        return fwr_out_of_memory();
    FWR_TRY(fwr_mux_streams_alloc_context(streams, streams->count, &self->index));
    FWR_TRY(fwr_mux_streams_add_attachments(streams, self->index));
    FWR_TRY(open_fragments(self));
    FWR_TRY(open_index(self));

    const int64_t header_end = avio_tell(writer->io);
    set_subtitle_codec(self, AV_CODEC_ID_NONE);
    FWR_TRY(index_samples(self));
    set_subtitle_codec(self, AV_CODEC_ID_MOV_TEXT);
    avio_seek(writer->io, header_end, SEEK_SET);
    FWR_TRY(write_subtitles(self));
    FWR_TRY(check(self, fwr_attachments_write_covers(self->index)));

    const size_t samples_end = (size_t)(avio_tell(writer->io) - end);
    FWR_TRY(check(self, av_write_trailer(self->index)));

    const size_t head = find_moov(writer, samples_end);
    size_t size = writer->buffered_size - head;
    if (head < 8)
        return fwr_fail(FWR_ERR_OUTPUT, "FFmpeg wrote no moov box");
    self->moov = av_memdup(writer->buffered + head, size);
    if (!self->moov)
        return fwr_out_of_memory();
    FWR_TRY(add_boxes(self, &size));
    FWR_TRY(add_gps_track(self, end + (int64_t)head, &size));

    /* Until it is part of the mdat box, players must skip what comes before the moov box. */
    const fwr_bytes *gps = &self->gps_samples;
    const int64_t moov_at = end + (int64_t)(head + gps->size);
    AV_WB32(writer->buffered, moov_at - end);
    AV_WL32(writer->buffered + 4, MKTAG('f', 'r', 'e', 'e'));
    FWR_TRY(fwr_outfile_write(file, end, writer->buffered, head));
    if (gps->size)
        FWR_TRY(fwr_outfile_write(file, end + (int64_t)head, gps->data, gps->size));
    FWR_TRY(fwr_outfile_write(file, moov_at, self->moov, size));
    return wrap_in_mdat(file, moov_at);
}

fwr_status fwr_mp4_finalize(fwr_outfile *file, const fwr_mp4_contents *contents) {
    const int64_t end = file->size;
    finalizer self = {.reader = {.file = file},
                      .writer = {.buffer_from = end},
                      .contents = contents,
                      .count = contents->streams->first_subtitle};
    const fwr_status status = finalize(&self);

    if (status != FWR_OK)
        fwr_outfile_truncate(file, end);
    avformat_free_context(self.index);
    av_free(self.moov);
    fwr_bytes_free(&self.gps_samples);
    av_packet_free(&self.packet);
    avformat_close_input(&self.fragments);
    fwr_avio_output_close(&self.reader);
    fwr_avio_output_close(&self.writer);
    return status;
}
