/* Converts each maker's calibration to the pixels of the recording and the axes of a rig, and
 * checks what can be checked without the pictures. docs/cameras.md has the conventions. */
#include "api/camera/factory.h"

#include "api/camera/inputs.h"
#include "base/log.h"
#include "rig/calibrate/image_circle.h"
#include "rig/lens_fit.h"
#include "rig/lens_inverse.h"

#include <string.h>

/* What no lens of a 360° camera exceeds. */
#define MAX_TURN 10.0       /* degrees from its nominal orientation */
#define MAX_BEND 8.0        /* degrees from the equidistant lens with the same hemisphere */
#define MAX_OFFSET 0.05     /* of its centre, in sides of its square */
#define MIN_HEMISPHERE 0.75 /* in those too */
#define MAX_STRETCH 0.01
#define MAX_TANGENTIAL 0.02

enum {
    INSTA360_HALF_FOV = 100, /* degrees, at the radius of versions 1 and 2 */
    /* An Osmo 360's 6K video is this much of its sensor. */
    DJI_6K_SIDE = 3000,
    DJI_6K_CROP = 3776,
};

/* A lens on its way from the ideal one. */
typedef struct conversion {
    const fwr_stored_lens *stored;
    int index;       /* in the rig */
    double side;     /* pixels of its square */
    double width;    /* of its part of the picture */
    double half_fov; /* radians */
    fwr_lens lens;
} conversion;

/* A parameter that is missing, or shorter, reads as zeros. */
static const double *values_of(const fwr_stored_lens *stored, const char *name) {
    static const fwr_lens_parameter none;

    for (size_t i = 0; i < stored->count; i++) {
        if (strcmp(stored->parameters[i].name, name) == 0)
            return stored->parameters[i].values;
    }
    return none.values;
}

static bool starts_with_second_lens(const fwr_camera_model *model) {
    return model->swapped != model->reversed;
}

static void reset_angles(fwr_lens *lens) {
    lens->yaw = lens->pitch = lens->roll = 0;
}

static void set_terms(conversion *c, fwr_lens_type type, const double *radial, double scale) {
    const double *focal = values_of(c->stored, "focal_length");

    c->lens.type = type;
    c->lens.terms.xi = values_of(c->stored, "xi")[0];
    memcpy(c->lens.terms.radial, radial, sizeof c->lens.terms.radial);
    c->lens.aspect = focal[1] / focal[0];
    fwr_lens_set_focal(&c->lens, scale * focal[0] / (1 + c->lens.terms.xi));
}

static void set_insta360_curve(conversion *c, double scale) {
    const double radius = scale * values_of(c->stored, "radius")[0];
    const double edge = FWR_RADIANS(INSTA360_HALF_FOV);
    const double *k = values_of(c->stored, "polynomial");
    const double *distortion = values_of(c->stored, "distortion");

    if (strcmp(c->stored->model, "circle") == 0) {
        fwr_lens_set_focal(&c->lens, radius / edge);
    } else if (strcmp(c->stored->model, "polynomial") == 0) {
        const double f = radius / (edge * (k[0] + edge * (k[1] + edge * (k[2] + edge * k[3]))));

        fwr_lens_fit_polynomial(&c->lens, (const double[]){f * k[0], f * k[1], f * k[2], f * k[3]},
                                4, edge);
    } else {
        /* Of version 6, only the radial terms are established. */
        set_terms(c, FWR_LENS_UNIFIED,
                  distortion[0] != 0 ? distortion : values_of(c->stored, "radial"), scale);
        memcpy(c->lens.terms.tangential, values_of(c->stored, "tangential"),
               sizeof c->lens.terms.tangential);
    }
}

/* The canvas has both sensors side by side, and the picture is the middle of one. */
static void convert_insta360(conversion *c) {
    const double *size = values_of(c->stored, "size"), *centre = values_of(c->stored, "center");
    const double *angles = values_of(c->stored, "angles"), sensor = size[0] / 2;
    const double *crop = values_of(c->stored, "sensor_crop");
    const double scale = c->side / (crop[0] > 0 ? fmin(crop[0], crop[1]) : fmin(sensor, size[1]));

    set_insta360_curve(c, scale);
    c->lens.shift_x += scale * (fmod(centre[0], sensor) + 0.5 - sensor / 2);
    c->lens.shift_y += scale * (centre[1] + 0.5 - size[1] / 2);

    /* Each lens's angles are in its own frame, and an upright picture has a third one of 90°. */
    const double yaw = c->lens.yaw;
    reset_angles(&c->lens);
    fwr_lens_turn(&c->lens, -angles[1], 0, 0);
    fwr_lens_turn(&c->lens, 0, -angles[0], 0);
    fwr_lens_turn(&c->lens, yaw, 0, angles[2] - 90);
}

