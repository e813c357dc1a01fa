/* Finds a follower's frames by the leader's times. Times here are seconds on the shared clock. */
#include "media/input/frame_sync.h"

#include "base/arith.h"

#include <math.h>

/* Seconds. Stamps are rounded, in Matroska to milliseconds, which must not decide a tie. */
#define ROUNDING 0.0011
#define UNKNOWN INT64_MAX

static double time_of(const fwr_source *f, int64_t timestamp) {
    return (double)av_sat_sub64(timestamp, f->outset) * av_q2d(f->time_base) + f->offset;
}

static int64_t timestamp_at(const fwr_source *f, double time) {
    const double ticks = (time - f->offset) / av_q2d(f->time_base);

    return av_sat_add64(f->outset, (int64_t)ceil(FWR_CLAMP(ticks, -0x1p62, 0x1p62)));
}

static double period_of(const fwr_source *f) {
    return av_q2d(av_inv_q(f->frame_rate));
}

static double tolerance_of(const fwr_source *f) {
    return fmin(ROUNDING, period_of(f) / 4);
}

/* Past the frames whose stamps are known, the frame rate carries on. */
static int64_t leaders_timestamp(const fwr_source *leader, int64_t number) {
    const fwr_index *known = leader->index ? leader->index : leader->timestamps;
    int64_t timestamp = leader->first_pts;

    if (known) {
        const int frame = known->first + (int)FWR_MIN(number, known->end - known->first - 1);

        timestamp = fwr_index_pts(known, frame);
        number -= frame - known->first;
    }
    return av_sat_add64(timestamp,
                        av_rescale_q(number, av_inv_q(leader->frame_rate), leader->time_base));
}

static double leaders_time(const fwr_source *leader, int64_t number) {
    return time_of(leader, leaders_timestamp(leader, number));
}

/* Of two that are as near, the earlier. */
static int nearest(const fwr_source *f, double time) {
    const fwr_index *index = f->index;
    const int after = fwr_index_frame_at(index, timestamp_at(f, time));

    if (after == 0 || after == index->frame_count)
        return FWR_MAX(after - 1, 0);

    const double behind = time - time_of(f, fwr_index_pts(index, after - 1));
    const double ahead = time_of(f, fwr_index_pts(index, after)) - time;
    return ahead < behind - tolerance_of(f) ? after : after - 1;
}

/* Whether it ends before the middle of a frame at this time, at the higher of the two rates. */
static bool is_over(const fwr_source *f, double time) {
    const int last = f->index->frame_count - 1;
    const int64_t end = fwr_index_pts(f->index, last) + fwr_source_duration(f, last);

    return time + fmin(period_of(f), period_of(f->leader)) / 2 > time_of(f, end) + tolerance_of(f);
}

int fwr_frame_sync_frame(const fwr_source *f, int64_t number) {
    if (number < 0 || number >= INT_MAX)
        return -1;

    const double time = leaders_time(f->leader, number);
    const int frame = FWR_MAX(nearest(f, time), f->index->first);
    return is_over(f, time) || frame >= f->index->end ? -1 : frame;
}

