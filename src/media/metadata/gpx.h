/* GPX, in which loggers, phones and watches exchange GPS tracks. */
#ifndef FWR_MEDIA_METADATA_GPX_H
#define FWR_MEDIA_METADATA_GPX_H

#include "base/log.h"
#include "camera/gps_track.h"

/* Fills the zeroed `track` with the points of all the file's tracks, each with its UTC as its time.
 * There is at least one. The track must be freed even after a failure. */
fwr_status fwr_gpx_read(const char *path, const fwr_log *log, fwr_gps_track *track);

/* Appends a GPX 1.1 file with a segment for each stretch between gaps. */
fwr_status fwr_gpx_write(const fwr_gps_track *track, fwr_bytes *file);

#endif
