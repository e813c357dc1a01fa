/* GoPro's timed metadata, GPMF. */
#ifndef FWR_CAMERA_GPMF_H
#define FWR_CAMERA_GPMF_H

#include "camera/source.h"
#include "camera/telemetry.h"

/* Reads the packets of a `gpmd` track. */
void fwr_gpmf_read(fwr_telemetry *t, const fwr_packet_source *track);

/* Reads a file of such packets, end to end. False, with no change, if it is something else. */
bool fwr_gpmf_read_dump(fwr_telemetry *t, const fwr_byte_source *file);

#endif
