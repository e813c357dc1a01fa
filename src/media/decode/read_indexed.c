/* Chooses the packets that a decoder gets. Each one's PTS is replaced by its run and its frame
 * number, so that every decoded frame identifies itself. */
#include "media/decode/read_indexed.h"

#include "base/arith.h"
#include "media/decode/nvdec/caps.h"
#include "media/ffmpeg/log.h"
#include "media/ffmpeg/size_limit.h"
#include "media/input/packet_reader.h"
#include "media/input/source.h"

enum {
    RUN_SHIFT = 32,
    MAX_IN_FLIGHT = 64, /* more frames than any decoder delays, its threads included */
    LOOK_AHEAD = 512,   /* frames of its own segments that it searches for the next wanted one */
    MAX_STEP = 8,       /* requests in one GOP that are no further apart look like playback */
    MAX_DUMMY_PACKETS = 17, /* one more than H.264's largest reorder depth */
    FLUSH_COST = 2,         /* of closing and reopening NVDEC, in units of opening it */
    NO_FRAME = -1,
};

typedef struct indexed_reader {
    fwr_frame_reader base;
    fwr_input_timing *timing; /* only read_first() changes it */
    bool has_audio;
    const fwr_frame_sync *sync;
    const fwr_image_sequence *stills;
    fwr_index *index;
    fwr_input_log *log;
    fwr_video_decoder *decoder;
    fwr_packet_reader packets;

    int64_t run;      /* its number, which tells its frames from those of an earlier one */
    bool running;     /* it can be continued */
    int rap, next;    /* the packet at which it started, and the next to send */
    int dummies_sent; /* since its last real packet */
    bool decode_all;  /* it ignores the hints, and wants every frame from the requested one */
    int last_request;
    int in_flight[MAX_IN_FLIGHT]; /* wanted frames inside the decoder, the oldest first */
    int in_flight_count;

    AVPacket *packet;
    AVPacket *dummy_idr; /* an IDR picture, resent to push frames out where draining is costly */
    AVFrame *frame;
    int held;          /* the number of `frame` in the index; NO_FRAME if it is empty */
    int conceals_from; /* it replaces the undecodable frames from this one on */
} indexed_reader;

static fwr_status open_reader(fwr_frame_reader *reader, fwr_source *source,
                              fwr_video_decoder *decoder) {
    indexed_reader *r = (indexed_reader *)reader;

    r->timing = &source->timing;
    r->has_audio = source->audio.codecpar != NULL;
    r->sync = &source->sync;
    r->stills = &source->container.stills;
    r->index = source->timing.index;
    r->log = &source->log;
    r->decoder = decoder;
    r->held = NO_FRAME;
    r->last_request = -MAX_STEP - 1;
    r->packet = av_packet_alloc();
    r->dummy_idr = av_packet_alloc();
    r->frame = av_frame_alloc();
    if (!r->packet || !r->dummy_idr || !r->frame)
        return fwr_out_of_memory();
    return fwr_packet_reader_open(&r->packets, &source->container, r->index);
}

static void release_held(indexed_reader *r) {
    fwr_video_decoder_release(r->decoder, r->frame);
    r->held = NO_FRAME;
}

static void close_reader(fwr_frame_reader *reader) {
    indexed_reader *r = (indexed_reader *)reader;

    if (r->frame)
        release_held(r);
    av_frame_free(&r->frame);
    av_packet_free(&r->packet);
    av_packet_free(&r->dummy_idr);
    fwr_packet_reader_close(&r->packets);
}

static int find_in_flight(const indexed_reader *r, int frame) {
    for (int i = 0; i < r->in_flight_count; i++) {
        if (r->in_flight[i] == frame)
            return i;
    }
    return -1;
}

static void remove_in_flight(indexed_reader *r, int slot) {
    r->in_flight_count--;
    memmove(&r->in_flight[slot], &r->in_flight[slot + 1],
            (size_t)(r->in_flight_count - slot) * sizeof *r->in_flight);
}

