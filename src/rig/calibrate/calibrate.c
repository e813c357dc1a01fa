/* Finds the circles, then matches and fits in passes: first far and coarsely, at last near and at
 * the footage's own resolution. Each pass cuts its patches with the rig of the one before. */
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
#define AGREEMENT 2.0  /* samples within which a match agrees with the rig */
#define LEAST_GAIN 0.1 /* pixels */
#define DOUBTFUL_TILT FWR_RADIANS(2)

enum {
    NEAR_REACH = 7,      /* samples */
    COARSE_SITES = 80,   /* for each lens */
    FINE_SITES = 250,    /* likewise */
    MOST_SITES = 3000,   /* of a pass */
    LEAST_AGREEING = 35, /* percent of all matches; chance gives about 7 */
};

typedef struct session {
    const fwr_pyramid_set *album;
    const fwr_log *log;
    fwr_rig *rig;
    double focal; /* pixels per radian, of the lens with the fewest */
    bool centred[FWR_RIG_MAX_LENSES];
    fwr_bundle_parameters adjuster, shelved;
    fwr_matches matches;
    fwr_lens kept[FWR_RIG_MAX_LENSES]; /* from before a pass that may fail */
} session;

static fwr_status make_scene(const fwr_rig *rig, fwr_geometry *scene) {
    return fwr_geometry_create(&(fwr_geometry_params){.rig = rig}, scene);
}

static fwr_status match(session *s, double step, int reach, double margin, int sites) {
    const fwr_match_search search = {step, reach, margin,
                                     FWR_MIN(sites * s->rig->lens_count, MOST_SITES)};
    fwr_geometry scene;
    fwr_status status = make_scene(s->rig, &scene);

    if (status == FWR_OK)
        status = fwr_find_control_points(s->album, &scene, &search, &s->matches);
    fwr_geometry_destroy(&scene);
    return status;
}

/* Drops the matches that are more than `limit` pixels off. */
static void keep_agreeing(session *s, double step, double limit) {
    fwr_matches *m = &s->matches;
    const int found = m->count;

    m->count = 0;
    for (int i = 0; i < found; i++)
        if (m->items[i].error <= limit)
            m->items[m->count++] = m->items[i];
    fwr_debug(s->log, "calibration at %.3f degrees a sample: %d matches, of which %d agree",
              step / FWR_RADIANS(1), found, m->count);
    if (m->count * 100 < found * LEAST_AGREEING)
        m->count = 0;
}

static int find_loose_lens(const session *s) {
    return fwr_find_unconstrained_lens(s->rig, &s->adjuster, &s->matches);
}

static fwr_status far_pass(session *s, double step) {
    const double sample = step * s->focal;
    const int reach = (int)fmax(FWR_MAX_SEARCH_RADIUS * COARSEST_STEP / step, NEAR_REACH);

    /* The lenses may overlap where the rough rig has a gap. */
    FWR_TRY(match(s, step, reach, -FWR_RADIANS(2), COARSE_SITES));
    fwr_bundle_parameters_init(&s->adjuster, s->rig, s->centred, &s->matches);
    if (!s->adjuster.unknown_count)
        return fwr_fail(FWR_ERR_INPUT,
                        "no two lenses of %s overlap, so there is nothing to match; check their "
                        "fields of view",
                        fwr_rig_name(s->rig));

    FWR_TRY(fwr_bundle_adjust(&s->adjuster, &s->matches, reach * sample, sample, s->rig));
    FWR_TRY(fwr_bundle_adjust(&s->adjuster, &s->matches, 6 * sample, sample, s->rig));
    keep_agreeing(s, step, AGREEMENT * sample);
    return FWR_OK;
}

static fwr_status near_pass(session *s, double step, int sites) {
    const double sample = step * s->focal;

    FWR_TRY(match(s, step, NEAR_REACH, 0, sites));
    FWR_TRY(
        fwr_bundle_adjust(&s->adjuster, &s->matches, 2 * NEAR_REACH * sample, sample / 5, s->rig));
    keep_agreeing(s, step, AGREEMENT * sample);
    return FWR_OK;
}

