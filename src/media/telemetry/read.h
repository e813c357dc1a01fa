/* Reads the telemetry of a file in any format. */
#ifndef FWR_MEDIA_TELEMETRY_READ_H
#define FWR_MEDIA_TELEMETRY_READ_H

#include "camera/model.h"

/* Fills new telemetry from a regular file, and finishes it. Anything else leaves it empty. `tracks`
 * gets the shape of an MP4's video. */
fwr_status fwr_read_telemetry(const char *path, fwr_telemetry *t, fwr_video_tracks *tracks);

#endif
