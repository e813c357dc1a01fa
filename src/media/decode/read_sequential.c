/* Decodes the input in order, and gives the frames strictly increasing timestamps. */
#include "media/decode/read_sequential.h"

#include "base/arith.h"
#include "media/decode/gop/gop_skip.h"
#include "media/decode/gop/gop_table.h"
#include "media/decode/gop/mpeg_picture.h"
#include "media/ffmpeg/compat.h"
#include "media/input/source.h"

enum {
    /* Video packets past the range, among which a pipe's audio for the range may be interleaved. */
    MAX_INTERLEAVE = 64,
    SEEK_MARGIN = 2, /* seconds before the range at which a seek first looks for two keyframes */
    MIN_SEEK = 4,    /* frames; fewer are quicker to decode than to seek over */
};

/* Ties the frames that are decoded to the GOP table, whose numbers also count those that a decoder
 * drops at the start. Both know the first keyframe that the decoder gets. */
typedef struct frame_counter {
    int64_t decoded;     /* frames so far, with those that a seek passed over */
    int64_t range_start; /* how many of them precede the range */
    fwr_gop_packet keyframe;
    bool keyframe_sent, keyframe_decoded, keyframe_looked_up;
    int64_t before_keyframe; /* frames that were decoded before it */
    int64_t keyframe_number; /* in the table; -1 if that lacks it */
} frame_counter;

typedef struct sequential_reader {
    fwr_frame_reader base;
    const fwr_input_container *container;
    const fwr_video_stream *video;
    fwr_input_timing *timing; /* only the first frame changes it */
    const fwr_frame_sync *sync;
    fwr_carried_track *audio;
    fwr_input_log *log;
    fwr_video_decoder *decoder;

    fwr_demuxer *demuxer;
    fwr_gop_skip skip; /* packets to send before the demuxer's next */
    fwr_gop_table table;
    frame_counter counter;
    int next_packet; /* its number in the table, once that has been used to seek; else -1 */
    bool resuming;   /* after such a seek, until the keyframe is decoded */
    AVPacket *packet;
    AVFrame *frame;
    int64_t count;         /* frames of the range so far; `frame` is the last of them */
    int64_t pts, duration; /* of the last frame decoded; `duration` is 0 before the first */
    int64_t previous_pts;  /* of the frame of the range before that one */
    bool ended;
    int late_packets;  /* read so far that lie past the range */
    bool drains_early; /* at the end of the range, and not of the input */
    bool skipped;      /* the GOPs before the range have been dealt with */

    bool anchored;     /* the first frame of the input has been seen */
    int64_t first_dts; /* of the first packet, in AVI */
    int64_t delay;     /* by which the decoder's timestamps are late, once that is known */
    int64_t start;     /* the PTS of a first frame that has none */
    int64_t counted;   /* frames decoded since that one */
    bool own_pts;      /* `pts` is the stream's, and was not counted or corrected */
} sequential_reader;

static fwr_status open_reader(fwr_frame_reader *reader, fwr_source *source,
                              fwr_video_decoder *decoder) {
    sequential_reader *r = (sequential_reader *)reader;

    r->container = &source->container;
    r->video = &source->video;
    r->timing = &source->timing;
    r->first_dts = r->delay = AV_NOPTS_VALUE;
    r->start = source->timing.zero;
    r->sync = &source->sync;
    r->audio = &source->audio;
    r->log = &source->log;
    r->decoder = decoder;
    r->table = (fwr_gop_table){.container = r->container, .codec = r->video->codecpar->codec_id};
    r->next_packet = -1;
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
    fwr_gop_skip_reset(&r->skip);
    fwr_gop_table_free(&r->table);
    fwr_demuxer_close(&r->demuxer);
}

static void flush_decoder(sequential_reader *r) {
    fwr_video_decoder_release(r->decoder, r->frame);
    fwr_video_decoder_flush(r->decoder);
    r->late_packets = 0;
    r->drains_early = false;
}

static fwr_status rewind_input(sequential_reader *r) {
    fwr_demuxer *reopened;

    FWR_TRY(fwr_demuxer_open(r->container, FWR_DEMUX_VIDEO, &reopened));
    fwr_demuxer_close(&r->demuxer);
    r->demuxer = reopened;
    fwr_gop_skip_reset(&r->skip);
    flush_decoder(r);
    r->duration = 0;
    r->counter = (frame_counter){0};
    r->next_packet = -1;
    r->resuming = false;
    return FWR_OK;
}

