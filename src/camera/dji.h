/* DJI's timed metadata: a protobuf message for each frame. */
#ifndef FWR_CAMERA_DJI_H
#define FWR_CAMERA_DJI_H

#include "camera/source.h"
#include "camera/telemetry.h"

/* Reads the packets of the first `djmd` track. Of products other than the Osmo 360, it reads only
 * the name, the serial number and the firmware. */
void fwr_dji_read(fwr_telemetry *t, const fwr_packet_source *track);

#endif