static void add_in_flight(indexed_reader *r, int frame) {
    if (r->in_flight_count == MAX_IN_FLIGHT)
        remove_in_flight(r, 0);
    r->in_flight[r->in_flight_count++] = frame;
}

static bool is_in_own_segment(const indexed_reader *r, int frame) {
    return r->index->frames[frame].segment % r->base.hints.instances == r->base.hints.instance;
}

static bool is_own(const indexed_reader *r, int frame) {
    return r->decode_all || is_in_own_segment(r, frame);
}

static bool is_wanted(const indexed_reader *r, int frame, int target) {
    const fwr_index *index = r->index;
    const fwr_read_hints *hints = &r->base.hints;

    if (frame <= target || frame >= index->end)
        return frame == target;
    /* A leading picture of the run's first GOP lacks its reference frames. */
    if (index->frames[frame].rap < r->rap || !is_own(r, frame))
        return false;
    return r->decode_all || !hints->is_wanted ||
           hints->is_wanted(hints->user, frame - index->first);
}

/* How many needless packets take as long to decode as the flush for a seek to this RAP. */
static int flush_cost(const indexed_reader *r, int rap) {
    const bool costly = r->decoder->costly_flush && !r->index->packets[rap].idr;

    return costly ? FLUSH_COST * fwr_nvdec_open_cost(r->decoder->codecpar) : 0;
}

/* Whether continuing the run gives the frame, and passes no RAP that is quicker to seek to. */
static bool run_reaches(const indexed_reader *r, int frame) {
    const fwr_indexed_frame *f = &r->index->frames[frame];

    return r->running && f->packet >= r->next && f->rap >= r->rap &&
           (f->rap <= r->next + flush_cost(r, f->rap) || r->decode_all);
}

static void continue_at(indexed_reader *r, int rap) {
    r->rap = r->next = rap;
    r->running = true;
    r->dummies_sent = 0;
}

/* The frame's own RAP, or an earlier IDR picture if decoding from there is quicker than a flush. */
static int choose_start(const indexed_reader *r, int frame) {
    const int rap = r->index->frames[frame].rap;
    const int earliest = r->run && !r->decoder->draining ? rap - flush_cost(r, rap) : rap;

    for (int i = rap; i >= FWR_MAX(earliest, 0); i--) {
        if (r->index->packets[i].idr)
            return i;
    }
    return rap;
}

static void start_run(indexed_reader *r, int frame) {
    const int rap = choose_start(r, frame);
    const bool avoids_flush =
        r->decoder->costly_flush && r->index->packets[rap].idr && !r->decoder->draining;

    if (r->run && !avoids_flush)
        fwr_video_decoder_flush(r->decoder);
    r->run++;
    r->in_flight_count = 0;
    continue_at(r, rap);
}

/* With NO_FRAME, the packet is decoded but its frame is not output. */
static fwr_status send_packet(indexed_reader *r, AVPacket *packet, int frame) {
    packet->pts = frame == NO_FRAME ? 0 : r->run << RUN_SHIFT | frame;
    packet->dts = AV_NOPTS_VALUE;
    packet->flags &= AV_PKT_FLAG_KEY;
    if (frame == NO_FRAME)
        packet->flags |= AV_PKT_FLAG_DISCARD;
    else
        add_in_flight(r, frame);
    return fwr_video_decoder_send(r->decoder, packet);
}

static fwr_status feed_next(indexed_reader *r, int target) {
    const int number = r->next++;
    const fwr_indexed_packet *item = &r->index->packets[number];
    const bool wanted = item->frame != NO_FRAME && is_wanted(r, item->frame, target);
    AVPacket *packet = r->packet;
    const fwr_status status = fwr_packet_reader_read(&r->packets, number, packet);

    if (status == FWR_END)
        fwr_input_log_damaged(r->log);
    if (status != FWR_OK)
        return status == FWR_END ? FWR_OK : status;
    if (!wanted &&
        fwr_nal_inspect(&r->decoder->params.syntax, packet->data, (size_t)packet->size).droppable)
        return FWR_OK;

    if (item->random_access)
        packet->flags |= AV_PKT_FLAG_KEY;
    if (item->idr && r->decoder->costly_flush) {
        av_packet_unref(r->dummy_idr);
        if (av_packet_ref(r->dummy_idr, packet) < 0)
            return fwr_out_of_memory();
    }
    return send_packet(r, packet, wanted ? item->frame : NO_FRAME);
}

