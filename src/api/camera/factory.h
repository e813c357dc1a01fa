/* The factory calibration in a camera's file, as a rig. */
#ifndef FWR_API_CAMERA_FACTORY_H
#define FWR_API_CAMERA_FACTORY_H

#include "api/camera/camera.h"
#include "rig/rig.h"

/* The quarter turn, in degrees, at which the camera stores its first input's picture. The second's
 * is the opposite. */
double fwr_nominal_roll(const fwr_camera_model *model);

/* Turns the ideal rig of a recognised camera into that of its factory calibration, and sets
 * `factory`. It stays as it is if there is none, or if that describes no such camera, which `log`
 * is told. */
void fwr_camera_apply_factory(const fwr_camera *camera, fwr_rig *rig, const fwr_log *log);

/* Degrees by which one lens is turned against the other. */
double fwr_degrees_between(const fwr_lens *a, const fwr_lens *b);

#endif
