/* The tables of sensor data in the `udta` box of a Ricoh Theta's MP4. */
#ifndef FWR_CAMERA_RICOH_H
#define FWR_CAMERA_RICOH_H

#include "camera/source.h"
#include "camera/telemetry.h"

/* The bodies of these boxes; of size 0 if absent. */
typedef struct fwr_ricoh_boxes {
    fwr_byte_source accelerometer; /* RDTA */
    fwr_byte_source gyroscope;     /* RDTB */
    fwr_byte_source frame_times;   /* RDTG */
    fwr_byte_source gps;           /* RDTL */
} fwr_ricoh_boxes;

/* Fills the series that are still empty, since some modes have a CAMM track as well. `created` is
 * as for fwr_utc_of_gps_time(). */
void fwr_ricoh_read(fwr_telemetry *t, const fwr_ricoh_boxes *boxes, double created);

#endif