/* The first frame after `target` that is wanted and has not been sent. */
static int next_wanted(const indexed_reader *r, int target) {
    const fwr_index *index = r->index;
    const bool may_jump_to_idr = r->decoder->params.syntax.h264;

    for (int frame = target + 1, seen = 0; frame < index->end && seen < LOOK_AHEAD; frame++) {
        if (index->frames[frame].packet < r->next)
            continue;
        if (!may_jump_to_idr && !run_reaches(r, frame))
            break;
        if (is_wanted(r, frame, target))
            return frame;
        seen += is_own(r, frame);
    }
    return NO_FRAME;
}

static fwr_status feed(indexed_reader *r, int target) {
    const fwr_index *index = r->index;

    if (r->running && index->frames[target].packet >= r->next)
        return feed_next(r, target);

    const int ahead = r->running ? next_wanted(r, target) : NO_FRAME;
    if (ahead != NO_FRAME) {
        const int rap = index->frames[ahead].rap;

        if (!run_reaches(r, ahead) && index->packets[rap].idr && rap > r->next)
            continue_at(r, rap);
        if (run_reaches(r, ahead))
            return feed_next(r, target);
    }

    r->running = false;
    if (r->dummy_idr->data && r->decoder->costly_flush && r->dummies_sent++ < MAX_DUMMY_PACKETS)
        return send_packet(r, r->dummy_idr, NO_FRAME);
    if (fwr_index_follows_rap(index, target, r->rap))
        fwr_video_decoder_set_recovered(r->decoder);
    return fwr_video_decoder_send(r->decoder, NULL);
}

/* Decodes until it holds `target`, or a later frame if that never came. FWR_END if none did. */
static fwr_status receive_until(indexed_reader *r, int target) {
    for (;;) {
        r->held = NO_FRAME;
        const fwr_status status = fwr_video_decoder_receive(r->decoder, r->frame);

        if (status == FWR_TIMEOUT) {
            FWR_TRY(feed(r, target));
            continue;
        }
        if (status == FWR_END) {
            r->running = false;
            r->in_flight_count = 0;
        }
        FWR_TRY(status);
        if (r->frame->pts >> RUN_SHIFT != r->run)
            continue;

        const int frame = (int)(r->frame->pts & INT32_MAX);
        const int slot = find_in_flight(r, frame);
        if (slot >= 0)
            remove_in_flight(r, slot);
        if (slot >= 0 && frame >= target) {
            r->held = frame;
            r->conceals_from = r->decode_all ? target : frame;
            return FWR_OK;
        }
    }
}

static fwr_status undecodable_still(const indexed_reader *r, int number) {
    const char *path = r->stills->paths[number];

    FWR_TRY(fwr_check_logged_size_error(path));
    return fwr_fail(FWR_ERR_INPUT, "cannot decode %s as %s%s%s; replace or remove it", path,
                    avcodec_get_name(r->decoder->codecpar->codec_id),
                    fwr_av_logged_error()[0] ? ": " : "", fwr_av_logged_error());
}

/* Only a run with `decode_all` proves a frame undecodable, and finds the next good one. */
static fwr_status decode(indexed_reader *r, int target, bool stepping) {
    r->decode_all &= stepping;
    if (find_in_flight(r, target) < 0 && !run_reaches(r, target)) {
        /* When stepping, each frame is requested only after the last has arrived, so the hints name
         * none. Going back to the RAP for each would take quadratic time. */
        r->decode_all = stepping;
        start_run(r, target);
    }

    const fwr_status status = receive_until(r, target);
    if (r->held == target || (status != FWR_OK && status != FWR_END))
        return status;
    if (r->stills->count)
        return undecodable_still(r, target);
    if (r->decode_all)
        return status;

    r->decode_all = true;
    start_run(r, target);
    return receive_until(r, target);
}

