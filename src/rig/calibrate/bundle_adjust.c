/* Bundle adjustment by Levenberg-Marquardt on the residuals between matched rays.
 *
 * The fit is iteratively reweighted with the Geman-McClure loss, so that outliers (false matches
 * and the parallax of near objects) lose their influence. */
#include "rig/calibrate/bundle_adjust.h"

#include "base/error.h"
#include "rig/calibrate/quantile.h"

#include <cminpack.h>
#include <stdlib.h>
#include <string.h>

enum {
    FEW_LENSES = 8,
    STEPS_PER_ROUND = 3,
    /* Neighbouring matches have correlated parallax, so more than these add no information. */
    INDEPENDENT_PER_LENS = 50,
};

#define EXCLUDED_COSINE 0.45F
#define MIN_IMPROVEMENT 0.8

typedef struct problem {
    fwr_thread_pool *thread_pool;
    fwr_bundle_parameters *parameters;
    fwr_matches *matches;
    fwr_lens_inverse *inverse; /* of each lens */
    double *weights;           /* of each match */
    double (*rays)[2][3];      /* of each match, as last evaluated */
    double *work;              /* workspace of cminpack */
    int *pivots;
} problem;

static void ray_of(const fwr_lens_inverse *inverse, const fwr_control_point *point, int side,
                   double ray[3]) {
    fwr_lens_unproject(inverse, (fwr_xy){point->x[side], point->y[side]}, ray);
}

/* In pixels rather than radians, or else narrowing every lens would count as a better fit. */
static void residual_between(const fwr_match *match, double rays[2][3], double focal,
                             double residual[2]) {
    const double x = rays[0][0] - rays[1][0], y = rays[0][1] - rays[1][1];
    const double z = rays[0][2] - rays[1][2];

    residual[0] =
        focal * (x * match->major_axis.x + y * match->major_axis.y + z * match->major_axis.z);
    residual[1] = focal *
                  (x * match->minor_axis.x + y * match->minor_axis.y + z * match->minor_axis.z) *
                  match->isotropy;
}

static void evaluate_match(const problem *p, ptrdiff_t index, double residual[2]) {
    const fwr_match *match = &p->matches->items[index];
    double(*rays)[3] = p->rays[index];
    const fwr_lens_inverse *a = &p->inverse[match->point.lens[0]],
                           *b = &p->inverse[match->point.lens[1]];

    ray_of(a, &match->point, 0, rays[0]);
    ray_of(b, &match->point, 1, rays[1]);
    residual_between(match, rays, (a->focal + b->focal) / 2, residual);
}

/* Adds the forward difference for one parameter of one lens to a column of the Jacobian. */
static void add_jacobian_column(const problem *p, const double *values, int lens, int parameter,
                                const double *residuals, double *column) {
    const fwr_lens_inverse perturbed = fwr_bundle_lens_at(p->parameters, values, lens, parameter);

    for (ptrdiff_t i = 0; i < p->matches->count; i++) {
        const fwr_match *match = &p->matches->items[i];
        const int side = match->point.lens[1] == lens;
        const fwr_lens_inverse *other = &p->inverse[match->point.lens[!side]];
        double rays[2][3], residual[2];

        if (match->point.lens[side] != lens)
            continue;
        ray_of(&perturbed, &match->point, side, rays[side]);
        memcpy(rays[!side], p->rays[i][!side], sizeof rays[0]);
        residual_between(match, rays, (perturbed.focal + other->focal) / 2, residual);
        for (int k = 0; k < 2; k++)
            column[2 * i + k] +=
                (residual[k] * p->weights[i] - residuals[2 * i + k]) / FWR_DIFFERENCE_STEP;
    }
}

typedef struct jacobian_task {
    const problem *problem;
    const double *values, *residuals;
    double *jacobian;
    ptrdiff_t stride;
} jacobian_task;

/* Several lenses may share the unknown. */
static void differentiate(void *context, int unknown, int worker) {
    const jacobian_task *task = context;
    const fwr_bundle_parameters *parameters = task->problem->parameters;
    (void)worker;

    for (int lens = 0; lens < parameters->lens_count; lens++) {
        for (int parameter = 0; parameter < FWR_LENS_PARAMETERS; parameter++) {
            if (parameters->unknown[lens][parameter] == unknown)
                add_jacobian_column(task->problem, task->values, lens, parameter, task->residuals,
                                    task->jacobian + unknown * task->stride);
        }
    }
}

static void set_lenses(const problem *p, const double *values) {
    for (int i = 0; i < p->parameters->lens_count; i++)
        p->inverse[i] = fwr_bundle_lens_at(p->parameters, values, i, -1);
}

/* The callback of lmder(). There are two rows for each match, then a prior for each unknown.
 * lmder() asks for the Jacobian only at the values whose residuals it evaluated last. */
static int evaluate(void *context, int rows, int count, const double *values, double *residuals,
                    double *jacobian, int stride, int request) {
    const problem *p = context;

    if (request != 2) {
        set_lenses(p, values);
        for (ptrdiff_t i = 0; i < p->matches->count; i++) {
            double residual[2];

            evaluate_match(p, i, residual);
            residuals[2 * i] = residual[0] * p->weights[i];
            residuals[2 * i + 1] = residual[1] * p->weights[i];
        }
        memcpy(residuals + rows - count, values, (size_t)count * sizeof *values);
        return 0;
    }

    memset(jacobian, 0, (size_t)stride * (size_t)count * sizeof *jacobian);
    for (ptrdiff_t i = 0; i < count; i++)
        jacobian[i * stride + rows - count + i] = 1;
    fwr_parallel_for(p->thread_pool, count, differentiate,
                     &(jacobian_task){p, values, residuals, jacobian, stride});
    return 0;
}

