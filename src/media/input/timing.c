/* Works out an input's frame rate, its origin and the selected range, and maps times to frames. */
#include "media/input/timing.h"

#include "base/arith.h"
#include "media/ffmpeg/log.h"
#include "media/ffmpeg/size_limit.h"

#include <math.h>

/* Seconds. Matroska rounds timestamps to milliseconds, and users round the times that they type. */
#define TOLERANCE 0.000501

/* Seconds. Some containers delay the video by up to this much for the audio codec's priming. */
#define MAX_PRIMING 0.05

enum {
    MAX_FRAME_RATE = 1000, /* a higher guess is the time base, not a frame rate */
};

static const AVRational NANOSECOND = {1, 1000000000};

static bool is_frame_rate(AVRational rate) {
    return rate.num > 0 && rate.den > 0 && av_q2d(rate) <= MAX_FRAME_RATE;
}

/* INT64_MAX if it is unknown, or there is no such stream. */
static int64_t stream_start(const fwr_input_timing *t, const fwr_demuxer *d, int index) {
    const AVStream *stream = index < 0 ? NULL : fwr_demuxer_stream(d, index);

    if (!stream || stream->start_time == AV_NOPTS_VALUE)
        return INT64_MAX;
    return av_rescale_q(stream->start_time, stream->time_base, t->time_base);
}

/* What lies before this is hidden: by an edit list, or as an audio codec's priming. The clock of
 * MPEG-TS has no such zero, and FFmpeg makes it negative shortly before it wraps. */
static int64_t presentation_start(const fwr_input_container *c, int64_t video_start) {
    if (c->format->flags & AVFMT_TS_DISCONT && video_start < 0)
        return INT64_MIN;
    return c->sample_table ? 0 : FWR_MIN(video_start, 0);
}

/* A recording starts with the earlier of its video and its audio, not counting priming samples. */
static void find_origin(fwr_input_timing *t, const fwr_demuxer *d) {
    const fwr_input_container *c = d->io.container;
    const int64_t stated = stream_start(t, d, c->earliest_video);
    const int64_t earliest = presentation_start(c, stated);
    const int64_t video = FWR_MAX(stated, earliest);
    const int64_t start = FWR_CLAMP(stream_start(t, d, c->audio), earliest, video);

    if (start == INT64_MAX)
        return;
    t->zero = start;
    t->origin = (double)(video - start) * av_q2d(t->time_base) < MAX_PRIMING ? video : start;
}

void fwr_timing_init_video(fwr_input_timing *t, const fwr_demuxer *d) {
    const fwr_input_container *c = d->io.container;
    AVStream *stream = fwr_demuxer_stream(d, c->video);

    t->frame_rate = av_guess_frame_rate(d->io.format, stream, NULL);
    if (!is_frame_rate(t->frame_rate))
        t->frame_rate = stream->avg_frame_rate;
    /* Motion JPEG over HTTP states no rate, but FFmpeg makes one up. */
    if (!is_frame_rate(t->frame_rate) || fwr_demuxer_is(d, "mpjpeg"))
        t->frame_rate = c->default_rate;

    if (c->format->flags & AVFMT_NOTIMESTAMPS) {
        t->time_base = av_inv_q(t->frame_rate);
    } else {
        t->time_base = stream->time_base;
        if (!c->live)
            find_origin(t, d);
    }
    t->seconds = c->live ? 0 : fwr_demuxer_seconds(d);
}

void fwr_timing_init_stills(fwr_input_timing *t, AVRational frame_rate, int count) {
    t->frame_rate = frame_rate;
    t->time_base = av_inv_q(frame_rate);
    t->seconds = count * av_q2d(t->time_base);
}

static int64_t timestamp_at(const fwr_input_timing *t, double seconds) {
    return av_sat_add64(t->zero, (int64_t)ceil((seconds - TOLERANCE) / av_q2d(t->time_base)));
}

/* Seconds from the start of the input to the frame nearest the zero of the sync clock. */
static double seconds_to_sync_zero(const fwr_input_timing *t) {
    const double rate = av_q2d(t->frame_rate);

    if (t->offset == 0)
        return 0;
    return round(-t->offset * rate) / rate + (double)(t->origin - t->zero) * av_q2d(t->time_base);
}

void fwr_timing_set_range(fwr_input_timing *t, const fwr_decoder_params *params, bool live_stream) {
    t->offset = params->offset;
    t->counts_from_zero = !live_stream && !params->follow && params->offset == 0;
    t->drift = params->drift;

    const double drifted = (params->start - t->offset) * t->drift / (1 + t->drift);
    const double start = live_stream ? 0 : params->start + seconds_to_sync_zero(t) - drifted;
    double seconds = FWR_MAX(t->seconds - FWR_MAX(start, 0), 0);

    t->from = start > 0 || live_stream ? timestamp_at(t, start) : INT64_MIN;
    t->until = params->duration > 0 ? timestamp_at(t, start + params->duration) : INT64_MAX;
    if (params->duration > 0 && (!t->seconds || params->duration < seconds))
        seconds = params->duration;
    t->frame_count = llround(seconds * av_q2d(t->frame_rate));
}

