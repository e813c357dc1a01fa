/* Decodes from the start of the input, and gives the frames strictly increasing timestamps. */
#include "media/decode/read_sequential.h"

#include "media/ffmpeg/compat.h"
#include "media/input/source.h"

enum {
    /* Video packets past the range, among which a pipe's audio for the range may be interleaved. */
    MAX_INTERLEAVE = 64
};

typedef struct sequential_reader {
    fwr_frame_reader base;
    const fwr_input_container *container;
    const fwr_input_timing *timing;
    const fwr_frame_sync *sync;
    fwr_audio_track *audio;
    fwr_input_log *log;
    fwr_video_decoder *decoder;

    fwr_demuxer *demuxer;
    AVPacket *packet;
    AVFrame *frame;
    int64_t count;         /* frames of the range so far; `frame` is the last of them */
    int64_t pts, duration; /* of the last frame decoded; `duration` is 0 before the first */
    int64_t previous_pts;  /* of the frame of the range before that one */
    bool ended;
} sequential_reader;

static fwr_status open_reader(fwr_frame_reader *reader, fwr_source *source,
                              fwr_video_decoder *decoder) {
    sequential_reader *r = (sequential_reader *)reader;

    r->container = &source->container;
    r->timing = &source->timing;
    r->sync = &source->sync;
    r->audio = &source->audio;
    r->log = &source->log;
    r->decoder = decoder;
    r->demuxer = fwr_source_take_demuxer(source);
    r->packet = av_packet_alloc();
    r->frame = av_frame_alloc();
    if (!r->packet || !r->frame)
        return fwr_out_of_memory();
    return r->demuxer ? FWR_OK : fwr_demuxer_open(r->container, FWR_DEMUX_VIDEO, &r->demuxer);
}

static void close_reader(fwr_frame_reader *reader) {
    sequential_reader *r = (sequential_reader *)reader;

    if (r->frame)
        fwr_video_decoder_release(r->decoder, r->frame);
    av_frame_free(&r->frame);
    av_packet_free(&r->packet);
    fwr_demuxer_close(&r->demuxer);
}

static fwr_status restart(sequential_reader *r, int64_t index) {
    fwr_demuxer *reopened;

    if (!r->container->seekable)
        return fwr_fail(FWR_ERR_UNSUPPORTED,
                        "%s is a pipe, which cannot go back to frame %lld; save it to a file",
                        r->container->name, (long long)index);
    FWR_TRY(fwr_demuxer_open(r->container, FWR_DEMUX_VIDEO, &reopened));
    fwr_demuxer_close(&r->demuxer);
    r->demuxer = reopened;

    fwr_video_decoder_release(r->decoder, r->frame);
    fwr_video_decoder_flush(r->decoder);
    r->count = r->duration = 0;
    r->ended = false;
    return FWR_OK;
}

static fwr_status read_video_packet(sequential_reader *r) {
    for (;;) {
        FWR_TRY(fwr_demuxer_read(r->demuxer, r->packet));
        if (r->packet->stream_index == r->container->video)
            return FWR_OK;
        FWR_TRY(fwr_audio_track_push(r->audio, r->packet));
    }
}

static fwr_status feed(sequential_reader *r) {
    const fwr_status status = read_video_packet(r);

    if (r->demuxer->damaged)
        fwr_input_log_damaged(r->log);
    if (status == FWR_END) {
        if (r->demuxer->truncated)
            fwr_input_log_truncated(r->log);
        return fwr_video_decoder_send(r->decoder, NULL);
    }
    FWR_TRY(status);
    if (r->packet->flags & AV_PKT_FLAG_KEY)
        FWR_TRY(fwr_concat_attach_extradata(r->container->concat, r->demuxer->io.file, r->packet));
    return fwr_video_decoder_send(r->decoder, r->packet);
}

