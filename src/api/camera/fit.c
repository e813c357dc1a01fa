/* Calibrates from one start after another, the likeliest first. */
#include "api/camera/fit.h"

#include "api/camera/dual_fisheye.h"
#include "api/camera/factory.h"
#include "api/camera/inputs.h"
#include "api/camera/stitched.h"
#include "api/rig.h"
#include "base/log.h"
#include "rig/calibrate/image_circle.h"
#include "rig/detect/sphere.h"
#include "rig/lens_fit.h"
#include "rig/lens_inverse.h"

#include <stdlib.h>

/* Degrees by which a factory calibration may miss at the seam. Lens guards cause 4. Past the first,
 * an ideal lens is likely to be nearer the truth away from the seam. Within the second, even a few
 * points confirm it. */
#define MAX_FACTORY_MISS 5.0
#define CONFIRMED_MISS 1.0

/* Degrees that its angles may be off between the lenses, and still say how those sit in the body.
 */
#define MAX_FACTORY_TURN 1.5

/* Degrees by which a rig may miss on another recording of its camera, whose parallax differs. */
#define MAX_SHARED_MISS 0.5

#define SAME_FEATURE 5.0 /* pixels between two control points */

enum {
    /* Control points of a fit that is evidence for its start. In texture that is alike everywhere,
     * chance gives a wrong one the dozen that calibration asks for. */
    CONVINCING = 25,
    /* The same where no circle is seen. A symmetrical flat picture gets 40. */
    CONVINCING_ALONE = 100,
    /* Luma: of a picture's border, and of that of two fisheyes with stray light around them. */
    BLACK = 24,
    STRAY_LIGHT = 48,
};

/* The other starts, in degrees: the field of view, and the roll of the second lens. Calibration
 * reaches about 12 to either side. Not every pairing is tried, since each costs time on
 * pictures that fit none. */
static const struct {
    double fov, roll;
} other_starts[] = {{FWR_USUAL_FISHEYE_FOV, 180},
                    {213, 0},
                    {231, 0},
                    {249, 0},
                    {213, 180},
                    {FWR_USUAL_FISHEYE_FOV, 90},
                    {FWR_USUAL_FISHEYE_FOV, -90}};

typedef struct fitter {
    const fwr_camera *camera;
    const fwr_samples *samples;
    const fwr_fit_request *request;
    fwr_fit *fit;
    fwr_rig *ideal;
    fwr_raster luma[2]; /* of the last frame */
} fitter;

static bool is_one_picture(const fitter *f) {
    return f->luma[0].data == f->luma[1].data;
}

/* Whether each lens has a square, and so its circle is known without being seen. */
static bool has_squares(const fitter *f) {
    return is_one_picture(f) ? fwr_is_two_squares(f->luma->width, f->luma->height)
                             : f->luma->width == f->luma->height;
}

static fwr_status reject(const fitter *f) {
    fwr_rig_destroy(f->fit->rig);
    f->fit->rig = NULL;
    return fwr_fail(FWR_ERR_INPUT, "too few points match where the lenses overlap");
}

/* A camera at rest shows a feature in each frame, which is no more evidence than in one. */
static int count_features(const fwr_rig *rig) {
    int count = 0;

    for (const fwr_control_point *p = rig->points; p < rig->points + rig->point_count; p++) {
        const fwr_control_point *earlier = rig->points;

        while (earlier < p &&
               hypot(earlier->x[0] - p->x[0], earlier->y[0] - p->y[0]) > SAME_FEATURE)
            earlier++;
        count += earlier == p;
    }
    return count;
}

static fwr_status calibrate(const fitter *f, const fwr_rig *start, int least_points) {
    if (fwr_is_interrupted(&f->request->interrupt_cb))
        return fwr_fail(FWR_CANCELLED, "aligning the lenses was interrupted");

    f->fit->result = *fwr_calibration(.points = 0);
    FWR_TRY(fwr_rig_calibrate(fwr_calibrate_params(.rig = start, .images = f->samples->images,
                                                   .frames = f->samples->frames,
                                                   .log = f->request->log),
                              &f->fit->rig, &f->fit->result));
    return count_features(f->fit->rig) >= least_points ? FWR_OK : reject(f);
}

