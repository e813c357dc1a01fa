/* Interpolates linearly in latitude and longitude, and measures in the local tangent plane. */
#include "camera/gps_track.h"

#include "base/arith.h"

#include <math.h>

#define RADIANS (M_PI / 180)

/* WGS 84. */
#define EQUATORIAL_RADIUS 6378137.0
#define ECCENTRICITY_SQUARED 6.69437999014e-3

/* Metres. Over less, a course would be the receiver's noise. */
#define MIN_COURSE_DISTANCE 2.0

/* A gap is longer than both. A logger that pauses while it stands still leaves none. */
#define GAP_SECONDS 120.0
#define GAP_METRES 100.0

/* Seconds: the interval of most receivers. */
#define MAX_EXTRAPOLATION 1.0

typedef struct displacement {
    double east, north; /* metres */
} displacement;

static displacement displacement_of(const fwr_gps_fix *from, const fwr_gps_fix *to) {
    const double latitude = (from->latitude + to->latitude) / 2 * RADIANS;
    const double w = 1 - ECCENTRICITY_SQUARED * sin(latitude) * sin(latitude);
    const double prime_vertical = EQUATORIAL_RADIUS / sqrt(w);
    const double meridional = prime_vertical * (1 - ECCENTRICITY_SQUARED) / w;

    return (displacement){remainder(to->longitude - from->longitude, 360) * RADIANS *
                              prime_vertical * cos(latitude),
                          (to->latitude - from->latitude) * RADIANS * meridional};
}

double fwr_gps_distance(const fwr_gps_fix *a, const fwr_gps_fix *b) {
    const displacement d = displacement_of(a, b);

    return hypot(d.east, d.north);
}

/* As they passed, which in a time-lapse is not as they are shown. */
static double seconds_between(const fwr_gps_fix *from, const fwr_gps_fix *to) {
    return isnan(to->utc - from->utc) ? to->time - from->time : to->utc - from->utc;
}

bool fwr_gps_is_gap(const fwr_gps_fix *before, const fwr_gps_fix *after) {
    return seconds_between(before, after) > GAP_SECONDS &&
           fwr_gps_distance(before, after) > GAP_METRES;
}

bool fwr_is_position(double latitude, double longitude) {
    return fabs(latitude) <= 90 && fabs(longitude) <= 180 && (latitude != 0 || longitude != 0);
}

void fwr_gps_track_add(fwr_gps_track *track, const fwr_gps_fix *fix) {
    const size_t count = fwr_gps_count(track);

    if (fwr_is_position(fix->latitude, fix->longitude) && isfinite(fix->time) &&
        (!count || fix->time > fwr_gps_fixes(track)[count - 1].time))
        fwr_bytes_add(&track->fixes, fix, sizeof *fix);
}

/* Each fix has the course of the stretch that begins with or before it. The last course holds. */
static void derive_courses(fwr_gps_fix *fixes, size_t count) {
    double course = NAN;
    size_t first = 0;

    for (size_t i = 1; i < count; i++) {
        const displacement d = displacement_of(&fixes[first], &fixes[i]);

        if (hypot(d.east, d.north) < MIN_COURSE_DISTANCE)
            continue;
        if (!fwr_gps_is_gap(&fixes[i - 1], &fixes[i]))
            course = fmod(atan2(d.east, d.north) / RADIANS + 360, 360);
        while (first < i)
            fixes[first++].course = course;
    }
    while (first < count)
        fixes[first++].course = course;
}

void fwr_gps_track_finish(fwr_gps_track *track) {
    fwr_gps_fix *fixes = fwr_gps_fixes(track);
    const size_t count = fwr_gps_count(track);

    derive_courses(fixes, count);
    for (size_t i = 0; i < count && count > 1; i++) {
        const fwr_gps_fix *pair = &fixes[FWR_MIN(i, count - 2)];
        const double seconds = seconds_between(pair, pair + 1);

        if (isnan(fixes[i].speed) && seconds > 0 && !fwr_gps_is_gap(pair, pair + 1))
            fixes[i].speed = fwr_gps_distance(pair, pair + 1) / seconds;
    }
}

