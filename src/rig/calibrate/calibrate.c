/* Finds the image circles, then alternates matching and bundle adjustment, coarse to fine: first
 * with a wide search at low resolution, last with a narrow one at the input's resolution. Each pass
 * extracts its patches with the rig that the previous pass fitted. */
#include "rig/calibrate/calibrate.h"

#include "base/error.h"
#include "base/log.h"
#include "rig/calibrate/bundle_adjust.h"
#include "rig/calibrate/connectivity.h"
#include "rig/calibrate/image_circle.h"
#include "rig/calibrate/patch_match.h"
#include "rig/calibrate/rim.h"

#include <stdlib.h>
#include <string.h>

#define COARSEST_STEP FWR_RADIANS(0.5)
#define INLIER_THRESHOLD 2.0 /* the largest error of an inlier, in samples */
#define MIN_IMPROVEMENT 0.1  /* pixels */
#define SUSPECT_TILT FWR_RADIANS(2)

enum {
    FINE_RADIUS = 7,         /* samples */
    COARSE_CANDIDATES = 80,  /* for each lens */
    FINE_CANDIDATES = 250,   /* for each lens */
    MAX_CANDIDATES = 3000,   /* of a pass */
    MIN_INLIER_PERCENT = 35, /* of all matches; chance gives about 7 */
};

typedef struct calibrator {
    fwr_thread_pool *thread_pool;
    const fwr_pyramid_set *images;
    const fwr_log *log;
    fwr_rig *rig;
    double focal; /* pixels per radian, the lowest of any lens */
    bool centre_known[FWR_RIG_MAX_LENSES];
    fwr_bundle_parameters parameters, saved_parameters;
    fwr_matches matches;
    fwr_lens saved_lenses[FWR_RIG_MAX_LENSES]; /* from before a pass that may fail */
} calibrator;

static fwr_status create_model(const fwr_rig *rig, fwr_rig_model *model) {
    return fwr_rig_model_create(rig, &(fwr_sampling){0}, 0, model);
}

static fwr_status find_matches(calibrator *s, double step, int radius, double margin,
                               int candidates) {
    const fwr_match_search search = {step, radius, margin,
                                     FWR_MIN(candidates * s->rig->lens_count, MAX_CANDIDATES)};
    fwr_rig_model model;
    fwr_status status = create_model(s->rig, &model);

    if (status == FWR_OK)
        status = fwr_find_control_points(s->thread_pool, s->images, &model, &search, &s->matches);
    fwr_rig_model_destroy(&model);
    return status;
}

/* Drops the matches whose error exceeds `limit` pixels, or all if too few are inliers. */
static void drop_outliers(calibrator *s, double step, double limit) {
    fwr_matches *m = &s->matches;
    const int found = m->count;

    m->count = 0;
    for (int i = 0; i < found; i++)
        if (m->items[i].error <= limit)
            m->items[m->count++] = m->items[i];
    fwr_debug(s->log, "calibration at %.3f degrees per sample: %d matches, %d inliers",
              step / FWR_RADIANS(1), found, m->count);
    if (m->count * 100 < found * MIN_INLIER_PERCENT)
        m->count = 0;
}

static int find_unconstrained_lens(const calibrator *s) {
    return fwr_find_unconstrained_lens(s->rig, &s->parameters, &s->matches);
}

static fwr_status coarse_pass(calibrator *s, double step) {
    const double sample = step * s->focal;
    const int radius = (int)fmax(FWR_MAX_SEARCH_RADIUS * COARSEST_STEP / step, FINE_RADIUS);

    /* The lenses may overlap where the initial rig has a gap. */
    FWR_TRY(find_matches(s, step, radius, -FWR_RADIANS(2), COARSE_CANDIDATES));
    fwr_bundle_parameters_init(&s->parameters, s->rig, s->centre_known, &s->matches);
    if (!s->parameters.unknown_count)
        return fwr_fail(FWR_ERR_INPUT,
                        "no two lenses of %s overlap, so there is nothing to match; check their "
                        "fields of view",
                        fwr_rig_name(s->rig));

    FWR_TRY(fwr_bundle_adjust(s->thread_pool, &s->parameters, &s->matches, radius * sample, sample,
                              s->rig));
    FWR_TRY(
        fwr_bundle_adjust(s->thread_pool, &s->parameters, &s->matches, 6 * sample, sample, s->rig));
    drop_outliers(s, step, INLIER_THRESHOLD * sample);
    return FWR_OK;
}