static int convincing_points(const fitter *f) {
    return f->camera->unknown && f->fit->content != FWR_CONTENT_CIRCLE ? CONVINCING_ALONE
                                                                       : CONVINCING;
}

static fwr_status try_other_starts(const fitter *f) {
    fwr_lens lenses[2];
    fwr_rig start = *f->ideal;
    fwr_status status = FWR_ERR_INPUT;

    start.lenses = lenses;
    for (int s = 0; status == FWR_ERR_INPUT && s < FWR_COUNT(other_starts); s++) {
        for (int i = 0; i < 2; i++) {
            lenses[i] = f->ideal->lenses[i];
            lenses[i].fov *= other_starts[s].fov / f->camera->fov;
        }
        lenses[lenses[0].yaw == 0].roll += other_starts[s].roll;
        status = calibrate(f, &start, convincing_points(f));
    }
    return status;
}

/* Turns the whole rig, so that its first lens is oriented as `nominal` is. */
static void anchor(fwr_rig *rig, const fwr_lens *nominal) {
    const fwr_lens first = rig->lenses[0];

    for (fwr_lens *lens = rig->lenses; lens < rig->lenses + 2; lens++) {
        fwr_lens_turn(lens, -first.yaw, 0, 0);
        fwr_lens_turn(lens, 0, -first.pitch, 0);
        fwr_lens_turn(lens, nominal->yaw, nominal->pitch, nominal->roll - first.roll);
    }
}

/* Degrees by which the start of a calibration missed at the seam. */
static double miss_of(const fwr_calibration *result, const fwr_rig *start) {
    return result->error_before / FWR_RADIANS(fwr_lens_focal(&start->lenses[0]));
}

/* Leaves `miss` as it is if no points match. */
static fwr_status refine_factory(const fitter *f, fwr_rig *factory, double *miss) {
    for (int i = 0; f->request->for_hugin && i < 2; i++)
        fwr_lens_fit_hugin(&factory->lenses[i]);
    FWR_TRY(calibrate(f, factory, 0));

    const double degrees = miss_of(&f->fit->result, factory);
    if (degrees > CONFIRMED_MISS && count_features(f->fit->rig) < CONVINCING)
        return reject(f);
    *miss = degrees;
    if (degrees > MAX_FACTORY_MISS)
        return reject(f);

    const double turn = fwr_degrees_between(&factory->lenses[1], &f->fit->rig->lenses[1]);
    if (turn > MAX_FACTORY_TURN) {
        anchor(f->fit->rig, &f->ideal->lenses[0]);
        fwr_notice(&f->request->log,
                   "dropping the factory angles of %s: they are %.1f degrees from the pictures'",
                   fwr_camera_lens_name(f->camera, 0).text, turn);
    }
    return FWR_OK;
}

static void report_dropped(const fitter *f, double miss) {
    const fwr_lens_name name = fwr_camera_lens_name(f->camera, 0);

    if (miss > 0)
        fwr_notice(&f->request->log,
                   "dropping the factory calibration of %s: it misses the pictures by %.1f degrees",
                   name.text, miss);
    else
        fwr_notice(&f->request->log,
                   "dropping the factory calibration of %s: it does not fit the pictures",
                   name.text);
}

/* `doubtful`: not even the ideal geometry is to be believed without evidence. */
static fwr_status try_starts(const fitter *f, bool doubtful, bool others) {
    fwr_lens lenses[2] = {f->ideal->lenses[0], f->ideal->lenses[1]};
    fwr_rig factory = *f->ideal;
    double miss = 0;

    factory.lenses = lenses;
    fwr_camera_apply_factory(f->camera, &factory, NULL);

    fwr_status status = factory.factory ? refine_factory(f, &factory, &miss) : FWR_ERR_INPUT;
    if (status != FWR_ERR_INPUT)
        return status;

    status = calibrate(f, f->ideal, doubtful || factory.factory ? convincing_points(f) : 0);
    if (status == FWR_ERR_INPUT && others)
        status = try_other_starts(f);
    if (status == FWR_OK && factory.factory)
        report_dropped(f, miss);
    return status;
}

