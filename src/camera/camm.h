/* Google's Camera Motion Metadata. */
#ifndef FWR_CAMERA_CAMM_H
#define FWR_CAMERA_CAMM_H

#include "camera/source.h"
#include "camera/telemetry.h"

/* Reads the packets of a `camm` track. `created` is as for fwr_utc_of_gps_time(). */
void fwr_camm_read(fwr_telemetry *t, const fwr_packet_source *track, double created);

#endif
