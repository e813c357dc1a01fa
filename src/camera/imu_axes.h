/* How an IMU lies in its camera, where the maker or a public source says so. */
#ifndef FWR_CAMERA_IMU_AXES_H
#define FWR_CAMERA_IMU_AXES_H

#include "camera/telemetry.h"

/* Gives each of the sensor's three axes as a unit vector of the camera: x to the right, y down and
 * z ahead. False if they are not known. */
bool fwr_imu_axes(const fwr_telemetry *t, double axes[3][3]);

#endif
