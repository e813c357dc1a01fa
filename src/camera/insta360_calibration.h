/* The calibration strings in Insta360's metadata. */
#ifndef FWR_CAMERA_INSTA360_CALIBRATION_H
#define FWR_CAMERA_INSTA360_CALIBRATION_H

#include "camera/telemetry.h"

/* Sets the lenses from a string of version 1, 2, 3 or 6. False, with no change, if it is none. */
bool fwr_insta360_read_calibration(fwr_telemetry *t, const char *text, int version);

#endif
