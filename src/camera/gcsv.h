/* Gyroflow's text format for the log of an IMU, .gcsv. */
#ifndef FWR_CAMERA_GCSV_H
#define FWR_CAMERA_GCSV_H

#include "camera/source.h"
#include "camera/telemetry.h"

/* Whether the title of such a log is among the file's first lines. */
bool fwr_gcsv_detect(const fwr_byte_source *file);

/* A person can mend this file, so a fault gives FWR_ERR_INPUT, with `name` and the line in the
 * message. Only a last line that was cut off counts as damage. */
fwr_status fwr_gcsv_read(fwr_telemetry *t, const fwr_byte_source *file, const char *name);

#endif