/* The camera centres its picture on the lens, which cancels `center_offset`. */
static void convert_fusion(conversion *c, bool swapped) {
    const double *stored = values_of(c->stored, "polynomial");
    const double *angles = values_of(c->stored, "angles");
    double scaled[FWR_RADIAL_TERMS];

    c->half_fov = FWR_RADIANS(FWR_CLAMP(values_of(c->stored, "half_fov")[0], 90, 110));
    for (int i = 0; i < FWR_COUNT(scaled); i++)
        scaled[i] = stored[i] * c->width / values_of(c->stored, "size")[0];
    fwr_lens_fit_polynomial(&c->lens, scaled, FWR_COUNT(scaled), c->half_fov);

    /* Those of the back lens against the front one. */
    if (c->index == 0 || swapped)
        return;
    reset_angles(&c->lens);
    fwr_lens_turn(&c->lens, angles[1], angles[0], 0);
    fwr_lens_turn(&c->lens, 0, 0, angles[2]);
}

/* The quaternion turns the body's axes, which are right, forward and up, into the lens's. */
static void set_dji_angles(const fwr_stored_lens *stored, fwr_lens *lens) {
    const double *q = values_of(stored, "quaternion");
    const double sine = hypot(hypot(q[1], q[2]), q[3]);
    const double scale = -2 * atan2(sine, q[0]) / fmax(sine, 1e-12);

    reset_angles(lens);

    fwr_lens_inverse inverse = fwr_lens_inverse_of(lens);
    fwr_lens_inverse_rotate(&inverse, (const double[]){scale * q[1], scale * q[2], scale * q[3]});
    *lens = inverse.lens;
    fwr_lens_turn(lens, 0, 90, 0);
}

/* The order of the two calibrations is not documented, but each says where it looks. */
static void convert_dji(conversion *c, const fwr_camera_model *model) {
    fwr_lens first = c->lens;

    set_dji_angles(&model->lenses[0], &first);
    c->stored = &model->lenses[fwr_degrees_between(&first, &c->lens) > 90];

    const double *size = values_of(c->stored, "size"), *centre = values_of(c->stored, "center");
    const double scale = c->side / (c->side == DJI_6K_SIDE ? DJI_6K_CROP : fmin(size[0], size[1]));

    set_terms(c, FWR_LENS_KANNALA_BRANDT, values_of(c->stored, "radial"), scale);
    c->lens.shift_x += scale * (centre[0] - size[0] / 2);
    c->lens.shift_y += scale * (centre[1] - size[1] / 2);
    set_dji_angles(c->stored, &c->lens);
}

double fwr_degrees_between(const fwr_lens *a, const fwr_lens *b) {
    const fwr_rotation_double p = fwr_rotation_from_euler(a->yaw, a->pitch, a->roll);
    const fwr_rotation_double q = fwr_rotation_from_euler(b->yaw, b->pitch, b->roll);
    double trace = 0;

    for (int i = 0; i < 9; i++)
        trace += p.row[i / 3][i % 3] * q.row[i / 3][i % 3];
    return acos(fmin(fmax((trace - 1) / 2, -1), 1)) / FWR_RADIANS(1);
}

static bool has_fisheye_curve(const conversion *c) {
    const fwr_lens *lens = &c->lens;
    const double hemisphere = fwr_lens_ideal_radius(lens, FWR_PI / 2);
    bool fits = lens->terms.xi >= 0 && fwr_lens_max_angle(lens) >= c->half_fov &&
                hypot(lens->terms.tangential[0], lens->terms.tangential[1]) < MAX_TANGENTIAL;

    for (int degrees = 10; degrees <= 95; degrees += 5)
        fits &= fabs(90 * fwr_lens_ideal_radius(lens, FWR_RADIANS(degrees)) / hemisphere -
                     degrees) < MAX_BEND;
    return fits;
}