static fwr_status try_layout(const fitter *f, fwr_stitched_layout layout, int black) {
    const fwr_video video = {.format = {.width = f->luma->width, .height = f->luma->height}};
    fwr_rig *rig;
    bool meet;

    FWR_TRY(fwr_rig_of_sphere(layout, &video, &rig));

    const fwr_status status = fwr_edges_meet(f->luma, rig, black, &meet);
    if (meet)
        f->fit->stitched = layout;
    fwr_rig_destroy(rig);
    return status;
}

/* Only pictures with square pixels are taken for one. */
static fwr_status detect_sphere(const fitter *f, int black) {
    const int width = f->luma->width, height = f->luma->height;

    if (!is_one_picture(f) || height < 16)
        return FWR_OK;
    if (abs(width - 2 * height) <= 2)
        return try_layout(f, FWR_STITCHED_EQUIRECT, black);
    if (2 * width != 3 * height)
        return FWR_OK;
    FWR_TRY(try_layout(f, FWR_STITCHED_CUBEMAP, black));
    return f->fit->stitched ? FWR_OK : try_layout(f, FWR_STITCHED_V360_CUBEMAP, black);
}

static bool shows_one_circle(const fitter *f) {
    const fwr_lens whole = {.width = f->luma->width, .height = f->luma->height};

    return is_one_picture(f) && 2 * whole.width <= 3 * whole.height &&
           fwr_circle_content(f->luma, fwr_lens_circle(&whole)) == FWR_CONTENT_CIRCLE;
}

static fwr_status refuse(const fitter *f) {
    if (shows_one_circle(f) && f->fit->content != FWR_CONTENT_CIRCLE)
        return fwr_fail(
            FWR_ERR_INPUT,
            "the picture has one fisheye circle; give the other lens's file too, or a rig");
    if (f->fit->content == FWR_CONTENT_BLANK)
        return fwr_fail(FWR_ERR_INPUT, "the pictures are too dark or blank to show what they are");
    if (f->fit->content == FWR_CONTENT_FLAT)
        return fwr_fail(FWR_ERR_INPUT,
                        is_one_picture(f)
                            ? "the picture is flat, with neither two fisheye circles nor the "
                              "edges of a finished sphere"
                            : "the pictures are flat, without a fisheye circle in each");
    if (f->fit->stereo)
        return fwr_fail(FWR_ERR_INPUT,
                        "both lenses look the same way, as those of a stereo pair do");
    return fwr_fail(FWR_ERR_INPUT,
                    "the rims of the two pictures match at no field of view, so they are unrelated "
                    "or no fisheyes, or overlap too little, or have too little texture there");
}

/* Degrees across the circle that a lens is cropped to. */
static double measure_fov(const fwr_lens *lens) {
    const fwr_lens_inverse inverse = fwr_lens_inverse_of(lens);
    const fwr_xy edge = {lens->width / 2.0 + lens->shift_x + fwr_lens_circle(lens).radius,
                         lens->height / 2.0 + lens->shift_y};
    double ray[3];

    return 2 * fwr_lens_unproject(&inverse, edge, ray) / inverse.focal / FWR_RADIANS(1);
}

static void announce(const fitter *f) {
    const fwr_lens *lenses = f->fit->rig->lenses;

    fwr_notice(&f->request->log, "%s: two fisheyes of about %.0f degrees%s",
               fwr_camera_lens_name(f->camera, 0).text,
               (measure_fov(&lenses[0]) + measure_fov(&lenses[1])) / 2,
               f->ideal->lenses[0].roll != 0 ? ", on their side as a Ricoh Theta's are" : "");
}

