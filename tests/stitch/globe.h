/* A known panorama, and what ideal lenses record of it. It shares no code with the lens model. */
#ifndef TESTS_STITCH_GLOBE_H
#define TESTS_STITCH_GLOBE_H

#include "stitch/fixture.h"

/* Degrees, as in a rig. */
typedef struct pose {
    double yaw, pitch, roll;
} pose;

/* Fills the picture as an equidistant fisheye, or a rectilinear lens, whose `fov` spans its width.
 */
void globe_photograph(const picture *image, bool fisheye, double fov, pose lens);

/* A picture of the format of `like`, with the whole panorama as a camera in that pose sees it. */
picture globe_panorama(const picture *like, pose view);

/* Likewise, in any projection. `fov` spans its width; zero is the whole sphere. */
picture globe_view(const picture *like, fwr_projection kind, double fov, pose view);

#endif