static fwr_status fine_pass(calibrator *s, double step, int candidates) {
    const double sample = step * s->focal;

    FWR_TRY(find_matches(s, step, FINE_RADIUS, 0, candidates));
    FWR_TRY(fwr_bundle_adjust(s->thread_pool, &s->parameters, &s->matches, 2 * FINE_RADIUS * sample,
                              sample / 5, s->rig));
    drop_outliers(s, step, INLIER_THRESHOLD * sample);
    return FWR_OK;
}

static fwr_status store_control_points(calibrator *s) {
    fwr_control_point *points = calloc((size_t)s->matches.count + 1, sizeof *points);
    if (!points)
        return fwr_out_of_memory();

    for (int i = 0; i < s->matches.count; i++)
        points[i] = s->matches.items[i].point;
    free(s->rig->points);
    s->rig->points = points;
    s->rig->point_count = s->matches.count;
    return FWR_OK;
}

static fwr_status crop_rims(calibrator *s) {
    fwr_rig_model model;
    const fwr_status status = create_model(s->rig, &model);

    for (int i = 0; status == FWR_OK && i < s->rig->lens_count; i++) {
        const double width = fwr_rim_width(s->thread_pool, s->images, s->rig, &model, i);
        fwr_circle circle = fwr_lens_circle(&s->rig->lenses[i]);

        if (width == 0)
            continue;
        fwr_debug(s->log, "image %d has a rim of %.0f pixels", i + 1, width);
        circle.radius -= width;
        fwr_lens_set_circle(&s->rig->lenses[i], circle);
    }
    fwr_rig_model_destroy(&model);
    return status;
}

/* A blurred input, or a scene that is near all around, has nothing to match at the finest levels.
 * The result of the last successful pass is then kept. */
static fwr_status refine(calibrator *s, double step) {
    const size_t bytes = (size_t)s->rig->lens_count * sizeof *s->saved_lenses;
    const double finest_step = 1 / s->focal;

    do {
        step = step < 3 * finest_step ? finest_step : step / 2;
        memcpy(s->saved_lenses, s->rig->lenses, bytes);
        FWR_TRY(fine_pass(s, step, FINE_CANDIDATES));
        if (find_unconstrained_lens(s) >= 0 || s->matches.count < s->rig->point_count / 3) {
            memcpy(s->rig->lenses, s->saved_lenses, bytes);
            break;
        }
        FWR_TRY(store_control_points(s));
    } while (step > finest_step);
    return FWR_OK;
}

static fwr_status fail_for_texture(const calibrator *s, int lens) {
    if (s->rig->lens_count == 2 || !s->matches.count)
        return fwr_fail(FWR_ERR_INPUT, "there is too little texture that matches where the lenses "
                                       "overlap; film distant detail all around the camera, and "
                                       "check the field of view");
    return fwr_fail(FWR_ERR_INPUT,
                    "there is too little texture that matches where image %d overlaps the others; "
                    "film distant detail all around the camera, and check the order of the lenses",
                    lens + 1);
}

/* FWR_ERR_INPUT if the matches leave a lens unconstrained. */
static fwr_status align_coarsely(calibrator *s, double step) {
    FWR_TRY(coarse_pass(s, fmax(COARSEST_STEP, step)));
    FWR_TRY(fine_pass(s, step, 2 * COARSE_CANDIDATES));

    const int unconstrained = find_unconstrained_lens(s);
    return unconstrained < 0 ? FWR_OK : fail_for_texture(s, unconstrained);
}

/* Where an image circle is much smaller or larger than its crop, the field of view may have been
 * meant for the circle. Resets the lenses to `saved_lenses` on that assumption; false if there is
 * no such circle. */
static bool rescale_lenses(calibrator *s, const fwr_rig *initial) {
    bool rescaled = false;

    for (int i = 0; i < initial->lens_count; i++) {
        fwr_lens *lens = &s->rig->lenses[i];
        const double ratio = fwr_lens_circle(&initial->lenses[i]).radius /
                             fwr_lens_circle(&s->saved_lenses[i]).radius;

        *lens = s->saved_lenses[i];
        if (lens->type == FWR_LENS_CIRCULAR_FISHEYE && fabs(ratio - 1) > 0.03) {
            lens->fov *= ratio;
            rescaled = true;
        }
    }
    return rescaled;
}

/* The angle by which the fit has moved a lens's axis. */
static double tilt_of(const calibrator *s, int lens) {
    const fwr_rotation_double a = fwr_lens_inverse_of(&s->saved_lenses[lens]).to_rig;
    const fwr_rotation_double b = fwr_lens_inverse_of(&s->rig->lenses[lens]).to_rig;
    double cosine = 0;

    for (int i = 0; i < 3; i++)
        cosine += a.row[i][2] * b.row[i][2];
    return acos(fmin(cosine, 1));
}