static void inspect(fitter *f) {
    fwr_fit *fit = f->fit;

    fit->content = FWR_CONTENT_CIRCLE;
    fit->detailed = true;
    for (int i = 0; i < 2; i++) {
        const fwr_circle circle = fwr_lens_circle(&f->ideal->lenses[i]);

        f->luma[i] = fwr_sample_luma(&f->samples->images[2 * (f->samples->frames - 1) + i]);

        const fwr_lens_content content = fwr_circle_content(&f->luma[i], circle);
        fit->content = FWR_MIN(fit->content, content);
        fit->detailed &= fwr_rim_has_detail(&f->luma[i], circle);
    }
}

static fwr_status search(const fitter *f) {
    const fwr_camera *camera = f->camera;
    fwr_fit *fit = f->fit;
    const bool circles = fit->content == FWR_CONTENT_CIRCLE;
    if (!camera->named && !circles)
        FWR_TRY(detect_sphere(f, BLACK));
    if (fit->stitched)
        return FWR_OK;

    /* Stretched circles would still match along a part of their rims. */
    if (camera->unknown && circles && is_one_picture(f) && !has_squares(f) &&
        fwr_circles_are_stretched(f->luma, f->ideal->lenses))
        return fwr_fail(FWR_ERR_INPUT, "the picture has dark corners, but no two round fisheyes; "
                                       "if it is stretched, scale it back to 2:1");

    /* A renderer's fisheyes, and those of FFmpeg's v360, go on into the corners. */
    const bool filled = camera->unknown && fit->content == FWR_CONTENT_FLAT && has_squares(f) &&
                        f->request->filled_too;
    const bool fisheyes = circles || filled;
    const bool alike =
        fisheyes && !camera->named && fwr_lenses_look_alike(f->luma, f->ideal->lenses);

    const bool guessed = camera->unknown || camera->named == FWR_CAMERA_DUAL_FISHEYE;
    const bool others = (fit->detailed ? f->request->thorough : f->request->thorough_if_plain) &&
                        !alike && (fisheyes || camera->named);
    const fwr_status status =
        camera->unknown && !fisheyes ? FWR_ERR_INPUT : try_starts(f, guessed || alike, others);

    if (fit->rig && guessed)
        announce(f);
    if (status != FWR_ERR_INPUT)
        return status;

    /* A sphere that is dark above and below passes for two circles at first. */
    if (camera->unknown && circles)
        FWR_TRY(detect_sphere(f, STRAY_LIGHT));
    if (fit->stitched)
        return FWR_OK;
    fit->stereo = alike && circles;
    return camera->unknown || fit->stereo ? refuse(f) : status;
}

fwr_status fwr_camera_fit(const fwr_camera *camera, const fwr_samples *samples,
                          const fwr_fit_request *request, fwr_fit *fit) {
    fitter f = {.camera = camera, .samples = samples, .request = request, .fit = fit};

    *fit = (fwr_fit){0};
    FWR_TRY(fwr_camera_dual_fisheye_of_images(camera, &samples->images[2 * (samples->frames - 1)],
                                              NULL, &f.ideal));

    inspect(&f);

    const fwr_status status =
        camera->recognized || camera->unknown ? search(&f) : calibrate(&f, f.ideal, 0);
    fwr_rig_destroy(f.ideal);
    return status;
}

bool fwr_rig_suits(const fwr_camera *camera, const fwr_samples *samples, const fwr_rig *rig) {
    fwr_fit fit = {0};
    const fitter f = {
        .camera = camera, .samples = samples, .request = &(fwr_fit_request){0}, .fit = &fit};
    bool suits = true;

    if (camera->unknown) {
        suits = calibrate(&f, rig, CONVINCING) == FWR_OK &&
                miss_of(&fit.result, rig) <= MAX_SHARED_MISS;
        fwr_rig_destroy(fit.rig);
        return suits;
    }
    for (int i = 0; i < 2; i++) {
        const fwr_raster luma = fwr_sample_luma(&samples->images[i]);

        suits &=
            fwr_circle_content(&luma, fwr_lens_circle(&camera->rig->lenses[i])) != FWR_CONTENT_FLAT;
    }
    return suits;
}
