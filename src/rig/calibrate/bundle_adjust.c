/* Levenberg-Marquardt on the gaps between matched rays. Between rounds the matches are weighted
 * anew (Geman-McClure), so that false ones and near objects lose their say. */
#include "rig/calibrate/bundle_adjust.h"

#include "base/error.h"
#include "rig/calibrate/quantile.h"

#include <cminpack.h>
#include <stdlib.h>
#include <string.h>

enum {
    FEW_LENSES = 8,
    STEPS_PER_ROUND = 3,
    /* Neighbouring matches share their parallax, so more than these add no certainty. */
    INDEPENDENT_PER_LENS = 50,
};

#define SHUNNED_COSINE 0.45F
#define CLEARLY_LESS 0.8

typedef struct problem {
    fwr_bundle_parameters *adjuster;
    fwr_matches *matches;
    fwr_lens_inverse *optics; /* of each lens */
    double *weights;          /* of each match */
    double (*rays)[2][3];     /* likewise, as last measured */
    double *work;             /* for cminpack */
    int *pivots;
} problem;

static void ray_of(const fwr_lens_inverse *optics, const fwr_control_point *point, int side,
                   double ray[3]) {
    fwr_lens_unproject(optics, (fwr_xy){point->x[side], point->y[side]}, ray);
}

/* In pixels rather than radians, or else shrinking every lens would count as a better fit. */
static void gap_between(const fwr_match *match, double rays[2][3], double focal, double gap[2]) {
    const double x = rays[0][0] - rays[1][0], y = rays[0][1] - rays[1][1];
    const double z = rays[0][2] - rays[1][2];

    gap[0] = focal * (x * match->sure.x + y * match->sure.y + z * match->sure.z);
    gap[1] = focal * (x * match->across.x + y * match->across.y + z * match->across.z) *
             match->roundness;
}

static void measure(const problem *p, ptrdiff_t index, double gap[2]) {
    const fwr_match *match = &p->matches->items[index];
    double(*rays)[3] = p->rays[index];
    const fwr_lens_inverse *a = &p->optics[match->point.lens[0]],
                           *b = &p->optics[match->point.lens[1]];

    ray_of(a, &match->point, 0, rays[0]);
    ray_of(b, &match->point, 1, rays[1]);
    gap_between(match, rays, (a->focal + b->focal) / 2, gap);
}

/* Adds what one term of one lens does to the gaps of that lens's matches. */
static void differentiate(const problem *p, const double *values, int lens, int term,
                          const double *residuals, double *column) {
    const fwr_lens_inverse nudged = fwr_bundle_lens_at(p->adjuster, values, lens, term);

    for (ptrdiff_t i = 0; i < p->matches->count; i++) {
        const fwr_match *match = &p->matches->items[i];
        const int side = match->point.lens[1] == lens;
        const fwr_lens_inverse *other = &p->optics[match->point.lens[!side]];
        double rays[2][3], gap[2];

        if (match->point.lens[side] != lens)
            continue;
        ray_of(&nudged, &match->point, side, rays[side]);
        memcpy(rays[!side], p->rays[i][!side], sizeof rays[0]);
        gap_between(match, rays, (nudged.focal + other->focal) / 2, gap);
        for (int k = 0; k < 2; k++)
            column[2 * i + k] +=
                (gap[k] * p->weights[i] - residuals[2 * i + k]) / FWR_DIFFERENCE_STEP;
    }
}

static void place_lenses(const problem *p, const double *values) {
    for (int i = 0; i < p->adjuster->lens_count; i++)
        p->optics[i] = fwr_bundle_lens_at(p->adjuster, values, i, -1);
}

/* For lmder(). The rows are two for each match, then one that holds each unknown. It asks for
 * the Jacobian only at the values whose residuals it asked for last. */
static int evaluate(void *context, int rows, int count, const double *values, double *residuals,
                    double *jacobian, int stride, int request) {
    const problem *p = context;

    if (request != 2) {
        place_lenses(p, values);
        for (ptrdiff_t i = 0; i < p->matches->count; i++) {
            double gap[2];

            measure(p, i, gap);
            residuals[2 * i] = gap[0] * p->weights[i];
            residuals[2 * i + 1] = gap[1] * p->weights[i];
        }
        memcpy(residuals + rows - count, values, (size_t)count * sizeof *values);
        return 0;
    }

    memset(jacobian, 0, (size_t)stride * (size_t)count * sizeof *jacobian);
    for (ptrdiff_t i = 0; i < count; i++)
        jacobian[i * stride + rows - count + i] = 1;
    for (int lens = 0; lens < p->adjuster->lens_count; lens++) {
        for (int term = 0; term < FWR_LENS_PARAMETERS; term++) {
            const ptrdiff_t unknown = p->adjuster->unknown[lens][term];

            if (unknown >= 0)
                differentiate(p, values, lens, term, residuals, jacobian + unknown * stride);
        }
    }
    return 0;
}

