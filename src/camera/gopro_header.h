/* The GPMF box in the header of a GoPro's MP4, which has the camera's settings and calibration. */
#ifndef FWR_CAMERA_GOPRO_HEADER_H
#define FWR_CAMERA_GOPRO_HEADER_H

#include "camera/source.h"
#include "camera/telemetry.h"

void fwr_gopro_read_header(fwr_telemetry *t, const fwr_byte_source *box);

#endif