static fwr_status restart(sequential_reader *r, int64_t index) {
    if (!r->container->seekable)
        return fwr_fail(FWR_ERR_UNSUPPORTED,
                        "%s is a pipe, which cannot go back to frame %lld; save it to a file",
                        r->container->name, (long long)index);
    FWR_TRY(rewind_input(r));
    r->count = 0;
    r->ended = r->skipped = false;
    return FWR_OK;
}

static fwr_status read_video_packet(sequential_reader *r) {
    for (;;) {
        FWR_TRY(fwr_demuxer_read(r->demuxer, r->packet));
        if (r->packet->stream_index == r->container->video)
            break;
        FWR_TRY(fwr_carried_track_push(r->audio, r->packet));
    }
    return r->next_packet < 0 ? FWR_OK
                              : fwr_gop_table_retime(&r->table, r->next_packet++, r->packet);
}

static bool has_timestamps(const sequential_reader *r) {
    return !(r->container->format->flags & AVFMT_NOTIMESTAMPS);
}

static bool has_gop_table(const sequential_reader *r) {
    return r->container->seekable && fwr_is_mpeg_video(r->table.codec);
}

static fwr_status send_packet(sequential_reader *r) {
    const AVPacket *packet = r->packet;

    if (has_gop_table(r) && !r->counter.keyframe_sent && !(packet->flags & AV_PKT_FLAG_DISCARD) &&
        fwr_mpeg_picture_of(r->table.codec, packet).type == AV_PICTURE_TYPE_I) {
        r->counter.keyframe = fwr_gop_packet_of(packet);
        r->counter.keyframe_sent = true;
    }
    if (packet->flags & AV_PKT_FLAG_KEY)
        FWR_TRY(fwr_concat_attach_extradata(r->container->concat, r->demuxer->io.file, r->packet));
    return fwr_video_decoder_send(r->decoder, packet);
}

static void count_frame(frame_counter *c, const AVFrame *frame) {
    if (c->keyframe_sent && !c->keyframe_decoded && frame->pict_type == AV_PICTURE_TYPE_I) {
        c->keyframe_decoded = true;
        c->before_keyframe = c->decoded;
    }
    c->decoded++;
}

/* Goes to the last keyframe from `earliest` to `frame`, which count as `decoded` does, unless
 * decoding on is as quick. FWR_END if it stays where it is. */
static fwr_status seek_to_frame(sequential_reader *r, int64_t earliest, int64_t frame) {
    frame_counter *c = &r->counter;
    int found;

    if (!c->keyframe_decoded || (frame >= c->decoded && frame < c->decoded + MIN_SEEK))
        return FWR_END;
    if (!c->keyframe_looked_up)
        FWR_TRY(fwr_gop_table_number(&r->table, &c->keyframe, &c->keyframe_number));
    c->keyframe_looked_up = true;
    if (c->keyframe_number < 0)
        return FWR_END;

    const int64_t shift = c->keyframe_number - c->before_keyframe;
    FWR_TRY(fwr_gop_table_find(&r->table, av_sat_add64(frame, shift), &found));
    if (found < 0)
        return FWR_END;

    const fwr_gop_keyframe keyframe = r->table.keyframes[found];
    const int64_t target = keyframe.frame - shift;
    if (target < earliest || (frame >= c->decoded && target < c->decoded + MIN_SEEK))
        return FWR_END;

    FWR_TRY(fwr_gop_table_seek(&r->table, found, &r->demuxer, r->packet));
    FWR_TRY(fwr_gop_table_retime(&r->table, keyframe.packet, r->packet));
    fwr_gop_skip_reset(&r->skip);
    flush_decoder(r);
    r->next_packet = keyframe.packet + 1;
    r->resuming = true;
    r->ended = false;
    c->decoded = target;
    r->duration = has_timestamps(r) ? 0 : fwr_timing_frame_ticks(r->timing);
    r->pts = has_timestamps(r) ? r->pts : r->start + (target - 1) * r->duration;
    return send_packet(r);
}

/* The start of the range as a packet's timestamp, or earlier. */
static int64_t skip_target(const sequential_reader *r) {
    return av_sat_add64(r->timing->from, FWR_MIN(r->delay, 0));
}