/* A round ends after a few steps, whether or not it has converged, and never ends worse. */
static void descend(problem *p) {
    const int n = p->adjuster->unknown_count, m = 2 * p->matches->count + n;
    double *residuals = p->work, *spare = residuals + m, *scales = spare + m, *qtf = scales + n;
    double *a = qtf + n, *b = a + n, *c = b + n, *jacobian = c + n;
    int evaluations, jacobians;

    for (int i = 0; i < n; i++)
        scales[i] = 1;
    lmder(evaluate, p, m, n, p->adjuster->values, residuals, jacobian, m, 1e-3, 1e-6, 0,
          STEPS_PER_ROUND, scales, 2, 100, 0, &evaluations, &jacobians, p->pivots, qtf, a, b, c,
          spare);
}

/* Sets each match's error, and returns the median. */
static double measure_all(const problem *p) {
    place_lenses(p, p->adjuster->values);
    for (int i = 0; i < p->matches->count; i++) {
        double gap[2];

        measure(p, i, gap);
        p->work[i] = hypot(gap[0], gap[1]);
        p->matches->items[i].error = p->work[i];
    }
    return fwr_quantile(p->work, p->matches->count, 0.5);
}

/* Fits for some rounds, without the matches around `shunned` unless that is zero. The patience
 * falls from `widest` to about the median error, which is returned. */
static double anneal(problem *p, int rounds, double widest, double finest, fwr_ray shunned) {
    const int count = p->matches->count;
    const double trust =
        sqrt(fmin(1, (double)INDEPENDENT_PER_LENS * p->adjuster->lens_count / count));

    for (int round = 0; round < rounds; round++) {
        const double last = fmax(fmin(1.5 * measure_all(p), widest / 3), finest);
        const double timeout = widest * pow(last / widest, fmin(1.5 * round / rounds, 1));

        for (int i = 0; i < count; i++) {
            const fwr_match *match = &p->matches->items[i];
            const double off = match->error / timeout;

            p->weights[i] = fwr_dot(match->site, shunned) > SHUNNED_COSINE
                                ? 0
                                : trust * 2 / timeout / (1 + off * off);
        }
        descend(p);
    }
    return measure_all(p);
}

/* Something near and large, such as the ground, shifts a whole side's matches alike, and a few
 * lenses can bend halfway to them. So the fit is also tried without each side in turn. */
static void fit(problem *p, double widest, double finest) {
    static const fwr_ray none,
        sides[] = {{0, 1, 0}, {0, -1, 0}, {1, 0, 0}, {-1, 0, 0}, {0, 0, 1}, {0, 0, -1}};
    double *values = p->adjuster->values, best[FWR_COUNT(p->adjuster->values)];
    double least = anneal(p, 8, widest, finest, none);

    if (p->adjuster->lens_count > FEW_LENSES)
        return;
    for (int i = 0; i < FWR_COUNT(sides) && least > finest / 2; i++) {
        memcpy(best, values, sizeof best);

        const double error = anneal(p, 3, 6 * least, finest, sides[i]);
        if (error < CLEARLY_LESS * least)
            least = error;
        else
            memcpy(values, best, sizeof best);
    }
    anneal(p, 3, fmax(3 * least, finest), finest, none);
}

fwr_status fwr_bundle_adjust(fwr_bundle_parameters *adjuster, fwr_matches *matches, double widest,
                             double finest, fwr_rig *rig) {
    const size_t n = (size_t)adjuster->unknown_count, m = 2 * (size_t)matches->count + n;

    if (!matches->count || !n)
        return FWR_OK;

    problem p = {adjuster,
                 matches,
                 calloc((size_t)rig->lens_count, sizeof *p.optics),
                 calloc((size_t)matches->count, sizeof *p.weights),
                 calloc((size_t)matches->count, sizeof *p.rays),
                 calloc(m * n + 2 * m + 5 * n, sizeof *p.work),
                 calloc(n, sizeof *p.pivots)};
    const bool ready = p.optics && p.weights && p.rays && p.work && p.pivots;

    if (ready)
        fit(&p, widest, finest);
    for (int i = 0; ready && i < rig->lens_count; i++) {
        p.optics[i].lens.crop = rig->lenses[i].crop;
        rig->lenses[i] = p.optics[i].lens;
    }
    free(p.optics);
    free(p.weights);
    free(p.rays);
    free(p.work);
    free(p.pivots);
    return ready ? FWR_OK : fwr_out_of_memory();
}

fwr_status fwr_reprojection_error(const fwr_rig *rig, const fwr_control_point *points, int count,
                                  double *error) {
    double *errors = calloc((size_t)count + 1, sizeof *errors);
    if (!errors)
        return fwr_out_of_memory();

    for (int i = 0; i < count; i++) {
        const fwr_lens_inverse a = fwr_lens_inverse_of(&rig->lenses[points[i].lens[0]]);
        const fwr_lens_inverse b = fwr_lens_inverse_of(&rig->lenses[points[i].lens[1]]);
        double p[3], q[3];

        ray_of(&a, &points[i], 0, p);
        ray_of(&b, &points[i], 1, q);
        errors[i] = hypot(hypot(p[0] - q[0], p[1] - q[1]), p[2] - q[2]) * (a.focal + b.focal) / 2;
    }
    *error = fwr_quantile(errors, count, 0.5);
    free(errors);
    return FWR_OK;
}