bool fwr_timing_has_range(const fwr_input_timing *t) {
    return t->counts_from_zero && (t->from != INT64_MIN || t->until != INT64_MAX);
}

void fwr_timing_anchor_range(fwr_input_timing *t, int64_t pts, bool has_audio) {
    if (!fwr_timing_has_range(t) || (has_audio && pts >= t->zero))
        return;

    const int64_t shift = av_sat_sub64(pts, t->zero);
    if (t->from != INT64_MIN)
        t->from = av_sat_add64(t->from, shift);
    if (t->until != INT64_MAX)
        t->until = av_sat_add64(t->until, shift);
    t->zero = pts;
}

void fwr_timing_set_first_frame(fwr_input_timing *t, int64_t pts, bool has_audio) {
    t->first_pts = pts;

    /* The first frame is at zero, unless there is audio before it. */
    if (t->from != INT64_MIN)
        t->zero = pts - t->from <= fwr_timing_frame_ticks(t) ? pts : t->from;
    if (!has_audio || pts < t->zero)
        t->zero = pts;
    if (t->index)
        t->frame_count = t->index->end - t->index->first;
}

int64_t fwr_timing_frame_ticks(const fwr_input_timing *t) {
    return FWR_MAX(av_rescale_q(1, av_inv_q(t->frame_rate), t->time_base), 1);
}

int64_t fwr_timing_frame_duration(const fwr_input_timing *t, int frame) {
    const fwr_index *index = t->index;

    if (frame + 1 < index->frame_count)
        return fwr_index_pts(index, frame + 1) - fwr_index_pts(index, frame);
    return index->last_duration > 0 ? index->last_duration : fwr_timing_frame_ticks(t);
}

double fwr_timing_end(const fwr_input_timing *t) {
    const double tick = av_q2d(t->time_base);

    if (t->index) {
        const int last = t->index->end - 1;

        return (double)(fwr_index_pts(t->index, last) + fwr_timing_frame_duration(t, last) -
                        t->zero) *
               tick;
    }
    return fmin(t->until == INT64_MAX ? INFINITY : (double)(t->until - t->zero) * tick,
                t->seconds > 0 ? t->seconds - (double)(t->zero - t->origin) * tick : INFINITY);
}

fwr_status fwr_timing_frame_at(const fwr_input_timing *t, const char *name, double seconds,
                               int64_t *number) {
    const fwr_index *index = t->index;
    bool ended;

    if (!(seconds >= 0 && seconds <= FWR_MAX_SECONDS))
        return fwr_fail(FWR_ERR_USAGE, "a frame's time must be 0 to %.0f seconds", FWR_MAX_SECONDS);

    if (index) {
        const int64_t pts = t->zero + (int64_t)((seconds + TOLERANCE) / av_q2d(t->time_base));
        const int last = index->end - 1;

        *number = FWR_MAX(fwr_index_frame_at(index, pts + 1) - 1 - index->first, 0);
        ended = pts >= fwr_index_pts(index, last) + fwr_timing_frame_duration(t, last);
    } else {
        *number = (int64_t)((seconds + TOLERANCE) * av_q2d(t->frame_rate));
        ended = t->frame_count && *number >= t->frame_count;
    }
    return ended ? fwr_fail(FWR_END, "%s ends before %.3f s", name, seconds) : FWR_OK;
}

fwr_status fwr_timing_no_frame_error(const fwr_input_timing *t, const char *name,
                                     bool out_of_range) {
    const char *cause = fwr_av_logged_error();

    FWR_TRY(fwr_check_logged_size_error(name));
    if (out_of_range && t->offset < 0)
        return fwr_fail(FWR_ERR_INPUT,
                        "%s has no frame in that range, which counts from %.3f s into it; check "
                        "the offsets, or start earlier",
                        name, -t->offset);
    if (out_of_range && t->seconds > 0)
        return fwr_fail(FWR_ERR_INPUT,
                        "%s has no frame in that range: it is %.3f s long; start earlier, or take "
                        "longer",
                        name, t->seconds);
    if (out_of_range)
        return fwr_fail(FWR_ERR_INPUT,
                        "%s has no frame in that range; start earlier, or take longer", name);
    return fwr_fail(FWR_ERR_INPUT, "no frame of %s could be decoded%s%s; copy or record it again",
                    name, cause[0] ? ": " : "", cause);
}

/* Clamped to about 109 years: devices count from 1970, and two such times can still be added. */
int64_t fwr_timestamp_to_ns(int64_t timestamp, AVRational time_base) {
    const int64_t limit = INT64_C(3) << 60;

    return av_clip64(av_rescale_q(timestamp, time_base, NANOSECOND), -limit, limit);
}

int64_t fwr_ns_to_timestamp(int64_t ns, AVRational time_base) {
    return av_rescale_q(ns, NANOSECOND, time_base);
}