static fwr_decoded_frame held_frame_as(const indexed_reader *r, int frame) {
    return (fwr_decoded_frame){.frame = r->frame,
                               .pts = fwr_index_pts(r->index, frame),
                               .duration = fwr_timing_frame_duration(r->timing, frame),
                               .stream = r->decoder->stream};
}

/* The first frame of the input is decoded only if it may prove undecodable. */
static fwr_status anchor_range(indexed_reader *r) {
    fwr_index *index = r->index;
    int first = 0;

    if (!fwr_index_starts_at_rap(index)) {
        index->first = 0;
        index->end = index->frame_count;

        const fwr_status status = decode(r, 0, true);
        if (status == FWR_END)
            return fwr_timing_no_frame_error(r->timing, r->log->name, false);
        FWR_TRY(status);
        first = r->held;
        release_held(r);
        r->running = r->decode_all = false;
        r->in_flight_count = 0;
    }

    fwr_timing_anchor_range(r->timing, fwr_index_pts(index, first), r->has_audio);
    index->first = FWR_MAX(fwr_index_frame_at(index, r->timing->from), first);
    index->end = fwr_index_frame_at(index, r->timing->until);
    return index->first < index->end ? FWR_OK
                                     : fwr_timing_no_frame_error(r->timing, r->log->name, true);
}

static fwr_status read_first(fwr_frame_reader *reader, fwr_decoded_frame *decoded) {
    indexed_reader *r = (indexed_reader *)reader;
    fwr_index *index = r->index;

    if (fwr_timing_has_range(r->timing) && !r->stills->count)
        FWR_TRY(anchor_range(r));

    const fwr_status status = decode(r, index->first, true);
    r->decode_all = false;
    if (status == FWR_END)
        return fwr_timing_no_frame_error(r->timing, r->log->name, false);
    FWR_TRY(status);

    if (r->held > index->first)
        fwr_notice(r->log->sink, "%s: frames at the start that cannot be decoded are left out (%d)",
                   r->log->name, r->held - index->first);
    index->first = r->conceals_from = r->held;
    *decoded = held_frame_as(r, r->held);
    return FWR_OK;
}

static fwr_status read_frame(fwr_frame_reader *reader, int64_t number, fwr_decoded_frame *decoded) {
    indexed_reader *r = (indexed_reader *)reader;
    const int frame = fwr_frame_sync_frame(r->sync, number);

    if (frame < 0)
        return FWR_END;

    const fwr_indexed_frame *frames = r->index->frames;
    const bool stepping = frame > r->last_request && frame - r->last_request <= MAX_STEP &&
                          frames[frame].rap == frames[r->last_request].rap;
    fwr_status status = FWR_OK;

    if (frame > r->held || frame < r->conceals_from)
        status = decode(r, frame, stepping);
    r->last_request = frame;
    if (status == FWR_END || (status == FWR_OK && r->held != frame))
        fwr_input_log_damaged(r->log);
    FWR_TRY(status);
    *decoded = held_frame_as(r, frame);
    return FWR_OK;
}

/* A frame that replaced an undecodable one is kept for its own request. */
static void release(fwr_frame_reader *reader, int64_t number) {
    indexed_reader *r = (indexed_reader *)reader;

    if (fwr_frame_sync_frame(r->sync, number + 1) != fwr_frame_sync_frame(r->sync, number) &&
        r->held == r->last_request)
        release_held(r);
}

static fwr_status prime(fwr_frame_reader *reader, int64_t number) {
    indexed_reader *r = (indexed_reader *)reader;
    int frame = FWR_MAX(fwr_frame_sync_frame(r->sync, number), r->index->first);

    while (frame + 1 < r->index->end && !is_in_own_segment(r, frame))
        frame++;
    start_run(r, frame);
    return feed_next(r, frame);
}

const fwr_frame_reader_ops fwr_indexed_reader_ops = {.size = sizeof(indexed_reader),
                                                     .open = open_reader,
                                                     .close = close_reader,
                                                     .read_first = read_first,
                                                     .read = read_frame,
                                                     .release = release,
                                                     .prime = prime};
