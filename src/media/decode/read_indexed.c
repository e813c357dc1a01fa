/* Chooses the packets that a decoder gets. Each is stamped with its run and its frame's number, so
 * whatever comes out says what it is. */
#include "media/decode/read_indexed.h"

#include "base/arith.h"
#include "media/decode/nvdec_caps.h"
#include "media/ffmpeg/log.h"
#include "media/ffmpeg/size_limit.h"

enum {
    RUN_SHIFT = 32,
    LOOK_AHEAD = 512, /* frames of its own among which it looks for the next one wanted */
    STEPPING = 8,     /* requests in one group that are no further apart look like playback */
    MOST_FILLERS = 17,
    FLUSH_OPENINGS = 2, /* closing and opening NVDEC, in openings */
    NO_FRAME = -1,
};

fwr_status fwr_seeker_open(fwr_seeker *s, fwr_source *footage, fwr_video_decoder *decoder) {
    s->footage = footage;
    s->decoder = decoder;
    s->ways = 1;
    s->held = NO_FRAME;
    s->last_asked = -STEPPING - 1;
    s->packet = av_packet_alloc();
    s->filler = av_packet_alloc();
    s->frame = av_frame_alloc();
    if (!s->packet || !s->filler || !s->frame)
        return fwr_out_of_memory();
    return fwr_packet_reader_open(&s->reader, footage);
}

static void drop_held(fwr_seeker *s) {
    fwr_video_decoder_release(s->decoder, s->frame);
    s->held = NO_FRAME;
}

void fwr_seeker_close(fwr_seeker *s) {
    if (s->frame)
        drop_held(s);
    av_frame_free(&s->frame);
    av_packet_free(&s->packet);
    av_packet_free(&s->filler);
    fwr_packet_reader_close(&s->reader);
}

static int place_of(const fwr_seeker *s, int frame) {
    for (int i = 0; i < s->expected_count; i++) {
        if (s->expected[i] == frame)
            return i;
    }
    return -1;
}

static void forget(fwr_seeker *s, int place) {
    s->expected_count--;
    memmove(&s->expected[place], &s->expected[place + 1],
            (size_t)(s->expected_count - place) * sizeof *s->expected);
}

static void expect(fwr_seeker *s, int frame) {
    if (s->expected_count == FWR_SEEKER_DEPTH)
        forget(s, 0);
    s->expected[s->expected_count++] = frame;
}

static bool is_own(const fwr_seeker *s, int frame) {
    return s->eager || s->footage->index->frames[frame].stretch % s->ways == s->way;
}

static bool is_wanted(const fwr_seeker *s, int frame, int target) {
    const fwr_index *index = s->footage->index;

    if (frame <= target || frame >= index->end)
        return frame == target;
    /* A leading frame of the run's first group lacks what it refers to. */
    if (index->frames[frame].entry < s->entry || !is_own(s, frame))
        return false;
    return s->eager || !s->wanted || s->wanted(s->context, frame - index->first);
}

/* How many needless packets are quicker to decode than a flush to this entry. */
static int detour(const fwr_seeker *s, int entry) {
    const bool costly = s->decoder->costly_flush && !s->footage->index->packets[entry].resets;

    return costly ? FLUSH_OPENINGS * fwr_nvdec_opening_cost(s->footage->video) : 0;
}

/* Whether carrying on gives the frame, and passes no entry that would be a shorter way. */
static bool reaches(const fwr_seeker *s, int frame) {
    const fwr_indexed_frame *f = &s->footage->index->frames[frame];

    return s->running && f->packet >= s->next && f->entry >= s->entry &&
           (f->entry <= s->next + detour(s, f->entry) || s->eager);
}

static void move_to(fwr_seeker *s, int entry) {
    s->entry = s->next = entry;
    s->running = true;
    s->fillers = 0;
}

static int start_for(const fwr_seeker *s, int frame) {
    const fwr_index *index = s->footage->index;
    const int entry = index->frames[frame].entry;
    const int earliest = s->run && !s->decoder->draining ? entry - detour(s, entry) : entry;

    for (int i = entry; i >= FWR_MAX(earliest, 0); i--) {
        if (index->packets[i].resets)
            return i;
    }
    return entry;
}

static void begin_run(fwr_seeker *s, int frame) {
    const fwr_index *index = s->footage->index;
    const int entry = start_for(s, frame);
    const bool splice =
        s->decoder->costly_flush && index->packets[entry].resets && !s->decoder->draining;

    if (s->run && !splice)
        fwr_video_decoder_flush(s->decoder);
    s->run++;
    s->expected_count = 0;
    move_to(s, entry);
}

static fwr_status send(fwr_seeker *s, AVPacket *packet, int frame) {
    packet->pts = frame == NO_FRAME ? 0 : s->run << RUN_SHIFT | frame;
    packet->dts = AV_NOPTS_VALUE;
    packet->flags &= AV_PKT_FLAG_KEY;
    if (frame == NO_FRAME)
        packet->flags |= AV_PKT_FLAG_DISCARD;
    else
        expect(s, frame);
    return fwr_video_decoder_send(s->decoder, packet);
}

static fwr_status feed_next(fwr_seeker *s, int target) {
    const int number = s->next++;
    const fwr_indexed_packet *item = &s->footage->index->packets[number];
    const bool wanted = item->frame != NO_FRAME && is_wanted(s, item->frame, target);
    AVPacket *packet = s->packet;
    const fwr_status status = fwr_packet_reader_read(&s->reader, number, packet);

    if (status == FWR_END)
        fwr_source_warn_damaged(s->footage);
    if (status != FWR_OK)
        return status == FWR_END ? FWR_OK : status;
    if (!wanted &&
        fwr_nal_inspect(&s->footage->syntax, packet->data, (size_t)packet->size).droppable)
        return FWR_OK;

    if (item->entry)
        packet->flags |= AV_PKT_FLAG_KEY;
    if (item->resets && s->decoder->costly_flush) {
        av_packet_unref(s->filler);
        if (av_packet_ref(s->filler, packet) < 0)
            return fwr_out_of_memory();
    }
    return send(s, packet, wanted ? item->frame : NO_FRAME);
}

