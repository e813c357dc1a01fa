/* Drives FFmpeg's demuxers over our own reader. */
#include "media/demuxer.h"

#include "base/arith.h"
#include "media/av_log.h"
#include "media/still_list.h"

#include <libavutil/avstring.h>

enum {
    IO_BUFFER = 32768,
    LONGEST_GAP = 10, /* seconds; a broadcast clock that moves further has jumped */
    DOUBT_PACKETS = 3,
};

static int read_bytes(void *opaque, uint8_t *bytes, int size) {
    fwr_demuxer *d = opaque;
    const int64_t end = d->position + size;
    int64_t wanted = size;

    if (d->position < d->unread_to && end <= d->unread_to && end <= d->reader.size)
        wanted = FWR_CLAMP(d->unread_from - d->position, 0, size);

    int64_t got =
        fwr_reader_read(&d->reader, d->position, bytes, (size_t)wanted, d->container->interrupted);
    if (got < 0) {
        d->read_error = (int)got;
        return AVERROR(EIO);
    }
    if (got == wanted)
        got = size;
    d->position += got;
    return got ? (int)got : AVERROR_EOF;
}

static int64_t seek_bytes(void *opaque, int64_t offset, int whence) {
    fwr_demuxer *d = opaque;

    if (whence & AVSEEK_SIZE)
        return d->reader.size;
    if ((whence & ~AVSEEK_FORCE) != SEEK_SET || offset < 0)
        return AVERROR(EINVAL);
    d->position = offset;
    return offset;
}

static int is_interrupted(void *opaque) {
    const fwr_demuxer *d = opaque;

    return atomic_load(d->container->interrupted);
}

fwr_status fwr_read_failure(const char *name, int64_t result) {
    if (result == -EINTR)
        return fwr_fail(FWR_CANCELLED, "reading %s was interrupted", name);
    return fwr_fail(FWR_ERR_INPUT, "cannot read %s: %s; check the disk that it is on", name,
                    strerror((int)-result));
}

static fwr_status open_reader(fwr_demuxer *d) {
    const fwr_container *c = d->container;

    if (fwr_reader_open(&d->reader, c->path) != FWR_OK) {
        if (c->path && strstr(c->path, "://"))
            return fwr_fail(FWR_ERR_INPUT,
                            "there is no file of that name, and an input is never a network "
                            "address; save the stream to a file first");
        return fwr_fail(FWR_ERR_INPUT, "cannot open %s: %s; check its name and rights", c->name,
                        fwr_last_error());
    }
    if (d->reader.terminal)
        return fwr_fail(FWR_ERR_INPUT, "%s is a terminal; pipe Y4M into it, or name a file",
                        c->name);
    if (d->reader.seekable && !d->reader.size)
        return fwr_fail(FWR_ERR_INPUT, "%s is empty; copy or record it again", c->name);
    return FWR_OK;
}

static fwr_status refuse(const fwr_demuxer *d, int code) {
    const char *name = d->container->name;

    if (d->read_error)
        return fwr_read_failure(name, d->read_error);
    if (code == AVERROR(ENOMEM))
        return fwr_out_of_memory();
    if (!d->position)
        return fwr_fail(FWR_ERR_INPUT, "%s is empty; check the program that writes it", name);
    if (!d->container->path)
        return fwr_fail(FWR_ERR_INPUT,
                        "%s is not Y4M: %s; convert it with `ffmpeg -i FILE -f yuv4mpegpipe -`",
                        name, fwr_av_error(code));
    if (strstr(fwr_av_complaint(), "moov atom"))
        return fwr_fail(FWR_ERR_INPUT,
                        "%s has no index, so it is no MP4 or was never finished; copy it again, or "
                        "let the camera repair it",
                        name);
    return fwr_fail(FWR_ERR_INPUT,
                    "cannot open %s as a video or an image: %s; check that it is one, and complete",
                    name, fwr_av_error(code));
}

static fwr_status open_format(fwr_demuxer *d) {
    const fwr_container *c = d->container;
    const AVInputFormat *format = c->path ? c->format : av_find_input_format("yuv4mpegpipe");
    uint8_t *buffer = av_malloc(IO_BUFFER);

    if (buffer)
        d->io = avio_alloc_context(buffer, IO_BUFFER, 0, d, read_bytes, NULL,
                                   d->reader.seekable ? seek_bytes : NULL);
    if (!d->io) {
        av_free(buffer);
        return fwr_out_of_memory();
    }
    d->format = avformat_alloc_context();
    if (!d->format)
        return fwr_out_of_memory();
    d->format->pb = d->io;
    d->format->interrupt_callback = (AVIOInterruptCB){is_interrupted, d};
    if (d->use == FWR_DEMUX_STAMPS)
        d->format->flags |= AVFMT_FLAG_NOPARSE | AVFMT_FLAG_NOFILLIN;

    /* The name gives the probe its extension, and a playlist its folder. */
    char *url = av_asprintf("file:%s", c->path ? c->path : "");
    AVDictionary *options = NULL;
    char rate[32];
    int code = AVERROR(ENOMEM);

    snprintf(rate, sizeof rate, "%d/%d", c->default_rate.num, c->default_rate.den);
    if (url && av_dict_set(&options, "protocol_whitelist", "file", 0) >= 0 &&
        av_dict_set(&options, "pattern_type", "none", 0) >= 0 &&
        av_dict_set(&options, "framerate", rate, 0) >= 0)
        code = avformat_open_input(&d->format, url, format, &options);
    av_dict_free(&options);
    av_free(url);
    return code < 0 ? refuse(d, code) : FWR_OK;
}

