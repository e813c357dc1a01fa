/* Maps the reference's frame numbers to a secondary's frames. Times are sync clock seconds. */
#include "media/input/frame_sync.h"

#include "base/arith.h"

#include <math.h>

#define UNKNOWN INT64_MAX

static double time_of(const fwr_input_timing *t, int64_t timestamp) {
    return (double)av_sat_sub64(timestamp, t->origin) * av_q2d(t->time_base) * (1 + t->drift) +
           t->offset;
}

static int64_t timestamp_at(const fwr_input_timing *t, double time) {
    const double ticks = (time - t->offset) / (1 + t->drift) / av_q2d(t->time_base);

    return av_sat_add64(t->origin, (int64_t)ceil(FWR_CLAMP(ticks, -0x1p62, 0x1p62)));
}

static double period_of(const fwr_input_timing *t) {
    return av_q2d(av_inv_q(t->frame_rate));
}

static double tolerance_of(const fwr_input_timing *t) {
    return fmin(FWR_TIMESTAMP_ROUNDING, period_of(t) / 4);
}

/* Past the frames whose timestamps are known, it extrapolates at the frame rate. */
static int64_t reference_timestamp(const fwr_frame_sync *reference, int64_t number) {
    const fwr_input_timing *t = reference->timing;
    const fwr_index *known = t->index ? t->index : reference->timestamps;
    int64_t timestamp = t->first_pts;

    if (known) {
        const int frame = known->first + (int)FWR_MIN(number, known->end - known->first - 1);

        timestamp = fwr_index_pts(known, frame);
        number -= frame - known->first;
    }
    return av_sat_add64(timestamp, av_rescale_q(number, av_inv_q(t->frame_rate), t->time_base));
}

static double reference_time(const fwr_frame_sync *reference, int64_t number) {
    return time_of(reference->timing, reference_timestamp(reference, number));
}

/* A tie goes to the earlier frame. */
static int nearest_frame(const fwr_input_timing *t, double time) {
    const fwr_index *index = t->index;
    const int after = fwr_index_frame_at(index, timestamp_at(t, time));

    if (after == 0 || after == index->frame_count)
        return FWR_MAX(after - 1, 0);

    const double behind = time - time_of(t, fwr_index_pts(index, after - 1));
    const double ahead = time_of(t, fwr_index_pts(index, after)) - time;
    return ahead < behind - tolerance_of(t) ? after : after - 1;
}

/* Whether it ends before the middle of a frame at this time, at the higher of the two rates. */
static bool has_ended(const fwr_frame_sync *secondary, double time) {
    const fwr_input_timing *t = secondary->timing;
    const int last = t->index->frame_count - 1;
    const int64_t end = fwr_index_pts(t->index, last) + fwr_timing_frame_duration(t, last);

    return !secondary->lasts &&
           time + fmin(period_of(t), period_of(secondary->reference->timing)) / 2 >
               time_of(t, end) + tolerance_of(t);
}

int fwr_frame_sync_frame(const fwr_frame_sync *sync, int64_t number) {
    const fwr_index *index = sync->timing->index;

    if (sync->lasts)
        return number >= 0 ? index->first : -1;
    if (!sync->reference)
        return number >= 0 && number < index->end - index->first ? index->first + (int)number : -1;
    if (number < 0 || number >= INT_MAX)
        return -1;

    const double time = reference_time(sync->reference, number);
    const int frame = FWR_MAX(nearest_frame(sync->timing, time), index->first);
    return has_ended(sync, time) || frame >= index->end ? -1 : frame;
}