/* Stops after a few steps, converged or not. The cost never increases. */
static void run_levenberg_marquardt(problem *p) {
    const int n = p->parameters->unknown_count, m = 2 * p->matches->count + n;
    double *residuals = p->work, *scratch = residuals + m, *scales = scratch + m, *qtf = scales + n;
    double *a = qtf + n, *b = a + n, *c = b + n, *jacobian = c + n;
    int evaluations, jacobians;

    for (int i = 0; i < n; i++)
        scales[i] = 1;
    lmder(evaluate, p, m, n, p->parameters->values, residuals, jacobian, m, 1e-3, 1e-6, 0,
          STEPS_PER_ROUND, scales, 2, 100, 0, &evaluations, &jacobians, p->pivots, qtf, a, b, c,
          scratch);
}

/* Sets each match's error, and returns the median. */
static double update_errors(const problem *p) {
    set_lenses(p, p->parameters->values);
    for (int i = 0; i < p->matches->count; i++) {
        double residual[2];

        evaluate_match(p, i, residual);
        p->work[i] = hypot(residual[0], residual[1]);
        p->matches->items[i].error = p->work[i];
    }
    return fwr_quantile(p->work, p->matches->count, 0.5);
}

/* Runs rounds of the reweighted fit, ignoring the matches around the direction `excluded` unless
 * that is zero. The scale of the loss falls from `max_scale` to about the median error, which is
 * returned. */
static double fit_reweighted(problem *p, int rounds, double max_scale, double min_scale,
                             fwr_ray excluded) {
    const int count = p->matches->count;
    const double base_weight =
        sqrt(fmin(1, (double)INDEPENDENT_PER_LENS * p->parameters->lens_count / count));

    for (int round = 0; round < rounds; round++) {
        const double last = fmax(fmin(1.5 * update_errors(p), max_scale / 3), min_scale);
        const double scale = max_scale * pow(last / max_scale, fmin(1.5 * round / rounds, 1));

        for (int i = 0; i < count; i++) {
            const fwr_match *match = &p->matches->items[i];
            const double ratio = match->error / scale;

            p->weights[i] = fwr_dot(match->direction, excluded) > EXCLUDED_COSINE
                                ? 0
                                : base_weight * 2 / scale / (1 + ratio * ratio);
        }
        run_levenberg_marquardt(p);
    }
    return update_errors(p);
}

/* A large near object, such as the ground, shifts all matches on one side alike, and a rig of few
 * lenses can fit that parallax in part. So the fit is also tried without each side in turn. */
static void fit(problem *p, double max_scale, double min_scale) {
    static const fwr_ray none,
        sides[] = {{0, 1, 0}, {0, -1, 0}, {1, 0, 0}, {-1, 0, 0}, {0, 0, 1}, {0, 0, -1}};
    double *values = p->parameters->values, best[FWR_COUNT(p->parameters->values)];
    double best_error = fit_reweighted(p, 8, max_scale, min_scale, none);

    if (p->parameters->lens_count > FEW_LENSES)
        return;
    for (int i = 0; i < FWR_COUNT(sides) && best_error > min_scale / 2; i++) {
        memcpy(best, values, sizeof best);

        const double error = fit_reweighted(p, 3, 6 * best_error, min_scale, sides[i]);
        if (error < MIN_IMPROVEMENT * best_error)
            best_error = error;
        else
            memcpy(values, best, sizeof best);
    }
    fit_reweighted(p, 3, fmax(3 * best_error, min_scale), min_scale, none);
}

fwr_status fwr_bundle_adjust(fwr_thread_pool *thread_pool, fwr_bundle_parameters *parameters,
                             fwr_matches *matches, double max_scale, double min_scale,
                             fwr_rig *rig) {
    const size_t n = (size_t)parameters->unknown_count, m = 2 * (size_t)matches->count + n;

    if (!matches->count || !n)
        return FWR_OK;

    problem p = {thread_pool,
                 parameters,
                 matches,
                 calloc((size_t)rig->lens_count, sizeof *p.inverse),
                 calloc((size_t)matches->count, sizeof *p.weights),
                 calloc((size_t)matches->count, sizeof *p.rays),
                 calloc(m * n + 2 * m + 5 * n, sizeof *p.work),
                 calloc(n, sizeof *p.pivots)};
    const bool allocated = p.inverse && p.weights && p.rays && p.work && p.pivots;

    if (allocated)
        fit(&p, max_scale, min_scale);
    for (int i = 0; allocated && i < rig->lens_count; i++) {
        p.inverse[i].lens.crop = rig->lenses[i].crop;
        rig->lenses[i] = p.inverse[i].lens;
    }
    free(p.inverse);
    free(p.weights);
    free(p.rays);
    free(p.work);
    free(p.pivots);
    return allocated ? FWR_OK : fwr_out_of_memory();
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