/* Reads on from where the demuxer is, up to the start of the range. */
static fwr_status queue_gops(sequential_reader *r) {
    fwr_status status;

    fwr_gop_skip_reset(&r->skip);
    do {
        status = read_video_packet(r);
        if (status == FWR_OK)
            status = fwr_gop_skip_push(&r->skip, r->video, r->packet, skip_target(r));
    } while (status == FWR_OK);
    return status == FWR_END ? FWR_OK : status;
}

/* Seeks ever further before the range, until that finds its keyframe. Only a container with an
 * index of its own has the same timestamps after a seek. */
static fwr_status seek_and_queue_gops(sequential_reader *r) {
    const fwr_input_timing *t = r->timing;
    bool moved = false;

    if (!r->container->seekable || r->container->concat ||
        !fwr_demuxer_is(r->demuxer, "avi,mov,matroska"))
        return queue_gops(r);

    for (int64_t margin = fwr_ns_to_timestamp(FWR_SECONDS(SEEK_MARGIN), t->time_base) + 1;
         margin < av_sat_sub64(t->from, r->pts) / 4; margin *= 4) {
        moved = true;
        if (!fwr_demuxer_seek(r->demuxer, 0, skip_target(r) - margin))
            break;
        FWR_TRY(queue_gops(r));
        if (fwr_gop_skip_found(&r->skip))
            return FWR_OK;
    }
    if (moved)
        FWR_TRY(rewind_input(r));
    return queue_gops(r);
}

/* In a raw stream, a frame's time follows from its number. */
static fwr_status skip_by_counting(sequential_reader *r) {
    if (r->skipped || !r->counter.keyframe_decoded)
        return FWR_OK;

    r->skipped = true;
    const fwr_status status =
        seek_to_frame(r, 0, av_sat_sub64(r->timing->from, r->start) / r->duration);
    return status == FWR_END ? FWR_OK : status;
}

/* After a frame before the range. */
static fwr_status skip_to_range(sequential_reader *r) {
    if (!has_timestamps(r))
        return skip_by_counting(r);
    if (r->skipped || r->decoder->draining || !r->own_pts || !fwr_gop_skip_supports(r->video))
        return FWR_OK;

    r->skipped = true;
    FWR_TRY(seek_and_queue_gops(r));
    if (fwr_gop_skip_found(&r->skip)) {
        flush_decoder(r);
        r->counter = (frame_counter){0};
    }
    return FWR_OK;
}

/* The end of the range as a packet's timestamp, or later. */
static int64_t range_end(const sequential_reader *r) {
    return av_sat_add64(r->timing->until, FWR_MAX(r->delay, 0));
}

static void log_losses(const sequential_reader *r) {
    const fwr_demuxer *demuxer = r->next_packet < 0 ? r->demuxer : r->table.demuxer;

    fwr_packet_losses_log(&demuxer->losses,
                          r->delay == AV_NOPTS_VALUE ? r->timing->from : skip_target(r),
                          range_end(r), r->log);
}

/* Such a packet is not decoded, since damage in it does not concern the job. In H.264 the first may
 * be the second field of the range's last frame. */
static bool is_past_range(sequential_reader *r, const AVPacket *packet) {
    if (!r->own_pts || packet->dts == AV_NOPTS_VALUE || packet->dts < range_end(r))
        return false;
    return ++r->late_packets > (r->video->syntax.h264 ? 1 : 0);
}

static fwr_status feed(sequential_reader *r) {
    const fwr_status status = fwr_gop_skip_pop(&r->skip, r->packet) ? FWR_OK : read_video_packet(r);

    if (r->anchored)
        log_losses(r);
    r->drains_early = status == FWR_OK && is_past_range(r, r->packet);
    if (status == FWR_END || r->drains_early)
        return fwr_video_decoder_send(r->decoder, NULL);
    FWR_TRY(status);
    if (r->first_dts == AV_NOPTS_VALUE && fwr_demuxer_is(r->demuxer, "avi") &&
        r->packet->flags & AV_PKT_FLAG_KEY)
        r->first_dts = r->packet->dts;
    return send_packet(r);
}

/* For the first frame that has a timestamp. AVI has no PTS, so a frame gets the DTS of the packet
 * that pushes it out of the decoder. Frames before it that have none were counted, and may have
 * overtaken it; audio would not follow a shift for them. */
static int64_t find_delay(const sequential_reader *r, int64_t pts) {
    if (!r->anchored)
        return r->first_dts == AV_NOPTS_VALUE ? 0 : FWR_MAX(av_sat_sub64(pts, r->first_dts), 0);
    return pts <= r->pts && !r->audio->codecpar ? av_sat_sub64(pts, r->pts + r->duration) : 0;
}

