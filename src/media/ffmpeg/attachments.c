/* Keeps attached files in memory, and gives them the form that Matroska or MP4 takes. */
#include "media/ffmpeg/attachments.h"

#include "base/error.h"

#include <libavutil/avstring.h>

#include <stdio.h>
#include <string.h>

/* Matroska requires both, and MP4's cover art has neither. */
static bool set_name_and_type(fwr_attachment *attachment) {
    const enum AVCodecID id = attachment->codec->codec_id;
    const AVCodecDescriptor *codec = avcodec_descriptor_get(id);
    const char *type =
        codec && codec->mime_types ? codec->mime_types[0] : "application/octet-stream";
    char name[64] = "attachment";

    if (fwr_attachment_is_cover(attachment))
        snprintf(name, sizeof name, "cover.%s",
                 id == AV_CODEC_ID_MJPEG ? "jpg" : avcodec_get_name(id));
    return av_dict_set(&attachment->tags, "filename", name, AV_DICT_DONT_OVERWRITE) >= 0 &&
           av_dict_set(&attachment->tags, "mimetype", type, AV_DICT_DONT_OVERWRITE) >= 0;
}

static fwr_status read_one(fwr_attachment *to, const AVStream *stream, const uint8_t *data,
                           int size) {
    AVCodecParameters *codec = to->codec = avcodec_parameters_alloc();

    if (!codec || !(codec->extradata = av_mallocz((size_t)size + AV_INPUT_BUFFER_PADDING_SIZE)))
        return fwr_out_of_memory();
    memcpy(codec->extradata, data, (size_t)size);
    codec->extradata_size = size;
    codec->codec_type = stream->codecpar->codec_type;
    codec->codec_id = stream->codecpar->codec_id;
    codec->width = stream->codecpar->width;
    codec->height = stream->codecpar->height;
    return av_dict_copy(&to->tags, stream->metadata, 0) >= 0 && set_name_and_type(to)
               ? FWR_OK
               : fwr_out_of_memory();
}

fwr_status fwr_attachments_read(fwr_attachments *attachments, const AVFormatContext *format) {
    for (unsigned i = 0; i < format->nb_streams; i++) {
        const AVStream *stream = format->streams[i];
        const bool file = stream->codecpar->codec_type == AVMEDIA_TYPE_ATTACHMENT;
        const int size = file ? stream->codecpar->extradata_size : stream->attached_pic.size;

        /* These are the pictures of chapters. */
        if (size <= 0 || stream->disposition & AV_DISPOSITION_TIMED_THUMBNAILS)
            continue;
        if (!attachments->items &&
            !(attachments->items = av_calloc(format->nb_streams, sizeof *attachments->items)))
            return fwr_out_of_memory();
        FWR_TRY(read_one(&attachments->items[attachments->count++], stream,
                         file ? stream->codecpar->extradata : stream->attached_pic.data, size));
    }
    return FWR_OK;
}

void fwr_attachments_free(fwr_attachments *attachments) {
    for (int i = 0; i < attachments->count; i++) {
        avcodec_parameters_free(&attachments->items[i].codec);
        av_dict_free(&attachments->items[i].tags);
    }
    av_freep(&attachments->items);
    attachments->count = 0;
}

int fwr_count_data_tracks(const AVFormatContext *format) {
    int count = 0;

    for (unsigned i = 0; i < format->nb_streams; i++) {
        const AVCodecParameters *codec = format->streams[i]->codecpar;

        count += codec->codec_type == AVMEDIA_TYPE_DATA &&
                 codec->codec_tag != MKTAG('t', 'm', 'c', 'd') &&
                 codec->codec_tag != MKTAG('t', 'e', 'x', 't') &&
                 codec->codec_tag != MKTAG('t', 'x', '3', 'g');
    }
    return count;
}

bool fwr_container_holds_attachment(const fwr_container *container,
                                    const fwr_attachment *attachment) {
    const AVCodecParameters *codec = attachment->codec;

    if (av_match_name(container->format->name, "mp4,ipod"))
        return fwr_attachment_is_cover(attachment) && codec->width > 0 && codec->height > 0 &&
               av_match_name(avcodec_get_name(codec->codec_id), "mjpeg,png,bmp");
    return av_match_name(container->format->name, "matroska");
}

fwr_status fwr_attachments_add_streams(const fwr_attachments *attachments,
                                       const fwr_container *container, AVFormatContext *format) {
    for (int i = 0; i < attachments->count; i++) {
        const fwr_attachment *attachment = &attachments->items[i];

        if (!fwr_container_holds_attachment(container, attachment))
            continue;

        AVStream *stream = avformat_new_stream(format, NULL);
        if (!stream || avcodec_parameters_copy(stream->codecpar, attachment->codec) < 0 ||
            av_dict_copy(&stream->metadata, attachment->tags, 0) < 0)
            return fwr_out_of_memory();

        if (container->mp4) {
            stream->disposition = AV_DISPOSITION_ATTACHED_PIC;
            stream->time_base = format->streams[0]->time_base;
            /* The video has its own; this one would ask for a timecode track for the picture. */
            av_dict_set(&format->metadata, "timecode", NULL, 0);
        } else {
            stream->codecpar->codec_type = AVMEDIA_TYPE_ATTACHMENT;
        }
    }
    return FWR_OK;
}

int fwr_attachments_write_covers(AVFormatContext *format) {
    AVPacket *packet = av_packet_alloc();
    int code = packet ? 0 : AVERROR(ENOMEM);

    for (int i = 0; code >= 0 && i < (int)format->nb_streams; i++) {
        const AVStream *stream = format->streams[i];

        if (stream->disposition != AV_DISPOSITION_ATTACHED_PIC)
            continue;
        packet->data = stream->codecpar->extradata;
        packet->size = stream->codecpar->extradata_size;
        packet->stream_index = i;
        packet->pts = packet->dts = 0;
        code = av_write_frame(format, packet);
    }
    av_packet_free(&packet);
    return code;
}
