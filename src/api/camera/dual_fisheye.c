/* Works out the layout of a dual fisheye from the size of its pictures. */
#include "api/camera/dual_fisheye.h"

#include "api/camera/factory.h"
#include "api/camera/inputs.h"
#include "api/camera/theta.h"
#include "api/rig.h"
#include "base/arith.h"
#include "base/log.h"

/* Moves each lens of two squares to the middle of its half of a picture of another shape. */
static void centre_in_halves(fwr_rig *rig, int width, int height) {
    for (int i = 0; i < 2; i++) {
        fwr_lens *lens = &rig->lenses[i];
        const double radius = (lens->crop.right - lens->crop.left) / 2;
        const double x = width * (width < height ? 0.5 : 0.25 + 0.5 * i);
        const double y = height * (width < height ? 0.25 + 0.5 * i : 0.5);

        lens->fov *= (double)width / lens->width;
        lens->width = width;
        lens->height = height;
        lens->shift_x = x - width / 2.0;
        lens->shift_y = y - height / 2.0;
        lens->crop = (fwr_crop){true, x - radius, x + radius, y - radius, y + radius};
    }
}

static fwr_status make_rig(const fwr_camera *camera, const fwr_lens_source sizes[2],
                           bool one_picture, bool theta, const fwr_log *log, fwr_rig **rig) {
    const fwr_lens_name first = fwr_camera_lens_name(camera, 0);
    const char *name = first.text;
    const int width = sizes[0].width, height = sizes[0].height, side = FWR_MIN(width, height);

    if (width != sizes[1].width || height != sizes[1].height)
        return fwr_fail(FWR_ERR_INPUT,
                        "%s is %dx%d, but %s is %dx%d; give two lenses of one size, or use a rig",
                        name, width, height, fwr_camera_lens_name(camera, 1).text, sizes[1].width,
                        sizes[1].height);

    /* A file with both lenses may be given once for each, as it may with a rig. */
    const bool packed =
        one_picture && (camera->input_count == 1 || theta || fwr_is_two_squares(width, height));
    /* Where the circles will be sought, they may have black bars around them. */
    const bool padded = packed && !theta && !fwr_is_two_squares(width, height) &&
                        (camera->unknown || (camera->recognized && camera->named));
    const int circle = FWR_MAX(FWR_MIN(side, FWR_MAX(width, height) / 2), 1);
    const fwr_status status = fwr_rig_dual_fisheye(
        fwr_dual_fisheye_params(.fov = camera->fov, .width = padded ? 2 * circle : width,
                                .height = padded  ? circle
                                          : theta ? width / 2
                                                  : height,
                                .images = packed ? 1 : 2),
        rig);

    /* The size is the input's, so a refusal of it is no fault of the caller. */
    if (status != FWR_OK)
        return fwr_fail(status == FWR_ERR_USAGE ? FWR_ERR_INPUT : status, "%s: %s", name,
                        fwr_last_error());

    if (padded)
        centre_in_halves(*rig, width, height);
    if (theta)
        fwr_fit_theta_frame(*rig, height);
    for (int i = 0; camera->recognized && i < 2; i++)
        (*rig)->lenses[i].roll += (i ? -1 : 1) * fwr_nominal_roll(&camera->model);

    /* An Osmo 360 looks forward through its second lens. */
    for (int i = 0; camera->recognized && camera->model.kind == FWR_CAMERA_OSMO_360 && i < 2; i++)
        (*rig)->lenses[i].yaw = 180 * (1 - i);

    if (camera->recognized && camera->model.kind != FWR_CAMERA_DUAL_FISHEYE)
        fwr_notice(log, "%s: %s, with two fisheyes of about %g degrees", name,
                   camera->model.name.text, camera->fov);
    if (theta)
        fwr_notice(log,
                   "%s is %dx%d and black below two circles, so its lenses lie on their side, "
                   "as a Ricoh Theta's do",
                   name, width, height);
    if (packed && height > width)
        fwr_notice(log, "%s is %dx%d, so its lenses are one above the other", name, width, height);
    if (!packed && width != height && !camera->recognized)
        fwr_notice(log, "%s is %dx%d, so the %g degrees span the %dx%d square in its middle", name,
                   width, height, camera->fov, side, side);
    if (camera->fov < 180)
        fwr_warn(log, "two lenses of %g degrees leave a black gap between them", camera->fov);
    return FWR_OK;
}

fwr_status fwr_camera_dual_fisheye(const fwr_camera *camera, const fwr_lens_source sizes[2],
                                   bool one_picture, const fwr_log *log, fwr_rig **rig) {
    return make_rig(camera, sizes, one_picture, false, log, rig);
}

fwr_status fwr_camera_dual_fisheye_of_images(const fwr_camera *camera, const fwr_image images[2],
                                             const fwr_log *log, fwr_rig **rig) {
    const fwr_lens_source sizes[2] = {{.width = images[0].width, .height = images[0].height},
                                      {.width = images[1].width, .height = images[1].height}};
    const bool one_picture = images[0].data[0] == images[1].data[0];

    return make_rig(camera, sizes, one_picture,
                    one_picture &&
                        fwr_is_theta_frame(images, camera->model.kind == FWR_CAMERA_THETA),
                    log, rig);
}