/* The first frame after `target` that is wanted and has not been sent. */
static int next_wanted(const fwr_seeker *s, int target) {
    const fwr_index *index = s->footage->index;
    const bool may_splice = s->footage->syntax.h264;

    for (int frame = target + 1, seen = 0; frame < index->end && seen < LOOK_AHEAD; frame++) {
        if (index->frames[frame].packet < s->next)
            continue;
        if (!may_splice && !reaches(s, frame))
            break;
        if (is_wanted(s, frame, target))
            return frame;
        seen += is_own(s, frame);
    }
    return NO_FRAME;
}

static fwr_status feed(fwr_seeker *s, int target) {
    const fwr_index *index = s->footage->index;

    if (s->running && index->frames[target].packet >= s->next)
        return feed_next(s, target);

    const int ahead = s->running ? next_wanted(s, target) : NO_FRAME;
    if (ahead != NO_FRAME) {
        const int entry = index->frames[ahead].entry;

        if (!reaches(s, ahead) && index->packets[entry].resets && entry > s->next)
            move_to(s, entry);
        if (reaches(s, ahead))
            return feed_next(s, target);
    }

    s->running = false;
    if (s->filler->data && s->decoder->costly_flush && s->fillers++ < MOST_FILLERS)
        return send(s, s->filler, NO_FRAME);
    return fwr_video_decoder_send(s->decoder, NULL);
}

/* Decodes until it holds `target`, or a later frame if that never came. FWR_END if none did. */
static fwr_status pump(fwr_seeker *s, int target) {
    for (;;) {
        s->held = NO_FRAME;
        const fwr_status status = fwr_video_decoder_receive(s->decoder, s->frame);

        if (status == FWR_TIMEOUT) {
            FWR_TRY(feed(s, target));
            continue;
        }
        if (status == FWR_END) {
            s->running = false;
            s->expected_count = 0;
        }
        FWR_TRY(status);
        if (s->frame->pts >> RUN_SHIFT != s->run)
            continue;

        const int frame = (int)(s->frame->pts & INT32_MAX);
        const int place = place_of(s, frame);
        if (place >= 0)
            forget(s, place);
        if (place >= 0 && frame >= target) {
            s->held = frame;
            s->stands_from = s->eager ? target : frame;
            return FWR_OK;
        }
    }
}

/* Only an eager run proves that a frame cannot be decoded, and finds the next that can. */
static fwr_status decode(fwr_seeker *s, int target, bool stepping) {
    s->eager &= stepping;
    if (place_of(s, target) < 0 && !reaches(s, target)) {
        /* Somebody asks for one frame after another, each only when the last has arrived. Going
         * back to the entry for each would take the square of the time. */
        s->eager = stepping;
        begin_run(s, target);
    }

    const fwr_status status = pump(s, target);
    if (s->held == target || (status != FWR_OK && status != FWR_END))
        return status;
    if (s->footage->stills.count)
        FWR_TRY(fwr_check_logged_size_error(s->footage->stills.paths[target]));
    if (s->footage->stills.count)
        return fwr_fail(FWR_ERR_INPUT, "cannot decode %s as %s%s%s; replace or remove it",
                        s->footage->stills.paths[target],
                        avcodec_get_name(s->footage->video->codec_id),
                        fwr_av_logged_error()[0] ? ": " : "", fwr_av_logged_error());
    if (s->eager)
        return status;

    s->eager = true;
    begin_run(s, target);
    return pump(s, target);
}

static void lend(const fwr_seeker *s, int frame, fwr_fetched *fetched) {
    fetched->frame = s->frame;
    fetched->stream = s->decoder->stream;
    fetched->pts = fwr_index_pts(s->footage->index, frame);
    fetched->duration = fwr_source_duration(s->footage, frame);
}

fwr_status fwr_seeker_fetch(fwr_seeker *s, int frame, fwr_fetched *fetched) {
    const fwr_indexed_frame *frames = s->footage->index->frames;
    const bool stepping = frame > s->last_asked && frame - s->last_asked <= STEPPING &&
                          frames[frame].entry == frames[s->last_asked].entry;
    fwr_status status = FWR_OK;

    if (frame > s->held || frame < s->stands_from)
        status = decode(s, frame, stepping);
    s->last_asked = frame;
    if (status == FWR_END || (status == FWR_OK && s->held != frame))
        fwr_source_warn_damaged(s->footage);
    FWR_TRY(status);
    lend(s, frame, fetched);
    return FWR_OK;
}

void fwr_seeker_release(fwr_seeker *s) {
    if (s->held == s->last_asked)
        drop_held(s);
}

fwr_status fwr_seeker_begin(fwr_seeker *s, fwr_fetched *fetched) {
    fwr_source *f = s->footage;
    fwr_index *index = f->index;

    const fwr_status status = decode(s, index->first, true);

    s->eager = false;
    if (status == FWR_END)
        return fwr_source_no_frame(f, false);
    FWR_TRY(status);

    if (s->held > index->first)
        fwr_notice(f->log, "%s: frames at the start that cannot be decoded are left out (%d)",
                   f->recording.name, s->held - index->first);
    index->first = s->stands_from = s->held;
    lend(s, s->held, fetched);
    return FWR_OK;
}

fwr_status fwr_seeker_prime(fwr_seeker *s, int frame) {
    begin_run(s, frame);
    return feed_next(s, frame);
}
