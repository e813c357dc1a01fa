/* Reads the telemetry of a file in any format. */
#ifndef FWR_MEDIA_TELEMETRY_READ_H
#define FWR_MEDIA_TELEMETRY_READ_H

#include "camera/model.h"

/* Fills new telemetry from a regular file, and finishes it. Anything else leaves it empty. */
fwr_status fwr_read_telemetry(const char *path, fwr_telemetry *t);

/* Reads only as far as is needed to tell the camera. A file that cannot be read is of an unknown
 * one, since its decoder will say more about that. */
fwr_status fwr_identify_camera(const char *path, fwr_camera_model *model);

#endif
