/* Works out the layout of a dual fisheye from the size of its pictures, and from where they are
 * lit. */
#include "api/camera/dual_fisheye.h"

#include "api/camera/factory.h"
#include "api/camera/inputs.h"
#include "api/camera/samples.h"
#include "api/camera/theta.h"
#include "api/rig.h"
#include "base/arith.h"
#include "base/log.h"
#include "rig/detect/circles.h"

/* In radii. Calibration finds a circle that is this near to where it was expected. */
#define MAX_OFFSET 0.15
#define MIN_RADIUS 0.8

typedef struct layout {
    int width, height;
    bool packed; /* one picture has both lenses */
    bool theta;
    bool placed; /* the lenses do not fill their squares, but lie at `circles` */
    fwr_circle circles[2];
} layout;

/* The largest, in the middle of each picture or of each half. */
static void expect_circles(layout *l) {
    const int side = FWR_MIN(l->width, l->height), length = FWR_MAX(l->width, l->height);
    const int diameter = FWR_MAX(l->packed ? FWR_MIN(side, length / 2) : side, 1);

    for (int i = 0; i < 2; i++) {
        const double along = l->packed ? 0.25 + 0.5 * i : 0.5;

        l->circles[i] =
            (fwr_circle){l->width * (l->width < l->height ? 0.5 : along),
                         l->height * (l->width < l->height ? along : 0.5), diameter / 2.0};
    }
}

static bool is_near(fwr_circle found, fwr_circle expected) {
    return found.radius > MIN_RADIUS * expected.radius &&
           hypot(found.x - expected.x, found.y - expected.y) < MAX_OFFSET * expected.radius;
}

/* `images` are NULL if only the size is known. */
static layout layout_of(const fwr_camera *camera, int width, int height, bool one_picture,
                        const fwr_image *images) {
    const bool squares = fwr_is_two_squares(width, height);
    const bool guessed = camera->unknown || (camera->recognized && camera->named);
    layout l = {.width = width, .height = height};
    fwr_circle found[2];

    l.theta =
        images && one_picture && fwr_is_theta_frame(images, camera->model.kind == FWR_CAMERA_THETA);
    /* A file with both lenses may be given once for each, as it may with a rig. */
    l.packed = one_picture && (camera->input_count == 1 || l.theta || squares);
    if (l.theta)
        return l;

    const bool padded = l.packed && !squares;
    expect_circles(&l);
    l.placed = padded && guessed;
    if (!images || !(padded || guessed) || l.packed != one_picture ||
        !fwr_locate_circles(
            (const fwr_raster[]){fwr_sample_luma(&images[0]), fwr_sample_luma(&images[1])}, found))
        return l;

    l.placed = padded;
    if (!is_near(found[0], l.circles[0]) || !is_near(found[1], l.circles[1])) {
        l.placed = true;
        l.circles[0] = found[0];
        l.circles[1] = found[1];
    }
    return l;
}

/* Moves lenses that fill their squares to their circles in the picture. */
static void place_lenses(fwr_rig *rig, const layout *l) {
    for (int i = 0; i < 2; i++) {
        fwr_lens *lens = &rig->lenses[i];
        const fwr_circle c = l->circles[i];

        lens->fov *= (double)l->width / lens->width;
        lens->width = l->width;
        lens->height = l->height;
        lens->shift_x = c.x - l->width / 2.0;
        lens->shift_y = c.y - l->height / 2.0;
        lens->crop =
            (fwr_crop){true, c.x - c.radius, c.x + c.radius, c.y - c.radius, c.y + c.radius};
    }
}

static fwr_status make_rig(const fwr_camera *camera, const fwr_lens_source sizes[2],
                           bool one_picture, const fwr_image *images, const fwr_log *log,
                           fwr_rig **rig) {
    const fwr_lens_name first = fwr_camera_lens_name(camera, 0);
    const char *name = first.text;
    const int width = sizes[0].width, height = sizes[0].height, side = FWR_MIN(width, height);

    if (width != sizes[1].width || height != sizes[1].height)
        return fwr_fail(FWR_ERR_INPUT,
                        "%s is %dx%d, but %s is %dx%d; give two lenses of one size, or use a rig",
                        name, width, height, fwr_camera_lens_name(camera, 1).text, sizes[1].width,
                        sizes[1].height);

    const layout l = layout_of(camera, width, height, one_picture, images);
    const int count = l.packed ? 1 : 2, diameter = (int)(2 * l.circles->radius);
    const fwr_status status = fwr_rig_dual_fisheye(
        fwr_dual_fisheye_params(.fov = camera->fov,
                                .width = l.placed ? 2 * diameter / count : width,
                                .height = l.placed  ? diameter
                                          : l.theta ? width / 2
                                                    : height,
                                .images = count),
        rig);

    /* The size is the input's, so a refusal of it is no fault of the caller. */
    if (status != FWR_OK)
        return fwr_fail(status == FWR_ERR_USAGE ? FWR_ERR_INPUT : status, "%s: %s", name,
                        fwr_last_error());

    if (l.placed)
        place_lenses(*rig, &l);
    if (l.theta)
        fwr_fit_theta_frame(*rig, height);
    for (int i = 0; camera->recognized && i < 2; i++)
        (*rig)->lenses[i].roll += (i ? -1 : 1) * fwr_nominal_roll(&camera->model);

    for (int i = 0; camera->recognized && camera->model.reversed && i < 2; i++)
        (*rig)->lenses[i].yaw = 180 * (1 - i);

    if (camera->recognized && camera->model.kind != FWR_CAMERA_DUAL_FISHEYE)
        fwr_notice(log, "%s: %s, with two fisheyes of about %g degrees", name,
                   camera->model.name.text, camera->fov);
    if (l.theta)
        fwr_notice(log,
                   "%s is %dx%d and black below two circles, so its lenses lie on their side, "
                   "as a Ricoh Theta's do",
                   name, width, height);
    if (l.packed && l.circles[1].y > l.circles[0].y + l.circles->radius)
        fwr_notice(log, "%s is %dx%d, so its lenses are one above the other", name, width, height);
    if (!l.packed && width != height && !camera->recognized)
        fwr_notice(log, "%s is %dx%d, so the %g degrees span the %dx%d square in its middle", name,
                   width, height, camera->fov, side, side);
    if (camera->fov < 180)
        fwr_warn(log, "two lenses of %g degrees leave a black gap between them", camera->fov);
    return FWR_OK;
}

fwr_status fwr_camera_dual_fisheye(const fwr_camera *camera, const fwr_lens_source sizes[2],
                                   bool one_picture, const fwr_log *log, fwr_rig **rig) {
    return make_rig(camera, sizes, one_picture, NULL, log, rig);
}

fwr_status fwr_camera_dual_fisheye_of_images(const fwr_camera *camera, const fwr_image images[2],
                                             const fwr_log *log, fwr_rig **rig) {
    const fwr_lens_source sizes[2] = {{.width = images[0].width, .height = images[0].height},
                                      {.width = images[1].width, .height = images[1].height}};

    return make_rig(camera, sizes, images[0].data[0] == images[1].data[0], images, log, rig);
}
