/* Has FFmpeg's demuxer list the fragments' samples, and its muxer pretend to write each one at the
 * place that it already has. Only the movie box that the muxer then writes is kept. */
#include "media/output/mp4_finalize.h"

#include "media/ffmpeg/avio_output.h"
#include "media/ffmpeg/log.h"
#include "media/metadata/video_metadata.h"

#include <libavutil/intreadwrite.h>

#include <stdlib.h>
#include <string.h>

typedef struct indexer {
    fwr_av_output reader, writer;
    AVFormatContext *fragments, *index;
    AVPacket *packet;
} indexer;

static fwr_status check(const indexer *work, int code) {
    FWR_TRY(fwr_first_error_status(&work->reader.outcome));
    FWR_TRY(fwr_first_error_status(&work->writer.outcome));
    return code < 0 ? fwr_fail(FWR_ERR_OUTPUT, "%s", fwr_av_error(code)) : FWR_OK;
}

static fwr_status open_fragments(indexer *work) {
    AVDictionary *options = NULL;

    FWR_TRY(fwr_av_output_open(&work->reader, false, true));
    work->fragments = avformat_alloc_context();
    if (!work->fragments || av_dict_set(&options, "ignore_editlist", "1", 0) < 0)
        return fwr_out_of_memory();
    work->fragments->pb = work->reader.io;
    work->fragments->flags |= AVFMT_FLAG_NOPARSE | AVFMT_FLAG_NOFILLIN;

    const int code =
        avformat_open_input(&work->fragments, "", av_find_input_format("mov"), &options);
    av_dict_free(&options);
    FWR_TRY(check(work, code));
    if (work->fragments->nb_streams != work->index->nb_streams)
        return fwr_fail(FWR_ERR_OUTPUT, "it does not have the tracks that were written");
    return FWR_OK;
}

/* The samples are in the file's own form by now, and so must the codec's set-up be. */
static fwr_status adopt_set_up(AVCodecParameters *to, const AVCodecParameters *from) {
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

static fwr_status open_index(indexer *work) {
    /* The muxer does not look into these codecs' samples, so a long file need not be read again. */
    work->reader.blank = true;
    for (unsigned i = 0; i < work->index->nb_streams; i++) {
        AVCodecParameters *codec = work->index->streams[i]->codecpar;
        const enum AVCodecID id = codec->codec_id;

        FWR_TRY(adopt_set_up(codec, work->fragments->streams[i]->codecpar));
        if (id != AV_CODEC_ID_H264 && id != AV_CODEC_ID_HEVC && id != AV_CODEC_ID_AAC &&
            !av_get_exact_bits_per_sample(id))
            work->reader.blank = false;
    }

    FWR_TRY(fwr_av_output_open(&work->writer, true, true));
    work->writer.io->direct = 1;
    work->index->pb = work->writer.io;
    work->index->flags &= ~AVFMT_FLAG_AUTO_BSF;
    return check(work, avformat_write_header(work->index, NULL));
}

static fwr_status list_samples(indexer *work, const fwr_track_span *spans) {
    AVPacket *packet = work->packet;
    int64_t shifts[] = {AV_NOPTS_VALUE, AV_NOPTS_VALUE};
    int code;

    while ((code = av_read_frame(work->fragments, packet)) >= 0) {
        const int track = packet->stream_index;
        const int64_t end = packet->pos + packet->size;

        if (shifts[track] == AV_NOPTS_VALUE)
            shifts[track] = spans[track].first_dts - packet->dts;
        packet->pts += shifts[track];
        packet->dts += shifts[track];
        packet->duration = spans[track].last_duration;

        avio_seek(work->writer.io, packet->pos, SEEK_SET);
        code = av_write_frame(work->index, packet);
        av_packet_unref(packet);
        FWR_TRY(check(work, code));
        if (avio_tell(work->writer.io) != end)
            return fwr_fail(FWR_ERR_OUTPUT, "its samples would change in size");
    }
    return check(work, code == AVERROR_EOF ? 0 : code);
}

/* The box after the file type is the fragments' own movie box. */
static fwr_status hide_fragments(fwr_outfile *file, int64_t end) {
    uint8_t header[16];

    FWR_TRY(fwr_outfile_read(file, 0, header, 4));

    const int64_t start = AV_RB32(header);
    AV_WB32(header, 1); /* the size follows, in 64 bits */
    AV_WL32(header + 4, MKTAG('m', 'd', 'a', 't'));
    AV_WB64(header + 8, end - start);
    return fwr_outfile_write(file, start, header, sizeof header);
}

static fwr_status convert(indexer *work, const fwr_track_span *spans, const fwr_video *video) {
    fwr_outfile *file = work->reader.file;
    fwr_av_output *writer = &work->writer;
    const int64_t end = file->size;

    work->packet = av_packet_alloc();
    if (!work->packet)
        return fwr_out_of_memory();
    FWR_TRY(open_fragments(work));
    FWR_TRY(open_index(work));
    FWR_TRY(list_samples(work, spans));

    avio_seek(writer->io, end, SEEK_SET);
    FWR_TRY(check(work, av_write_trailer(work->index)));
    if (writer->kept_size < 8 || AV_RB32(writer->kept) != writer->kept_size)
        return fwr_fail(FWR_ERR_OUTPUT, "FFmpeg wrote no movie box");

    FWR_TRY(fwr_video_metadata_extend(&writer->kept, &writer->kept_size, video));
    FWR_TRY(fwr_outfile_write(file, end, writer->kept, writer->kept_size));
    return hide_fragments(file, end);
}

fwr_status fwr_mp4_index(fwr_outfile *file, AVFormatContext *index, const fwr_track_span *spans,
                         const fwr_video *video) {
    const int64_t end = file->size;
    indexer work = {.reader = {.file = file}, .writer = {.keep_from = end}, .index = index};
    const fwr_status status = convert(&work, spans, video);

    if (status != FWR_OK)
        fwr_outfile_cut(file, end);
    index->pb = NULL;
    av_packet_free(&work.packet);
    avformat_close_input(&work.fragments);
    fwr_av_output_close(&work.reader);
    fwr_av_output_close(&work.writer);
    return status;
}