/* What is wrong with it; NULL for nothing. Each test fails for a NaN. */
static const char *find_fault(const conversion *c, const fwr_lens *ideal) {
    const fwr_lens *lens = &c->lens;
    const double hemisphere =
        2 * fwr_lens_focal(lens) * fwr_lens_ideal_radius(lens, FWR_PI / 2) / c->side;

    if (!has_fisheye_curve(c))
        return "distortion is not a fisheye's";
    if (!(hemisphere > MIN_HEMISPHERE && hemisphere < 1 && lens->fov > 0 &&
          (lens->aspect == 0 || fabs(lens->aspect - 1) < MAX_STRETCH)))
        return "focal length does not suit the picture";
    if (!(hypot(lens->shift_x - ideal->shift_x, lens->shift_y - ideal->shift_y) <
          MAX_OFFSET * c->side))
        return "centre is far from the picture's";
    return fwr_degrees_between(lens, ideal) < MAX_TURN ? NULL : "angles are not back to back";
}

/* In a shared picture, the circle must stay out of the other lens's square. */
static void crop_to_field_of_view(conversion *c, const fwr_lens *ideal, bool shared) {
    fwr_lens *lens = &c->lens;
    const double offset =
        fmax(fabs(lens->shift_x - ideal->shift_x), fabs(lens->shift_y - ideal->shift_y));
    const double radius = fwr_lens_focal(lens) * fwr_lens_ideal_radius(lens, c->half_fov);

    fwr_lens_set_circle(lens, (fwr_circle){lens->width / 2.0 + lens->shift_x,
                                           lens->height / 2.0 + lens->shift_y,
                                           shared ? fmin(radius, c->side / 2 - offset) : radius});
}

static const char *convert(const fwr_camera_model *model, const fwr_rig *rig, int index,
                           fwr_lens *lens) {
    const fwr_lens *ideal = &rig->lenses[index];
    const bool shared = ideal->shift_x != 0 || ideal->shift_y != 0;
    const double side = 2 * fwr_lens_circle(ideal).radius;
    conversion c = {.stored = &model->lenses[index != starts_with_second_lens(model)],
                    .index = index,
                    .side = side,
                    .width = shared ? side : ideal->width,
                    .half_fov = FWR_RADIANS(model->fov) / 2,
                    .lens = *ideal};

    if (model->kind == FWR_CAMERA_INSTA360)
        convert_insta360(&c);
    else if (model->kind == FWR_CAMERA_FUSION)
        convert_fusion(&c, model->swapped);
    else
        convert_dji(&c, model);

    const char *fault = find_fault(&c, ideal);
    if (!fault)
        crop_to_field_of_view(&c, ideal, shared);
    *lens = c.lens;
    return fault;
}

void fwr_camera_apply_factory(const fwr_camera *camera, fwr_rig *rig, const fwr_log *log) {
    fwr_lens lenses[2];

    if (!camera->recognized || !camera->model.calibrated)
        return;
    for (int i = 0; i < 2; i++) {
        const char *fault = convert(&camera->model, rig, i, &lenses[i]);

        if (fault) {
            fwr_notice(log, "dropping the factory calibration of %s: lens %d's %s",
                       fwr_camera_lens_name(camera, 0).text, i + 1, fault);
            return;
        }
    }
    memcpy(rig->lenses, lenses, sizeof lenses);
    rig->factory = true;
}

/* No picture shows a roll that both lenses share, so it is taken from stored angles that agree on
 * it, or else from the model: the ONE X, X2, R and RS have their sensors on their side. */
double fwr_nominal_roll(const fwr_camera_model *model) {
    if (model->kind != FWR_CAMERA_INSTA360)
        return 0;

    const double first = values_of(&model->lenses[0], "angles")[2] - 90;
    const double second = values_of(&model->lenses[1], "angles")[2] - 90;
    const double quarter = remainder(90 * round(first / 90), 360);
    const bool agree = model->calibrated && fabs(remainder(first - quarter, 360)) < MAX_TURN &&
                       fabs(remainder(second + quarter, 360)) < MAX_TURN;
    const double roll = agree ? quarter : strcasestr(model->name.text, " one") ? 90 : 0;

    return starts_with_second_lens(model) ? -roll : roll;
}
