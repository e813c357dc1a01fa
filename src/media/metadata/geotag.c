/* Adds a picture's yaw to the course of its track. */
#include "media/metadata/geotag.h"

#include <math.h>

/* The sine of the angle from the vertical within which a picture has no heading. */
#define MIN_HORIZONTAL 0.01

fwr_geotag fwr_geotag_none(bool replaces) {
    return (fwr_geotag){.replaces = replaces, .fix.utc = NAN, .heading = NAN};
}

static double yaw_of(const fwr_view_matrix *view) {
    const double right = view->row[0][2], ahead = view->row[2][2];

    if (fwr_view_matrix_is_identity(view))
        return 0;
    return hypot(right, ahead) < MIN_HORIZONTAL ? NAN : atan2(right, ahead) * 180 / M_PI;
}

fwr_geotag fwr_geotag_at(const fwr_gps_track *track, double time, const fwr_view_matrix *view) {
    fwr_geotag tag = {0};

    tag.replaces = tag.located = fwr_gps_track_at(track, time, &tag.fix);
    tag.missed = !tag.located;
    /* In hundredths, as it is written, so that it stays below 360. */
    tag.heading = fmod(round((tag.fix.course + yaw_of(view) + 360) * 100), 36000) / 100;
    return tag;
}