int64_t fwr_frame_sync_number(const fwr_frame_sync *secondary, int frame) {
    int64_t low = 0;

    for (int64_t high = INT_MAX; low < high;) {
        const int64_t middle = (low + high) / 2;
        const int found = fwr_frame_sync_frame(secondary, middle);

        if (found >= 0 && found < frame)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int64_t fwr_frame_sync_min_pts(const fwr_frame_sync *secondary, int64_t number) {
    const fwr_input_timing *t = secondary->timing;

    return timestamp_at(t, reference_time(secondary->reference, number) -
                               (period_of(t) + tolerance_of(t)) / 2);
}

int64_t fwr_frame_sync_pts(const fwr_frame_sync *sync, int64_t number) {
    const fwr_frame_sync *reference = fwr_frame_sync_reference(sync);

    return reference_timestamp(reference, number) - reference->timing->zero;
}

int64_t fwr_frame_sync_duration(const fwr_frame_sync *sync, int64_t number) {
    const fwr_frame_sync *reference = fwr_frame_sync_reference(sync);
    const int64_t duration =
        reference_timestamp(reference, number + 1) - reference_timestamp(reference, number);

    return FWR_MAX(duration, 1);
}

static double last_reference_time(const fwr_frame_sync *reference) {
    const fwr_input_timing *t = reference->timing;

    return t->index ? reference_time(reference, t->frame_count - 1) : time_of(t, t->until);
}

void fwr_frame_sync_set_scan_range(fwr_frame_sync *secondary) {
    const fwr_frame_sync *reference = secondary->reference;
    fwr_input_timing *t = secondary->timing;

    t->from = INT64_MIN;
    t->until = reference->timing->until == INT64_MAX
                   ? INT64_MAX
                   : timestamp_at(t, fmax(last_reference_time(reference), t->offset) + 1);
}

double fwr_frame_sync_start(const fwr_frame_sync *sync) {
    return time_of(sync->timing, sync->timing->first_pts);
}

fwr_status fwr_frame_sync_check_overlap(const fwr_frame_sync *secondary) {
    const fwr_frame_sync *reference = secondary->reference;

    if (secondary->timing->index && has_ended(secondary, reference_time(reference, 0)))
        return fwr_fail(FWR_ERR_INPUT,
                        "%s is %.3f s long, and over before the first frame that is taken of %s; "
                        "start earlier, or check its offset",
                        secondary->log->name, secondary->timing->seconds, reference->log->name);
    return FWR_OK;
}

fwr_status fwr_frame_sync_set_range(fwr_frame_sync *secondary) {
    const fwr_frame_sync *reference = secondary->reference;
    const double first = reference_time(reference, 0);
    fwr_input_timing *t = secondary->timing;

    if (!t->index) {
        t->from = fwr_frame_sync_min_pts(secondary, 0);
        t->until = INT64_MAX;
        return FWR_OK;
    }

    FWR_TRY(fwr_frame_sync_check_overlap(secondary));
    t->index->first = nearest_frame(t, first);
    t->index->end = nearest_frame(t, last_reference_time(reference)) + 1;
    t->from = fwr_index_pts(t->index, t->index->first);
    return FWR_OK;
}

void fwr_frame_sync_join(fwr_frame_sync *secondary, bool live_stream) {
    fwr_frame_sync *reference = secondary->reference;
    fwr_input_timing *t = secondary->timing;
    const fwr_input_timing *ref = reference->timing;
    const double first = reference_time(reference, 0);
    const double late = time_of(t, t->first_pts) - first;
    int64_t length = ref->frame_count;

    if (t->index && !secondary->lasts)
        length = fwr_frame_sync_number(secondary, INT_MAX);
    else if (!t->index && t->seconds > 0)
        length = FWR_MAX(llround((t->seconds + t->offset - first) / period_of(ref)), 1);
    t->frame_count = ref->frame_count ? FWR_MIN(length, ref->frame_count) : length;
    if (!live_stream)
        t->zero = timestamp_at(t, time_of(ref, ref->zero));
    t->stretch = (t->drift - ref->drift) / (1 + ref->drift);

    if (!live_stream && !secondary->lasts && late > 1.5 * fmax(period_of(t), period_of(ref)))
        fwr_notice(secondary->log->sink,
                   "%s has no video for the first %.2f s, so its first frame is repeated",
                   secondary->log->name, late);
    secondary->next = reference->secondaries;
    reference->secondaries = secondary;
}

void fwr_frame_sync_count_read(fwr_frame_sync *sync, int64_t count) {
    long long known = atomic_load(&sync->frames_read);

    while (known < count && !atomic_compare_exchange_weak(&sync->frames_read, &known, count))
        continue;
}

/* How many numbers it has a frame for; UNKNOWN if it goes on beyond what was read. */
static int64_t length_of(const fwr_frame_sync *sync) {
    if (sync->timing->index && !sync->reference)
        return sync->timing->frame_count;
    if (sync->timing->index) {
        const int64_t length = fwr_frame_sync_number(sync, INT_MAX);

        return has_ended(sync, reference_time(sync->reference, length)) ? length : UNKNOWN;
    }
    return atomic_load(&sync->reached_end) ? atomic_load(&sync->frames_read) : UNKNOWN;
}

void fwr_frame_sync_log_shortest(const fwr_frame_sync *reference) {
    const fwr_input_timing *t = reference->timing;
    const fwr_frame_sync *shortest = reference;
    int64_t least = length_of(reference), most = least;

    for (const fwr_frame_sync *s = reference->secondaries; s; s = s->next) {
        const int64_t length = s->lasts ? least : length_of(s);

        if (length < least) {
            least = length;
            shortest = s;
        }
        most = FWR_MAX(most, length);
    }
    if (least == most || atomic_load(&shortest->frames_read) < least)
        return;

    /* An output that ends with the selected range needs no notice. */
    const double end = reference_time(reference, least);
    if (end < time_of(t, t->until) - period_of(t) / 2)
        fwr_notice(reference->log->sink,
                   "the output ends with %s, the shortest input, after %.2f s", shortest->log->name,
                   end - time_of(t, t->zero));
}