static void update_pts(sequential_reader *r) {
    const bool timestamped = !(r->container->format->flags & AVFMT_NOTIMESTAMPS);
    const int64_t pts = timestamped ? r->frame->best_effort_timestamp : AV_NOPTS_VALUE;

    if (pts != AV_NOPTS_VALUE && (!r->duration || pts > r->pts))
        r->pts = pts;
    else if (pts != AV_NOPTS_VALUE)
        r->pts++; /* the least step, so that the stream's own timestamps soon apply again */
    else
        r->pts = r->duration ? r->pts + r->duration : r->timing->zero;
    r->duration = timestamped && fwr_av_duration(r->frame) > 0 ? fwr_av_duration(r->frame)
                                                               : fwr_timing_frame_ticks(r->timing);
}

static fwr_status read_trailing_audio(sequential_reader *r) {
    const bool piped = r->audio->codecpar && !r->container->seekable;

    for (int i = 0; piped && i < MAX_INTERLEAVE; i++)
        FWR_TRY(read_video_packet(r));
    return FWR_END;
}

/* Decodes the next frame of the range. */
static fwr_status advance(sequential_reader *r) {
    r->previous_pts = r->count ? r->pts : INT64_MIN;
    for (;;) {
        const fwr_status status = fwr_video_decoder_receive(r->decoder, r->frame);

        if (status == FWR_TIMEOUT) {
            FWR_TRY(feed(r));
            continue;
        }
        FWR_TRY(status);

        update_pts(r);
        if (r->pts >= r->timing->until)
            return read_trailing_audio(r);
        if (r->pts >= r->timing->from) {
            r->count++;
            return FWR_OK;
        }
    }
}

/* The `index`th of the input's own frames in the range. */
static fwr_status read_by_index(sequential_reader *r, int64_t index, fwr_decoded_frame *decoded) {
    if (index < r->count - (r->frame->buf[0] != NULL))
        FWR_TRY(restart(r, index));

    while (index >= r->count) {
        const fwr_status status = r->ended ? FWR_END : advance(r);

        if (status == FWR_END) {
            r->ended = true;
            fwr_video_decoder_release(r->decoder, r->frame);
            fwr_audio_track_end(r->audio);
            if (!r->count)
                return fwr_timing_no_frame_error(r->timing, r->log->name, r->duration > 0);
        }
        FWR_TRY(status);
    }
    *decoded = (fwr_decoded_frame){r->frame, r->pts, r->duration, r->decoder->stream};
    return FWR_OK;
}

/* The first frame of the range with a PTS of `min_pts` or later. */
static fwr_status read_by_pts(sequential_reader *r, int64_t min_pts, fwr_decoded_frame *decoded) {
    if (r->ended && min_pts > r->pts)
        return FWR_END;

    /* The last frame decoded is the answer or precedes it, unless the request goes backwards. */
    int64_t index = r->count - (min_pts <= r->pts);
    if (r->ended || !r->count || min_pts <= r->previous_pts)
        index = 0;
    do {
        FWR_TRY(read_by_index(r, index++, decoded));
    } while (decoded->pts < min_pts);
    return FWR_OK;
}

static fwr_status read_first(fwr_frame_reader *reader, fwr_decoded_frame *decoded) {
    return read_by_index((sequential_reader *)reader, 0, decoded);
}

static fwr_status read_frame(fwr_frame_reader *reader, int64_t number, fwr_decoded_frame *decoded) {
    sequential_reader *r = (sequential_reader *)reader;

    if (r->sync->reference)
        return read_by_pts(r, fwr_frame_sync_min_pts(r->sync, number), decoded);
    return read_by_index(r, number, decoded);
}

static void release(fwr_frame_reader *reader, int64_t number) {
    sequential_reader *r = (sequential_reader *)reader;

    if (!r->sync->reference || r->pts < fwr_frame_sync_min_pts(r->sync, number + 1))
        fwr_video_decoder_release(r->decoder, r->frame);
}

static void explain(const fwr_frame_reader *reader, char *text, size_t size) {
    const sequential_reader *r = (const sequential_reader *)reader;

    if (!r->container->seekable)
        snprintf(text, size, "the program that writes %s", r->log->name);
}

const fwr_frame_reader_ops fwr_sequential_reader_ops = {.size = sizeof(sequential_reader),
                                                        .open = open_reader,
                                                        .close = close_reader,
                                                        .read_first = read_first,
                                                        .read = read_frame,
                                                        .release = release,
                                                        .explain = explain};