int64_t fwr_frame_sync_number(const fwr_source *f, int frame) {
    int64_t low = 0;

    for (int64_t high = INT_MAX; low < high;) {
        const int64_t middle = (low + high) / 2;
        const int found = fwr_frame_sync_frame(f, middle);

        if (found >= 0 && found < frame)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int64_t fwr_frame_sync_earliest(const fwr_source *f, int64_t number) {
    return timestamp_at(f, leaders_time(f->leader, number) - (period_of(f) + tolerance_of(f)) / 2);
}

int64_t fwr_frame_sync_leaders_pts(const fwr_source *leader, int64_t number) {
    return leaders_timestamp(leader, number) - leader->zero;
}

void fwr_frame_sync_timestamp(const fwr_source *f, int64_t number, fwr_image *image) {
    const int64_t timestamp = leaders_timestamp(f->leader, number);

    image->pts = timestamp - f->leader->zero;
    image->duration = FWR_MAX(leaders_timestamp(f->leader, number + 1) - timestamp, 1);
}

fwr_status fwr_frame_sync_check(const fwr_source *leader, fwr_decoder_params *params) {
    if (leader->leader)
        return fwr_fail(FWR_ERR_USAGE, "%s follows %s; let the others follow that one too",
                        leader->recording.name, leader->leader->recording.name);
    if (params->start != 0 || params->duration != 0)
        return fwr_fail(FWR_ERR_USAGE, "a decoder that follows another takes that one's range; "
                                       "set the start and the duration there only");
    if (params->live != leader->live.on)
        return fwr_fail(FWR_ERR_USAGE,
                        "a decoder and those that follow it must all be live, or none");
    if (!leader->container.seekable && !leader->live.access.network && params->url &&
        (!strcmp(params->url, leader->url) ||
         fwr_source_reads_file(&leader->recording, params->url)))
        return fwr_fail(FWR_ERR_UNSUPPORTED,
                        "%s is a pipe, which only one decoder can read; save it to a file",
                        leader->recording.name);

    if (!params->frame_rate.num && !params->frame_rate.den)
        params->frame_rate = (fwr_rational){leader->frame_rate.num, leader->frame_rate.den};
    return FWR_OK;
}

/* A file that is decoded from its start may still have a stamp on each packet. */
static fwr_status read_timestamps(fwr_source *leader) {
    const fwr_input_container *c = &leader->container;
    const bool fields =
        leader->video->codec_id == AV_CODEC_ID_H264 && !fwr_index_suits(leader->video);
    fwr_demuxer *demuxer;
    fwr_index *timestamps;

    if (leader->index || leader->followers || fields || !c->seekable ||
        c->format->flags & AVFMT_NOTIMESTAMPS)
        return FWR_OK;
    fwr_source_say_scan(leader);
    FWR_TRY(fwr_demuxer_open(c, FWR_DEMUX_VIDEO, &demuxer));

    const fwr_status status = fwr_index_scan(demuxer, &leader->syntax, leader->until, &timestamps);
    fwr_demuxer_close(&demuxer);
    if (timestamps) {
        timestamps->first = fwr_index_frame_at(timestamps, leader->first_pts);
        if (timestamps->first == timestamps->end)
            fwr_index_free(&timestamps);
    }
    leader->timestamps = timestamps;
    return status;
}

fwr_status fwr_frame_sync_index(fwr_source *f, fwr_source *leader) {
    FWR_TRY(read_timestamps(leader));

    const double first = leaders_time(leader, 0);
    const double last = leader->index ? leaders_time(leader, leader->frame_count - 1)
                                      : time_of(leader, leader->until);

    f->leader = leader;
    if (f->container.live)
        return FWR_OK;
    f->from = INT64_MIN;
    f->until = leader->until == INT64_MAX ? INT64_MAX : timestamp_at(f, fmax(last, f->offset) + 1);
    FWR_TRY(fwr_source_index(f, true));
    if (!f->index) {
        f->from = fwr_frame_sync_earliest(f, 0);
        f->until = INT64_MAX;
        return FWR_OK;
    }

    if (is_over(f, first))
        return fwr_fail(FWR_ERR_INPUT,
                        "%s is %.3f s long, and over before the first frame that is taken of %s; "
                        "start earlier, or check its offset",
                        f->recording.name, f->seconds, leader->recording.name);
    f->index->first = nearest(f, first);
    f->index->end = nearest(f, last) + 1;
    f->from = fwr_index_pts(f->index, f->index->first);
    return FWR_OK;
}

void fwr_frame_sync_begin(fwr_source *f) {
    fwr_source *leader = f->leader;
    const double first = leaders_time(leader, 0);
    const double late = time_of(f, f->first_pts) - first;
    int64_t length = leader->frame_count;

    if (f->index)
        length = fwr_frame_sync_number(f, INT_MAX);
    else if (f->seconds > 0)
        length = FWR_MAX(llround((f->seconds + f->offset - first) / period_of(leader)), 1);
    f->frame_count = leader->frame_count ? FWR_MIN(length, leader->frame_count) : length;
    if (!f->container.live)
        f->zero = timestamp_at(f, time_of(leader, leader->zero));

    if (!f->container.live && late > 1.5 * fmax(period_of(f), period_of(leader)))
        fwr_notice(f->log, "%s has no picture for the first %.2f s, so its first frame stands in",
                   f->recording.name, late);
    f->next_follower = leader->followers;
    leader->followers = f;
}

/* How many numbers it has a frame for; UNKNOWN if it goes on beyond what was looked at. */
static int64_t length_of(const fwr_source *f) {
    if (f->index && !f->leader)
        return f->frame_count;
    if (f->index) {
        const int64_t length = fwr_frame_sync_number(f, INT_MAX);

        return is_over(f, leaders_time(f->leader, length)) ? length : UNKNOWN;
    }
    return atomic_load(&f->exhausted) ? atomic_load(&f->given) : UNKNOWN;
}

void fwr_frame_sync_say_end(const fwr_source *leader) {
    const fwr_source *shortest = leader;
    int64_t least = length_of(leader), most = least;

    for (const fwr_source *f = leader->followers; f; f = f->next_follower) {
        const int64_t length = length_of(f);

        if (length < least) {
            least = length;
            shortest = f;
        }
        most = FWR_MAX(most, length);
    }
    if (least == most || atomic_load(&shortest->given) < least)
        return;

    /* The end of a range that was asked for is no news. */
    const double end = leaders_time(leader, least);
    if (end < time_of(leader, leader->until) - period_of(leader) / 2)
        fwr_notice(leader->log, "the output ends with %s, the shortest input, after %.2f s",
                   shortest->recording.name, end - time_of(leader, leader->zero));
}
