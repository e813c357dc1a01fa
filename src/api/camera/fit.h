/* Finds the rig of a dual fisheye from sample frames, and what the frames are if they are none. */
#ifndef FWR_API_CAMERA_FIT_H
#define FWR_API_CAMERA_FIT_H

#include "api/camera/samples.h"
#include "rig/detect/fisheyes.h"

typedef struct fwr_fit_request {
    /* If the likeliest geometry does not fit a camera whose lenses the caller has not described,
     * others are tried. That takes many times as long on frames that fit none. The first is for
     * rims with detail, and the second for those with little. */
    bool thorough, thorough_if_plain;
    /* Squares with no dark corners are calibrated too, before they are refused as flat. */
    bool filled_too;
    bool for_hugin; /* the rig is to have only lens models that a .pto file holds */
    fwr_log log;    /* gets notices only if the fit succeeds */
    fwr_interrupt_cb interrupt_cb;
} fwr_fit_request;

typedef struct fwr_fit {
    fwr_rig
        *rig; /* the caller's to destroy; NULL after a failure, or if the frames are `stitched` */
    fwr_calibration result;
    fwr_stitched_layout stitched;
    fwr_lens_content content; /* of the lens that shows least of a circle; set on failure too */
    bool detailed;            /* both rims have detail, so a failure is not for lack of it */
    bool stereo;              /* it failed, and both lenses seem to look the same way */
} fwr_fit;

/* FWR_ERR_INPUT, with the reason, if these frames give no rig; others may. */
fwr_status fwr_camera_fit(const fwr_camera *camera, const fwr_samples *samples,
                          const fwr_fit_request *request, fwr_fit *fit);

/* Whether the rig of another recording may stand for a fit on these frames. A known camera's may,
 * unless they have no circles, as a finished sphere that has kept its metadata. An unknown camera's
 * has to match them at the seam. */
bool fwr_rig_suits(const fwr_camera *camera, const fwr_samples *samples, const fwr_rig *rig);

#endif