/* How many fixes are no later than `time`. */
static size_t count_until(const fwr_gps_track *track, double time) {
    size_t low = 0;

    for (size_t high = fwr_gps_count(track); low < high;) {
        const size_t middle = low + (high - low) / 2;

        if (fwr_gps_fixes(track)[middle].time <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static double mix(double a, double b, double share) {
    return isnan(a) || isnan(b) ? (share < 0.5 ? a : b) : a + (b - a) * share;
}

/* Only the position and the times go on beyond the two fixes. */
static fwr_gps_fix interpolate(const fwr_gps_fix *a, const fwr_gps_fix *b, double share) {
    const double within = FWR_CLAMP(share, 0, 1);
    const double east = remainder(b->longitude - a->longitude, 360);

    return (fwr_gps_fix){.time = mix(a->time, b->time, share),
                         .latitude = fmax(fmin(mix(a->latitude, b->latitude, share), 90), -90),
                         .longitude = remainder(a->longitude + east * share, 360),
                         .altitude = mix(a->altitude, b->altitude, within),
                         .speed = mix(a->speed, b->speed, within),
                         .course = share < 1 ? a->course : b->course,
                         .utc = a->utc + (b->utc - a->utc) * share};
}

/* Outside the track, UTC runs at the whole track's mean rate. */
static double utc_outside(const fwr_gps_fix *first, const fwr_gps_fix *last, double time) {
    const fwr_gps_fix *nearest = time < first->time ? first : last;
    const double rate = first < last ? (last->utc - first->utc) / (last->time - first->time) : 1;

    return nearest->utc + (time - nearest->time) * rate;
}

bool fwr_gps_track_at(const fwr_gps_track *track, double time, fwr_gps_fix *fix) {
    const fwr_gps_fix *fixes = fwr_gps_fixes(track);
    const size_t count = fwr_gps_count(track), before = count_until(track, time);

    *fix = (fwr_gps_fix){time, NAN, NAN, NAN, NAN, NAN, NAN};
    if (!count || isnan(time))
        return false;

    const fwr_gps_fix *a = &fixes[count == 1 ? 0 : FWR_CLAMP(before, 1, count - 1) - 1];
    const fwr_gps_fix *b = count == 1 ? a : a + 1;
    const fwr_gps_fix *nearest = time - a->time < b->time - time ? a : b;
    const double share = a < b ? (time - a->time) / (b->time - a->time) : 0;
    const bool inside = before > 0 && before < count, gap = fwr_gps_is_gap(a, b);

    fix->utc = inside ? interpolate(a, b, share).utc : utc_outside(fixes, &fixes[count - 1], time);
    if ((gap || !inside) && fabs(seconds_between(nearest, fix)) > MAX_EXTRAPOLATION)
        return false;

    const double utc = fix->utc;
    *fix = gap ? *nearest : interpolate(a, b, share);
    fix->time = time;
    fix->utc = utc;
    return true;
}

static void add_cut_end(const fwr_gps_track *track, double time, fwr_gps_track *cut) {
    const size_t before = count_until(track, time);
    fwr_gps_fix fix;

    if (before > 0 && before < fwr_gps_count(track) && fwr_gps_track_at(track, time, &fix))
        fwr_gps_track_add(cut, &fix);
}

fwr_status fwr_gps_track_cut(const fwr_gps_track *track, double from, double until,
                             fwr_gps_track *cut) {
    const fwr_gps_fix *fixes = fwr_gps_fixes(track);
    const size_t end = count_until(track, until);

    add_cut_end(track, from, cut);
    for (size_t i = FWR_MAX(count_until(track, from), 1) - 1; i < end; i++) {
        if (fixes[i].time >= from)
            fwr_gps_track_add(cut, &fixes[i]);
    }
    add_cut_end(track, until, cut);
    return fwr_bytes_status(&cut->fixes);
}

/* The share of the way from `a` to `b` at which it leaves the circle of that radius around
 * `centre`, which holds `a` and not `b`. */
static double exit_share(const fwr_gps_fix *centre, double radius, const fwr_gps_fix *a,
                         const fwr_gps_fix *b) {
    const displacement start = displacement_of(centre, a), step = displacement_of(a, b);
    const double length = step.east * step.east + step.north * step.north;
    const double along = start.east * step.east + start.north * step.north;
    const double room = radius * radius - start.east * start.east - start.north * start.north;

    return fmin((sqrt(along * along + length * fmax(room, 0)) - along) / length, 1);
}

fwr_status fwr_gps_track_mark_distances(const fwr_gps_track *track, double from, double until,
                                        double metres, double resolution, fwr_bytes *times) {
    const fwr_gps_fix *fixes = fwr_gps_fixes(track), *end = fixes + fwr_gps_count(track);
    const fwr_gps_fix *next = fixes + count_until(track, from);
    fwr_gps_fix mark;

    if (!fwr_gps_track_at(track, from, &mark)) {
        if (next == end)
            return FWR_OK;
        mark = *next++;
    }
    while (mark.time < until && !times->failed) {
        const fwr_gps_fix *before = &mark;

        fwr_bytes_add(times, &mark.time, sizeof mark.time);
        while (next < end &&
               (next->time < mark.time + resolution || fwr_gps_distance(&mark, next) < metres))
            before = next++;
        if (next == end)
            break;

        const double least = (mark.time + resolution - before->time) / (next->time - before->time);
        mark = next == fixes || fwr_gps_is_gap(next - 1, next)
                   ? *next
                   : interpolate(before, next,
                                 fwr_gps_distance(&mark, before) < metres
                                     ? fmax(exit_share(&mark, metres, before, next), least)
                                     : least);
    }
    return fwr_bytes_status(times);
}