static fwr_status keep_points(session *s) {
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

static fwr_status cut_rims(session *s) {
    fwr_geometry scene;
    const fwr_status status = make_scene(s->rig, &scene);

    for (int i = 0; status == FWR_OK && i < s->rig->lens_count; i++) {
        const double width = fwr_rim_width(s->album, s->rig, &scene, i);
        fwr_circle circle = fwr_lens_circle(&s->rig->lenses[i]);

        if (width == 0)
            continue;
        fwr_debug(s->log, "image %d has a rim of %.0f pixels", i + 1, width);
        circle.radius -= width;
        fwr_lens_set_circle(&s->rig->lenses[i], circle);
    }
    fwr_geometry_destroy(&scene);
    return status;
}

/* Soft footage, or a scene that is near all around, has nothing to match at the finest steps. The
 * last pass that held then stands. */
static fwr_status refine(session *s, double step) {
    const size_t bytes = (size_t)s->rig->lens_count * sizeof *s->kept;
    const double finest = 1 / s->focal;

    do {
        step = step < 3 * finest ? finest : step / 2;
        memcpy(s->kept, s->rig->lenses, bytes);
        FWR_TRY(near_pass(s, step, FINE_SITES));
        if (find_loose_lens(s) >= 0 || s->matches.count < s->rig->point_count / 3) {
            memcpy(s->rig->lenses, s->kept, bytes);
            break;
        }
        FWR_TRY(keep_points(s));
    } while (step > finest);
    return FWR_OK;
}

static fwr_status refuse_texture(const session *s, int lens) {
    if (s->rig->lens_count == 2 || !s->matches.count)
        return fwr_fail(FWR_ERR_INPUT, "there is too little texture that matches where the lenses "
                                       "overlap; film distant detail all around the camera, and "
                                       "check the field of view");
    return fwr_fail(FWR_ERR_INPUT,
                    "there is too little texture that matches where image %d overlaps the others; "
                    "film distant detail all around the camera, and check the order of the lenses",
                    lens + 1);
}

/* FWR_ERR_INPUT if the lenses do not come to meet. */
static fwr_status make_meet(session *s, double step) {
    FWR_TRY(far_pass(s, fmax(COARSEST_STEP, step)));
    FWR_TRY(near_pass(s, step, 2 * COARSE_SITES));

    const int loose = find_loose_lens(s);
    return loose < 0 ? FWR_OK : refuse_texture(s, loose);
}

/* Where a circle is much smaller than its crop, the field of view may have been meant for the
 * circle. Starts again that way, from the `kept` lenses; false if there is no such circle. */
static bool widen_lenses(session *s, const fwr_rig *rough) {
    bool widened = false;

    for (int i = 0; i < rough->lens_count; i++) {
        fwr_lens *lens = &s->rig->lenses[i];
        const double ratio =
            fwr_lens_circle(&rough->lenses[i]).radius / fwr_lens_circle(&s->kept[i]).radius;

        *lens = s->kept[i];
        if (lens->type == FWR_LENS_CIRCULAR_FISHEYE && ratio > 1.03) {
            lens->fov *= ratio;
            widened = true;
        }
    }
    return widened;
}

/* The angle by which the fit has moved a lens's axis. */
static double tilt_of(const session *s, int lens) {
    const fwr_rotation_double a = fwr_lens_inverse_of(&s->kept[lens]).to_rig;
    const fwr_rotation_double b = fwr_lens_inverse_of(&s->rig->lenses[lens]).to_rig;
    double cosine = 0;

    for (int i = 0; i < 3; i++)
        cosine += a.row[i][2] * b.row[i][2];
    return acos(fmin(cosine, 1));
}

static fwr_status keep_and_measure(session *s, double *error) {
    FWR_TRY(keep_points(s));
    return fwr_reprojection_error(s->rig, s->rig->points, s->rig->point_count, error);
}

/* Near ground looks like a narrower lens on one side of the seam. A pair that starts too narrow
 * matches it best, and tilts towards it. So a pair that has tilted starts again, level and wider
 * by that angle, and the closer fit stands. */
static fwr_status doubt_tilt(session *s, double step) {
    const double tilt = tilt_of(s, s->rig->lens_count - 1);
    double tilted, level;

    if (s->rig->lens_count != 2 || tilt < DOUBTFUL_TILT)
        return FWR_OK;
    FWR_TRY(keep_and_measure(s, &tilted));

    const fwr_lens fitted[2] = {s->rig->lenses[0], s->rig->lenses[1]};
    const int found = s->matches.count;
    s->shelved = s->adjuster;
    for (int i = 0; i < 2; i++) {
        s->rig->lenses[i] = s->kept[i];
        s->rig->lenses[i].fov = fitted[i].fov * (1 + tilt / FWR_PI);
    }

    const fwr_status status = make_meet(s, step);
    if (status != FWR_ERR_INPUT) {
        FWR_TRY(status);
        FWR_TRY(keep_and_measure(s, &level));
        fwr_debug(s->log, "a tilted fit is %.2f px off, and one from level %.2f", tilted, level);
        if (level < tilted && 3 * s->matches.count > 2 * found)
            return FWR_OK;
    }

    memcpy(s->rig->lenses, fitted, sizeof fitted);
    s->adjuster = s->shelved;
    return near_pass(s, step, 2 * COARSE_SITES);
}

/* A fit that gains nothing would only add its own noise to a rig that is right. */
static void restore_geometry(fwr_rig *rig, const fwr_rig *rough) {
    for (int i = 0; i < rig->lens_count; i++) {
        fwr_lens lens = rough->lenses[i];

        lens.crop = rig->lenses[i].crop;
        lens.file = rig->lenses[i].file;
        lens.path = rig->lenses[i].path;
        rig->lenses[i] = lens;
    }
}

static fwr_status judge(fwr_rig *rig, const fwr_rig *rough, fwr_calibration *result) {
    result->points = rig->point_count;
    FWR_TRY(fwr_reprojection_error(rough, rig->points, rig->point_count, &result->error_before));
    FWR_TRY(fwr_reprojection_error(rig, rig->points, rig->point_count, &result->error_after));

    if (result->error_before < result->error_after + LEAST_GAIN) {
        restore_geometry(rig, rough);
        result->error_after = result->error_before;
    }
    return FWR_OK;
}

static fwr_status run(session *s, const fwr_rig *rough, fwr_calibration *result) {
    fwr_rig *rig = s->rig;

    for (int i = 0; i < rig->lens_count; i++) {
        s->centred[i] = fwr_find_image_circle(s->album, rig, i);
        s->focal = fmin(s->focal, fwr_lens_focal(&rig->lenses[i]));
        s->kept[i] = rig->lenses[i];
        result->circles += s->centred[i];
    }
    if (FWR_RADIANS(s->focal) < 1)
        return fwr_fail(FWR_ERR_INPUT, "there is too little texture in pictures of less than a "
                                       "pixel for each degree; use larger ones");

    const double step = fmax(COARSEST_STEP / 2, 1 / s->focal);
    fwr_status status = make_meet(s, step);
    if (status == FWR_ERR_INPUT && widen_lenses(s, rough))
        status = make_meet(s, step);
    FWR_TRY(status);
    FWR_TRY(doubt_tilt(s, step));

    FWR_TRY(keep_points(s));
    FWR_TRY(cut_rims(s));
    FWR_TRY(refine(s, step));
    return judge(rig, rough, result);
}

fwr_status fwr_calibrate(const fwr_pyramid_set *album, const fwr_rig *rough, const fwr_log *log,
                         fwr_rig *rig, fwr_calibration *result) {
    session *s = calloc(1, sizeof *s);
    if (!s)
        return fwr_out_of_memory();

    s->album = album;
    s->log = log;
    s->rig = rig;
    s->focal = FWR_FAR;

    const fwr_status status = run(s, rough, result);
    free(s->matches.items);
    free(s);
    return status;
}
