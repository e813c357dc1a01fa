/* Lists the fragments' samples with FFmpeg's demuxer, and remuxes each to a null output at the
 * offset that it already has. Only the moov box that the muxer then writes is kept. */
#include "media/output/mp4_finalize.h"

#include "media/ffmpeg/avio_output.h"
#include "media/ffmpeg/log.h"
#include "media/metadata/video_metadata.h"

#include <libavutil/intreadwrite.h>

#include <stdlib.h>
#include <string.h>

typedef struct finalizer {
    fwr_avio_output reader, writer;
    AVFormatContext *fragments, *index;
    AVPacket *packet;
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
    if (self->fragments->nb_streams != self->index->nb_streams)
        return fwr_fail(FWR_ERR_OUTPUT, "it does not have the tracks that were written");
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
    for (unsigned i = 0; i < self->index->nb_streams; i++) {
        AVCodecParameters *codec = self->index->streams[i]->codecpar;
        const enum AVCodecID id = codec->codec_id;

        FWR_TRY(copy_extradata(codec, self->fragments->streams[i]->codecpar));
        if (id != AV_CODEC_ID_H264 && id != AV_CODEC_ID_HEVC && id != AV_CODEC_ID_AAC &&
            !av_get_exact_bits_per_sample(id))
            self->reader.read_zeros = false;
    }

    FWR_TRY(fwr_avio_output_open(&self->writer, true, true));
    self->writer.io->direct = 1;
    self->index->pb = self->writer.io;
    self->index->flags &= ~AVFMT_FLAG_AUTO_BSF;
    return check(self, avformat_write_header(self->index, NULL));
}

static fwr_status index_samples(finalizer *self, const fwr_track_timing *timings) {
    AVPacket *packet = self->packet;
    int64_t shifts[] = {AV_NOPTS_VALUE, AV_NOPTS_VALUE};
    int code;

    while ((code = av_read_frame(self->fragments, packet)) >= 0) {
        const int track = packet->stream_index;
        const int64_t end = packet->pos + packet->size;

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

static fwr_status finalize(finalizer *self, const fwr_track_timing *timings,
                           const fwr_video *video) {
    fwr_outfile *file = self->reader.file;
    fwr_avio_output *writer = &self->writer;
    const int64_t end = file->size;

    self->packet = av_packet_alloc();
    if (!self->packet)
        return fwr_out_of_memory();
    FWR_TRY(open_fragments(self));
    FWR_TRY(open_index(self));
    FWR_TRY(index_samples(self, timings));

    avio_seek(writer->io, end, SEEK_SET);
    FWR_TRY(check(self, av_write_trailer(self->index)));
    if (writer->buffered_size < 8 || AV_RB32(writer->buffered) != writer->buffered_size)
        return fwr_fail(FWR_ERR_OUTPUT, "FFmpeg wrote no moov box");

    FWR_TRY(fwr_video_metadata_add_boxes(&writer->buffered, &writer->buffered_size, video));
    FWR_TRY(fwr_outfile_write(file, end, writer->buffered, writer->buffered_size));
    return wrap_in_mdat(file, end);
}

fwr_status fwr_mp4_finalize(fwr_outfile *file, AVFormatContext *index,
                            const fwr_track_timing *timings, const fwr_video *video) {
    const int64_t end = file->size;
    finalizer self = {.reader = {.file = file}, .writer = {.buffer_from = end}, .index = index};
    const fwr_status status = finalize(&self, timings, video);

    if (status != FWR_OK)
        fwr_outfile_truncate(file, end);
    index->pb = NULL;
    av_packet_free(&self.packet);
    avformat_close_input(&self.fragments);
    fwr_avio_output_close(&self.reader);
    fwr_avio_output_close(&self.writer);
    return status;
}
