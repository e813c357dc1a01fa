/* The GPS fixes of a part's record, as JSON. */
#ifndef FWR_MEDIA_PARTS_RECORD_GPS_H
#define FWR_MEDIA_PARTS_RECORD_GPS_H

#include "camera/gps_track.h"

#include <jansson.h>

/* The fixes from the last one before `from` to the first one after `until`, so that the parts of a
 * job together have the track of a single run. */
fwr_status fwr_gps_track_copy_around(fwr_gps_track *to, const fwr_gps_track *track, double from,
                                     double until);

/* NULL if memory ran out. */
json_t *fwr_gps_track_to_json(const fwr_gps_track *track);

/* Fills a zeroed track, and takes what is missing as empty. False if memory ran out. */
bool fwr_gps_track_from_json(fwr_gps_track *track, json_t *json);

#endif