static bool is_format(const fwr_demuxer *d, const char *name) {
    return av_match_name(name, d->format->iformat->name);
}

/* A file of several JPEG pictures is a video, unless its name says that it is a photograph. */
static bool is_still(const fwr_demuxer *d) {
    return d->reader.seekable &&
           (is_format(d, "image2") ||
            (strstr(d->format->iformat->name, "_pipe") && fwr_named_as_still(d->container->path)));
}

/* FFmpeg decodes pictures to learn what a header leaves out. Where the header gives all the stamps,
 * that would only delay the first frame. */
static fwr_status study_streams(fwr_demuxer *d) {
    const unsigned count = d->format->nb_streams;
    AVDictionary **options = NULL;

    if (is_format(d, "yuv4mpegpipe") || is_still(d))
        return FWR_OK;
    if (is_format(d, "mov"))
        options = av_calloc(count, sizeof *options);
    for (unsigned i = 0; options && i < count; i++)
        av_dict_set(&options[i], "skip_frame", "all", 0);

    const int code = avformat_find_stream_info(d->format, options);

    for (unsigned i = 0; options && i < count; i++)
        av_dict_free(&options[i]);
    av_free(options);
    return code < 0 || d->read_error ? refuse(d, code) : FWR_OK;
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
static fwr_status choose_video(const AVFormatContext *format, fwr_container *c) {
    int64_t largest = 0, first_start = INT64_MAX;

    for (unsigned i = 0; i < format->nb_streams; i++)
        largest = FWR_MAX(largest, area_of(format->streams[i]));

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

static fwr_status choose_streams(const fwr_demuxer *d, fwr_container *c) {
    FWR_TRY(choose_video(d->format, c));
    c->sound = av_find_best_stream(d->format, AVMEDIA_TYPE_AUDIO, -1, c->video, NULL, 0);
    if (c->sound < 0 || d->format->streams[c->sound]->codecpar->codec_id == AV_CODEC_ID_NONE)
        c->sound = -1;
    return FWR_OK;
}

static bool clock_may_jump(const fwr_demuxer *d) {
    return d->format->iformat->flags & AVFMT_TS_DISCONT;
}

static void discard_other_streams(fwr_demuxer *d) {
    const fwr_container *c = d->container;
    const bool video = d->use != FWR_DEMUX_SOUND || clock_may_jump(d);
    const bool sound = d->use == FWR_DEMUX_SOUND || !c->seekable;

    for (int i = 0; i < (int)d->format->nb_streams; i++) {
        if (!(video && i == c->video) && !(sound && i == c->sound))
            d->format->streams[i]->discard = AVDISCARD_ALL;
    }
}

static fwr_status probe(fwr_demuxer *d, fwr_container *c) {
    FWR_TRY(study_streams(d));
    FWR_TRY(choose_streams(d, c));
    c->format = d->format->iformat;
    c->seekable = d->reader.seekable;
    c->sample_table = c->seekable && is_format(d, "mov");
    c->still = is_still(d);
    c->size = d->reader.size;
    c->id = d->reader.id;
    return FWR_OK;
}

static fwr_status join(fwr_demuxer *d) {
    const fwr_container *c = d->container;
    const int needed = FWR_MAX(c->video, c->sound) + 1;

    if ((int)d->format->nb_streams < needed ||
        (d->use != FWR_DEMUX_BYTES && d->use != FWR_DEMUX_STAMPS))
        FWR_TRY(study_streams(d));
    if ((int)d->format->nb_streams < needed)
        return fwr_fail(FWR_ERR_INPUT, "%s changed while it was read; try again", c->name);
    d->io->direct = d->use == FWR_DEMUX_STAMPS;
    return FWR_OK;
}

/* Matroska's demuxer skips what it cannot parse, and tells only the log. */
static void heed_complaint(fwr_demuxer *d) {
    const char *complaint = fwr_av_complaint();

    if (!complaint[0] || !is_format(d, "matroska"))
        return;
    d->cut_short |= strstr(complaint, "ended prematurely") != NULL;
    d->damaged |= strstr(complaint, "EBML") || strstr(complaint, " element");
    fwr_av_forget();
}

static fwr_status create(const fwr_container *container, fwr_container *to_probe,
                         fwr_demuxer_use use, fwr_demuxer **result) {
    fwr_demuxer *d = av_mallocz(sizeof *d);

    if (!d)
        return fwr_out_of_memory();
    d->container = container;
    d->use = use;

    fwr_status status = open_reader(d);
    if (status == FWR_OK)
        status = open_format(d);
    if (status == FWR_OK)
        status = to_probe ? probe(d, to_probe) : join(d);
    if (status != FWR_OK) {
        fwr_demuxer_close(&d);
        return status;
    }
    discard_other_streams(d);
    heed_complaint(d);
    fwr_av_forget();
    *result = d;
    return FWR_OK;
}

fwr_status fwr_demuxer_probe(fwr_container *container, fwr_demuxer **demuxer) {
    return create(container, container, FWR_DEMUX_VIDEO, demuxer);
}

fwr_status fwr_demuxer_open(const fwr_container *container, fwr_demuxer_use use,
                            fwr_demuxer **demuxer) {
    return create(container, NULL, use, demuxer);
}

void fwr_demuxer_close(fwr_demuxer **demuxer) {
    fwr_demuxer *d = *demuxer;

    if (!d)
        return;
    avformat_close_input(&d->format);
    if (d->io)
        av_freep(&d->io->buffer);
    avio_context_free(&d->io);
    fwr_reader_close(&d->reader);
    av_freep(demuxer);
}

/* The sound follows the video over a jump where it can, which keeps the two in step. */
static void mend_clock(fwr_demuxer *d, AVPacket *packet) {
    AVStream *const *streams = d->format->streams;
    const AVStream *stream = streams[packet->stream_index];
    const bool video = packet->stream_index == d->container->video;
    fwr_stream_clock *clock = video ? &d->video_clock : &d->sound_clock;
    const int64_t dts = packet->dts != AV_NOPTS_VALUE ? packet->dts : packet->pts;
    const int64_t pts = packet->pts != AV_NOPTS_VALUE ? packet->pts : dts;

    if (dts == AV_NOPTS_VALUE)
        return;

    int64_t step = clock->running ? dts - clock->last_dts : 0;
    if (step < 0 || av_compare_ts(step, stream->time_base, LONGEST_GAP, (AVRational){1, 1}) > 0) {
        clock->shift = clock->end - pts;
        clock->jumps++;
        d->doubt = 0;
        if (!video && clock->jumps == d->video_clock.jumps)
            clock->shift = av_rescale_q(d->video_clock.shift,
                                        streams[d->container->video]->time_base, stream->time_base);
        step = 1;
    }

    const int64_t end = pts + clock->shift + (packet->duration > 0 ? packet->duration : step);
    clock->end = clock->running ? FWR_MAX(clock->end, end) : end;
    clock->last_dts = dts;
    clock->running = true;
    if (packet->pts != AV_NOPTS_VALUE)
        packet->pts += clock->shift;
    if (packet->dts != AV_NOPTS_VALUE)
        packet->dts += clock->shift;
}

/* The sample table says where the next packet lies, so its bytes need not leave the disk. */
static void leave_next_unread(fwr_demuxer *d) {
    const AVIndexEntry *sample =
        avformat_index_get_entry(d->format->streams[d->container->video], d->samples_read++);

    d->unread_from = d->unread_to = 0;
    if (sample) {
        d->unread_from = sample->pos + (sample->flags & AVINDEX_KEYFRAME ? FWR_DEMUX_HEAD : 0);
        d->unread_to = sample->pos + sample->size;
    }
}

/* Where two broadcast streams were joined, a packet looks incomplete and then the clock jumps. */
static void watch_losses(fwr_demuxer *d, const AVPacket *packet) {
    if (d->doubt)
        d->damaged |= --d->doubt == 0;
    else if (packet->flags & AV_PKT_FLAG_CORRUPT)
        d->doubt = DOUBT_PACKETS;
}

fwr_status fwr_demuxer_read(fwr_demuxer *d, AVPacket *packet) {
    const fwr_container *c = d->container;

    for (;;) {
        av_packet_unref(packet);
        if (d->use == FWR_DEMUX_STAMPS)
            leave_next_unread(d);

        const int64_t before = avio_tell(d->io);
        const int code = av_read_frame(d->format, packet);

        heed_complaint(d);
        if (d->read_error || is_interrupted(d))
            return fwr_read_failure(c->name, d->read_error ? d->read_error : -EINTR);
        if (code == AVERROR(ENOMEM))
            return fwr_out_of_memory();
        if (code < 0 || (c->sample_table && packet->flags & AV_PKT_FLAG_CORRUPT)) {
            d->cut_short |= code != AVERROR_EOF || d->doubt ||
                            (is_format(d, "yuv4mpegpipe") && avio_tell(d->io) > before);
            return FWR_END;
        }
        if (!packet->size || d->format->streams[packet->stream_index]->discard == AVDISCARD_ALL ||
            (packet->stream_index != c->video && packet->stream_index != c->sound))
            continue;

        if (packet->stream_index == c->video)
            watch_losses(d, packet);
        if (d->use != FWR_DEMUX_BYTES && clock_may_jump(d))
            mend_clock(d, packet);
        return FWR_OK;
    }
}
