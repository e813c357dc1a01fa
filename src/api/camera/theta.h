/* The 16:9 frame of a Ricoh Theta S: two circles on their side in the top 2:1 part, black below. */
#ifndef FWR_API_CAMERA_THETA_H
#define FWR_API_CAMERA_THETA_H

#include <frameweir/image.h>
#include <frameweir/rig.h>

/* Whether an I420 picture without padding is such a frame. Many have no tags, so its top must show
 * some light unless the file is `known` to be a Theta's. */
bool fwr_is_theta_frame(const fwr_image *image, bool known);

/* Fits the rig of a dual fisheye in the top part alone to the whole frame of that height. */
void fwr_fit_theta_frame(fwr_rig *rig, int height);

#endif
