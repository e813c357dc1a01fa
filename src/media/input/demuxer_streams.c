/* Finds out what streams a container has, and picks the video and the sound. */
#include "base/arith.h"
#include "media/ffmpeg/size_limit.h"
#include "media/input/demuxer_internal.h"
#include "media/input/image_sequence.h"

#include <libavutil/avstring.h>

/* A file of several JPEG pictures is a video, unless its name says that it is a photograph. */
static bool is_still(const fwr_demuxer *d) {
    return d->reader.seekable && !d->container->live &&
           (fwr_demuxer_is(d, "image2") ||
            (strstr(d->format->iformat->name, "_pipe") && fwr_named_as_still(d->container->path)));
}

/* FFmpeg decodes pictures to learn what a header leaves out. Where the header gives all the stamps,
 * that would only delay the first frame. */
fwr_status fwr_demuxer_study(fwr_demuxer *d) {
    const unsigned count = d->format->nb_streams;
    AVDictionary **options = NULL;

    for (unsigned i = 0; i < count; i++) {
        const AVCodecParameters *codec = d->format->streams[i]->codecpar;

        FWR_TRY(fwr_check_size(d->container->name, codec->width, codec->height));
    }
    if (fwr_demuxer_is(d, "yuv4mpegpipe") || is_still(d))
        return FWR_OK;
    if (fwr_demuxer_is(d, "mov"))
        options = av_calloc(count, sizeof *options);
    for (unsigned i = 0; options && i < count; i++)
        av_dict_set(&options[i], "skip_frame", "all", 0);

    const int code = avformat_find_stream_info(d->format, options);

    for (unsigned i = 0; options && i < count; i++)
        av_dict_free(&options[i]);
    av_free(options);
    return code < 0 || d->read_error ? fwr_demuxer_refuse(d, code) : FWR_OK;
}

/* Cover art is no video, and FFmpeg would even render a text file as one. */
static bool is_video(const AVStream *stream) {
    const enum AVCodecID codec = stream->codecpar->codec_id;

    return stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
           !(stream->disposition &
             (AV_DISPOSITION_ATTACHED_PIC | AV_DISPOSITION_TIMED_THUMBNAILS)) &&
           codec != AV_CODEC_ID_ANSI && codec != AV_CODEC_ID_BINTEXT;
}

/* Negative for a stream that is no video. */
static int64_t area_of(const AVStream *stream) {
    return is_video(stream) ? (int64_t)stream->codecpar->width * stream->codecpar->height : -1;
}

/* Smaller tracks are previews and thumbnails. */
static fwr_status choose_video(const AVFormatContext *format, fwr_input_container *c) {
    int64_t largest = 0, first_start = INT64_MAX;

    for (unsigned i = 0; i < format->nb_streams; i++)
        largest = FWR_MAX(largest, area_of(format->streams[i]));

    c->tracks = 0;
    for (int i = 0; i < (int)format->nb_streams; i++) {
        const AVStream *stream = format->streams[i];

        if (area_of(stream) != largest)
            continue;
        if (c->tracks++ == c->track)
            c->video = i;
        if (stream->start_time == AV_NOPTS_VALUE)
            continue;

        const int64_t start = av_rescale_q(stream->start_time, stream->time_base, AV_TIME_BASE_Q);
        if (start < first_start) {
            first_start = start;
            c->earliest = i;
        }
    }
    if (!c->tracks)
        return fwr_fail(FWR_ERR_INPUT, "%s has no video; name a video or an image", c->name);
    if (c->track < 0 || c->track >= c->tracks)
        return fwr_fail(FWR_ERR_INPUT,
                        "%s has no video track %d; it has %d of full size, which count from 0",
                        c->name, c->track, c->tracks);
    if (first_start == INT64_MAX)
        c->earliest = c->video;
    return FWR_OK;
}

/* A live stream's sound may not have shown what it is yet, and could then not be written. */
static bool is_usable(const fwr_input_container *c, const AVCodecParameters *audio) {
    return audio->codec_id != AV_CODEC_ID_NONE &&
           (!c->live || (audio->sample_rate && audio->ch_layout.nb_channels));
}

fwr_status fwr_demuxer_choose(fwr_demuxer *d, fwr_input_container *c) {
    FWR_TRY(choose_video(d->format, c));
    c->audio = av_find_best_stream(d->format, AVMEDIA_TYPE_AUDIO, -1, c->video, NULL, 0);
    c->audio_unknown = c->audio >= 0 && !is_usable(c, d->format->streams[c->audio]->codecpar);
    if (c->audio < 0 || c->audio_unknown)
        c->audio = -1;
    c->still = is_still(d);

    const AVCodecParameters *video = d->format->streams[c->video]->codecpar;
    return fwr_check_size(c->name, video->width, video->height);
}
