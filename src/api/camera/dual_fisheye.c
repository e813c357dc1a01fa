/* Works out the layout of a dual fisheye from the size of its pictures. */
#include "api/camera/dual_fisheye.h"

#include "api/camera/inputs.h"
#include "api/camera/theta.h"
#include "api/rig.h"
#include "base/arith.h"
#include "base/log.h"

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
    const fwr_status status = fwr_rig_dual_fisheye(
        fwr_dual_fisheye_params(.fov = camera->fov, .width = width,
                                .height = theta ? width / 2 : height, .images = packed ? 1 : 2),
        rig);

    /* The size is the input's, so a refusal of it is no fault of the caller. */
    if (status != FWR_OK)
        return fwr_fail(status == FWR_ERR_USAGE ? FWR_ERR_INPUT : status, "%s: %s", name,
                        fwr_last_error());

    if (theta)
        fwr_fit_theta_frame(*rig, height);
    for (int i = 0; camera->recognized && camera->model.second_forward && i < 2; i++)
        (*rig)->lenses[i].yaw = 180 * (1 - i);

    if (camera->recognized)
        fwr_notice(log, "%s: %s, with two fisheyes of about %g degrees", name,
                   camera->model.name.text, camera->fov);
    if (theta)
        fwr_notice(log,
                   "%s is %dx%d and black below two circles, so its lenses lie on their side, "
                   "as a Ricoh Theta's do",
                   name, width, height);
    if (packed && height > width)
        fwr_notice(log, "%s is %dx%d, so its lenses are one above the other", name, width, height);
    if (!packed && width != height)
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
                    one_picture && fwr_is_theta_frame(images, camera->model.fov > 0), log, rig);
}