/* For a frame that has none. Matroska's durations are rounded, and the error would add up. */
static int64_t count_pts(const sequential_reader *r) {
    const fwr_input_timing *t = r->timing;

    if (r->duration && (r->pts >= 0 || !fwr_demuxer_is(r->demuxer, "matroska")))
        return r->pts + r->duration;

    const int64_t pts = r->start + av_rescale_q(r->counted, av_inv_q(t->frame_rate), t->time_base);
    return r->duration ? FWR_MAX(pts, r->pts + 1) : pts;
}

static void update_pts(sequential_reader *r) {
    const bool timestamped = has_timestamps(r);
    int64_t pts = timestamped ? r->frame->best_effort_timestamp : AV_NOPTS_VALUE;

    r->counted = r->duration ? r->counted + 1 : 0;
    if (pts != AV_NOPTS_VALUE) {
        if (r->delay == AV_NOPTS_VALUE)
            r->delay = find_delay(r, pts);
        pts = av_sat_sub64(pts, r->delay);
    }

    r->own_pts = pts != AV_NOPTS_VALUE && (!r->duration || pts > r->pts);
    if (r->own_pts)
        r->pts = pts;
    else if (pts != AV_NOPTS_VALUE)
        r->pts++; /* the least step, so that the stream's own timestamps soon apply again */
    else
        r->pts = count_pts(r);
    r->duration = timestamped && fwr_av_duration(r->frame) > 0 ? fwr_av_duration(r->frame)
                                                               : fwr_timing_frame_ticks(r->timing);
}

/* Reads on for a pipe's audio, and until it is known whether a flagged packet was damaged. */
static fwr_status read_trailing_packets(sequential_reader *r) {
    const bool piped = r->container->carried_count && !r->container->seekable;

    for (int i = 0; (piped || r->demuxer->corrupt_countdown) && i < MAX_INTERLEAVE; i++)
        FWR_TRY(read_video_packet(r));
    return FWR_END;
}

/* Whether the frame would have got its timestamp from a packet past the range. */
static bool is_drained_from_past_range(const sequential_reader *r) {
    return r->drains_early && !r->own_pts && r->frame->pkt_dts == AV_NOPTS_VALUE &&
           (r->frame->best_effort_timestamp != AV_NOPTS_VALUE || fwr_demuxer_is(r->demuxer, "avi"));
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
        if (status == FWR_END && r->drains_early)
            return read_trailing_packets(r);
        FWR_TRY(status);

        /* The B pictures that lead the keyframe of a seek have been counted. */
        if (r->resuming && r->frame->pict_type != AV_PICTURE_TYPE_I)
            continue;
        count_frame(&r->counter, r->frame);
        update_pts(r);
        if (r->resuming && r->count)
            r->previous_pts = r->pts - 1;
        r->resuming = false;
        if (!r->anchored)
            fwr_timing_anchor_range(r->timing, r->pts, r->audio->codecpar != NULL);
        r->anchored = true;

        if (r->pts >= r->timing->until || is_drained_from_past_range(r))
            return read_trailing_packets(r);
        if (r->pts >= r->timing->from) {
            if (!r->count++)
                r->counter.range_start = r->counter.decoded - 1;
            return FWR_OK;
        }
        FWR_TRY(skip_to_range(r));
    }
}

/* Seeks if that brings the `index`th frame of the range nearer, and starts over if it must. */
static fwr_status approach(sequential_reader *r, int64_t index) {
    const bool behind = index < r->count - (r->frame->buf[0] != NULL);
    const int64_t first = r->counter.range_start;
    fwr_status status = FWR_END;

    if (r->count && (behind || (index > r->count && !r->ended)))
        status = seek_to_frame(r, first, av_sat_add64(first, index));
    if (status == FWR_OK)
        r->count = r->counter.decoded - first;
    if (status != FWR_END)
        return status;
    return behind ? restart(r, index) : FWR_OK;
}

/* The `index`th of the input's own frames in the range. */
static fwr_status read_by_index(sequential_reader *r, int64_t index, fwr_decoded_frame *decoded) {
    FWR_TRY(approach(r, index));
    while (index >= r->count) {
        const fwr_status status = r->ended ? FWR_END : advance(r);

        if (status == FWR_END) {
            r->ended = true;
            log_losses(r);
            fwr_video_decoder_release(r->decoder, r->frame);
            fwr_carried_track_end(r->audio);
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
