/* Where one still was taken, and which way it looks. */
#ifndef FWR_MEDIA_METADATA_GEOTAG_H
#define FWR_MEDIA_METADATA_GEOTAG_H

#include "camera/gps_track.h"
#include "frame/view_matrix.h"

typedef struct fwr_geotag {
    bool replaces; /* no position that the input states is written */
    bool located;  /* `fix` has a position */
    bool missed;   /* the input's track has none for this still */
    fwr_gps_fix fix;
    double heading; /* of the picture's centre, in degrees from true north; NaN if unknown */
} fwr_geotag;

/* For a still with no position of a track. */
fwr_geotag fwr_geotag_none(bool replaces);

/* `time` is on the track's timeline. The camera is taken to face the way that it travels, and
 * `view` turns the picture against it. */
fwr_geotag fwr_geotag_at(const fwr_gps_track *track, double time, const fwr_view_matrix *view);

#endif
