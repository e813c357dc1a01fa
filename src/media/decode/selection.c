/* Maps marks to frames. */
#include "media/decode/selection.h"

#include "base/arith.h"
#include "media/ffmpeg/pixfmt.h"

#include <math.h>

enum {
    MAX_MARKS = 1 << 26,       /* a wrong timestamp must not fill the memory */
    MAX_RATE_TERM = UINT16_MAX /* of a mean rate; some codecs store no larger one */
};

static const fwr_input_timing *timing_of(const fwr_selection *s) {
    return s->reference->timing;
}

static double seconds_of(const fwr_selection *s, int64_t timestamp) {
    return (double)timestamp * av_q2d(timing_of(s)->time_base);
}

static double first_time(const fwr_selection *s) {
    return seconds_of(s, fwr_frame_sync_pts(s->reference, 0));
}

static int64_t count_listed_marks(const fwr_selection *s) {
    return (int64_t)(s->times.size / sizeof(double));
}

double fwr_selection_mark(const fwr_selection *s, int64_t job) {
    if (s->interval > 0)
        return s->start + (double)job * s->interval;
    return job < count_listed_marks(s) ? ((const double *)(const void *)s->times.data)[job]
                                       : INFINITY;
}

/* Only a new rate repeats a frame that is displayed at several marks. */
static fwr_status list_numbers(fwr_selection *s) {
    const fwr_input_timing *t = timing_of(s);
    const double end = fwr_timing_end(t);
    int last = -1;

    if (s->interval > 0 && (end - s->start) / s->interval > MAX_MARKS)
        return fwr_fail(FWR_ERR_UNSUPPORTED,
                        "%s lasts %.0f s, too long for a frame every %g s; take a part of it",
                        s->reference->log->name, end - s->start, s->interval);
    for (int64_t job = 0; !s->numbers.failed; job++) {
        const double time = fwr_selection_mark(s, job) + s->slack;

        if (job > 0 && time >= end)
            break;

        const int64_t pts = t->zero + (int64_t)(time / av_q2d(t->time_base));
        const int frame = fwr_index_frame_at(t->index, pts + 1) - 1;
        const int number = FWR_CLAMP(frame, t->index->first, t->index->end - 1) - t->index->first;
        if (number > last || s->retimes)
            fwr_bytes_add(&s->numbers, &number, sizeof number);
        last = number;
    }
    s->count = (int64_t)(s->numbers.size / sizeof(int));
    return fwr_bytes_status(&s->numbers);
}

/* At 29.97 frames/s, a second is 30 frames, as in timecode. The frames are then evenly spaced, and
 * stay in step with a camera's keyframes. */
static double in_whole_frames(double interval, double period) {
    const double nominal = round(1 / period), frames = interval * nominal;
    const bool ntsc = fabs(nominal * period - 1.001) < 1e-5;

    return ntsc && fabs(frames - round(frames)) < 1e-6 ? round(frames) * period : interval;
}

static void set_marks(fwr_selection *s, const fwr_marks *marks, double period) {
    s->retimes = marks->rate.num > 0;
    s->start = first_time(s);
    s->interval = in_whole_frames(marks->interval, period);
    if (s->retimes) {
        s->interval = (double)marks->rate.den / marks->rate.num;
        s->first_tick = llround(s->start / s->interval);
        s->start = (double)s->first_tick * s->interval;
    }
    if (marks->count)
        fwr_bytes_add(&s->times, marks->times, (size_t)marks->count * sizeof *marks->times);

    /* So of two frames that are about equally near a mark, the earlier is taken. */
    const double half = (s->interval > 0 ? fmin(period, s->interval) : period) / 2;
    s->slack = half - fmin(FWR_TIMESTAMP_ROUNDING, half / 2);
}

fwr_status fwr_selection_set(fwr_selection *s, const fwr_frame_sync *reference,
                             const fwr_marks *marks, bool live) {
    const fwr_input_timing *t = reference->timing;
    const double period = av_q2d(av_inv_q(t->frame_rate));

    fwr_selection_free(s);
    *s = (fwr_selection){.active = true, .reference = reference};
    set_marks(s, marks, period);
    s->repeats = s->retimes && !t->index && !live;
    FWR_TRY(fwr_bytes_status(&s->times));

    const double span = marks->count ? marks->times[marks->count - 1] - marks->times[0] : 0;
    const double mean = s->interval > 0    ? s->interval
                        : marks->count > 1 ? span / (double)(marks->count - 1)
                                           : 1;
    const double step = s->retimes ? mean : fmax(mean, period);

    s->rate =
        s->retimes ? marks->rate
        : step == period
            ? fwr_rational_from_av(t->frame_rate)
            : fwr_rational_from_av(av_d2q(fmax(1 / step, 1.0 / MAX_RATE_TERM), MAX_RATE_TERM));
    s->count = marks->count ? marks->count
                            : (int64_t)ceil(((double)t->frame_count * period - s->slack) / step);
    return t->index ? list_numbers(s) : FWR_OK;
}

void fwr_selection_free(fwr_selection *s) {
    fwr_bytes_free(&s->times);
    fwr_bytes_free(&s->numbers);
}

static const int *numbers_of(const fwr_selection *s) {
    return (const int *)(const void *)s->numbers.data;
}

int64_t fwr_selection_number(const fwr_selection *s, int64_t job) {
    if (fwr_selection_is_listed(s))
        return job < s->count ? numbers_of(s)[job] : INT_MAX;
    if (!s->repeats)
        return job;
    return (int64_t)fmax((fwr_selection_mark(s, job) + s->slack - first_time(s)) *
                             av_q2d(timing_of(s)->frame_rate),
                         0);
}

int64_t fwr_selection_job(const fwr_selection *s, int64_t number) {
    int64_t low = 0;

    if (!fwr_selection_is_listed(s))
        return number;
    for (int64_t high = s->count; low < high;) {
        const int64_t middle = low + (high - low) / 2;

        if (numbers_of(s)[middle] < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool fwr_selection_precedes(const fwr_selection *s, int64_t job, const fwr_image *frame) {
    return seconds_of(s, frame->pts + frame->duration) <= fwr_selection_mark(s, job) + s->slack;
}

bool fwr_selection_take(fwr_selection *s, fwr_image *frame) {
    if (fwr_selection_precedes(s, s->cursor, frame))
        return false;

    /* After a gap, the frame stands for the last mark that it reaches. */
    if (s->interval > 0)
        s->cursor =
            FWR_MAX(s->cursor, (int64_t)((seconds_of(s, frame->pts) - s->start) / s->interval));
    while (!fwr_selection_precedes(s, s->cursor + 1, frame))
        s->cursor++;
    fwr_selection_retime(s, s->cursor++, frame);
    return true;
}

void fwr_selection_retime(const fwr_selection *s, int64_t job, fwr_image *frame) {
    const fwr_input_timing *t = timing_of(s);

    if (s->retimes) {
        frame->pts = s->first_tick + job;
        frame->duration = 1;
    } else if (fwr_selection_is_listed(s) && job + 1 < s->count) {
        frame->duration = fwr_frame_sync_pts(s->reference, numbers_of(s)[job + 1]) - frame->pts;
    } else {
        const double next = fwr_selection_is_listed(s) ? INFINITY : fwr_selection_mark(s, job + 1);
        const double end = fmin(next, fwr_timing_end(t)) / av_q2d(t->time_base);

        if (isfinite(end))
            frame->duration = FWR_MAX(frame->duration, llround(end) - frame->pts);
    }
}