static fwr_status store_and_measure(calibrator *s, double *error) {
    FWR_TRY(store_control_points(s));
    return fwr_reprojection_error(s->rig, s->rig->points, s->rig->point_count, error);
}

/* The parallax of near ground looks like a narrower lens on one side of the seam. A pair whose
 * initial field of view is too narrow fits that best, and tilts towards it. So a tilted pair is
 * fitted again, from level and wider by the tilt, and the fit with the lower error is kept. */
static fwr_status retry_if_tilted(calibrator *s, double step) {
    const double tilt = tilt_of(s, s->rig->lens_count - 1);
    double tilted, level;

    if (s->rig->lens_count != 2 || tilt < SUSPECT_TILT)
        return FWR_OK;
    FWR_TRY(store_and_measure(s, &tilted));

    const fwr_lens fitted[2] = {s->rig->lenses[0], s->rig->lenses[1]};
    const int found = s->matches.count;
    s->saved_parameters = s->parameters;
    for (int i = 0; i < 2; i++) {
        s->rig->lenses[i] = s->saved_lenses[i];
        s->rig->lenses[i].fov = fitted[i].fov * (1 + tilt / FWR_PI);
    }

    const fwr_status status = align_coarsely(s, step);
    if (status != FWR_ERR_INPUT) {
        FWR_TRY(status);
        FWR_TRY(store_and_measure(s, &level));
        fwr_debug(s->log, "median error: %.2f px for the tilted fit, %.2f px from level", tilted,
                  level);
        if (level < tilted && 3 * s->matches.count > 2 * found)
            return FWR_OK;
    }

    memcpy(s->rig->lenses, fitted, sizeof fitted);
    s->parameters = s->saved_parameters;
    return fine_pass(s, step, 2 * COARSE_CANDIDATES);
}

/* A fit that does not lower the error would only add noise to a rig that is correct. */
static void restore_geometry(fwr_rig *rig, const fwr_rig *initial) {
    for (int i = 0; i < rig->lens_count; i++) {
        fwr_lens lens = initial->lenses[i];

        lens.crop = rig->lenses[i].crop;
        lens.file = rig->lenses[i].file;
        lens.path = rig->lenses[i].path;
        rig->lenses[i] = lens;
    }
}

static fwr_status report_result(fwr_rig *rig, const fwr_rig *initial, fwr_calibration *result) {
    result->points = rig->point_count;
    FWR_TRY(fwr_reprojection_error(initial, rig->points, rig->point_count, &result->error_before));
    FWR_TRY(fwr_reprojection_error(rig, rig->points, rig->point_count, &result->error_after));

    if (result->error_before < result->error_after + MIN_IMPROVEMENT) {
        restore_geometry(rig, initial);
        result->error_after = result->error_before;
    }
    return FWR_OK;
}

static fwr_status run(calibrator *s, const fwr_rig *initial, fwr_calibration *result) {
    fwr_rig *rig = s->rig;

    for (int i = 0; i < rig->lens_count; i++) {
        s->centre_known[i] = fwr_find_image_circle(s->thread_pool, s->images, rig, i);
        s->focal = fmin(s->focal, fwr_lens_focal(&rig->lenses[i]));
        s->saved_lenses[i] = rig->lenses[i];
        result->circles += s->centre_known[i];
    }
    if (FWR_RADIANS(s->focal) < 1)
        return fwr_fail(FWR_ERR_INPUT, "there is too little texture in pictures of less than a "
                                       "pixel for each degree; use larger ones");

    const double step = fmax(COARSEST_STEP / 2, 1 / s->focal);
    fwr_status status = align_coarsely(s, step);
    if (status == FWR_ERR_INPUT && rescale_lenses(s, initial))
        status = align_coarsely(s, step);
    FWR_TRY(status);
    FWR_TRY(retry_if_tilted(s, step));

    FWR_TRY(store_control_points(s));
    FWR_TRY(crop_rims(s));
    FWR_TRY(refine(s, step));
    return report_result(rig, initial, result);
}

fwr_status fwr_calibrate(fwr_thread_pool *thread_pool, const fwr_pyramid_set *images,
                         const fwr_rig *initial, const fwr_log *log, fwr_rig *rig,
                         fwr_calibration *result) {
    calibrator *s = calloc(1, sizeof *s);
    if (!s)
        return fwr_out_of_memory();

    s->thread_pool = thread_pool;
    s->images = images;
    s->log = log;
    s->rig = rig;
    s->focal = FWR_FAR;

    const fwr_status status = run(s, initial, result);
    free(s->matches.items);
    free(s);
    return status;
}
