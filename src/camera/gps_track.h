/* A GPS track on a video's timeline, and the position at any time of it. */
#ifndef FWR_CAMERA_GPS_TRACK_H
#define FWR_CAMERA_GPS_TRACK_H

#include "base/bytes.h"

/* Parts store it as a list of these numbers, so a new field goes at the end. */
typedef struct fwr_gps_fix {
    double time;                /* seconds, on the timeline of the frames' timestamps */
    double latitude, longitude; /* degrees north and east */
    /* Each of the rest is NaN if it is unknown. */
    double altitude; /* metres */
    double speed;    /* m/s over the ground */
    double course;   /* degrees clockwise from true north, from 0 to below 360 */
    double utc;      /* seconds since 1970 */
} fwr_gps_fix;

/* Starts zeroed. Its times rise. */
typedef struct fwr_gps_track {
    fwr_bytes fixes;
} fwr_gps_track;

static inline size_t fwr_gps_count(const fwr_gps_track *track) {
    return track->fixes.size / sizeof(fwr_gps_fix);
}

static inline fwr_gps_fix *fwr_gps_fixes(const fwr_gps_track *track) {
    return (fwr_gps_fix *)(void *)track->fixes.data;
}

/* Whether it is on the globe. A receiver with no fix writes zeros. */
bool fwr_is_position(double latitude, double longitude);

/* Appends a fix, unless it has no position or is no later than the last. A lack of memory shows in
 * the status of `fixes`. */
void fwr_gps_track_add(fwr_gps_track *track, const fwr_gps_fix *fix);

/* After the last fix: derives each one's course, and the speed where that is unknown. */
void fwr_gps_track_finish(fwr_gps_track *track);

/* Metres over the ground, on the WGS 84 ellipsoid. For fixes up to some kilometres apart. */
double fwr_gps_distance(const fwr_gps_fix *a, const fwr_gps_fix *b);

/* Whether the way between two consecutive fixes is unknown, as after a long tunnel. */
bool fwr_gps_is_gap(const fwr_gps_fix *before, const fwr_gps_fix *after);

/* False in a gap, and more than a second outside the track. `fix` then has only its time, and the
 * UTC if the track has any. */
bool fwr_gps_track_at(const fwr_gps_track *track, double time, fwr_gps_fix *fix);

/* Fills the zeroed `cut` with the fixes between two times, and an interpolated one at each end at
 * which the track goes on. */
fwr_status fwr_gps_track_cut(const fwr_gps_track *track, double from, double until,
                             fwr_gps_track *cut);

/* Appends to `times`, as doubles, the first time from `from` on that has a position, and then each
 * before `until` at which the track is `metres` from the one before, in a straight line. So the
 * noise of a receiver that stands still adds up to nothing. Times that are within `resolution` of
 * the last are left out. */
fwr_status fwr_gps_track_mark_distances(const fwr_gps_track *track, double from, double until,
                                        double metres, double resolution, fwr_bytes *times);

#endif
