/* Fits polynomials to a lens's radius at each angle, weighted by the area of the sphere there. */
#include "rig/lens_fit.h"

#define MIN_SLOPE 0.1

enum {
    SAMPLES = 64,
    MAX_UNKNOWNS = FWR_RADIAL_TERMS + 1,
    SCAN_STEPS = 40,
    SCAN_ROUNDS = 4,
};

/* Normal equations, with the right-hand side last. */
typedef struct equations {
    int count;
    double rows[MAX_UNKNOWNS][MAX_UNKNOWNS + 1];
    double squares; /* of the right-hand sides */
} equations;

static void add_sample(equations *e, const double *basis, double value, double weight) {
    for (int i = 0; i < e->count; i++) {
        for (int j = 0; j < e->count; j++)
            e->rows[i][j] += weight * basis[i] * basis[j];
        e->rows[i][e->count] += weight * basis[i] * value;
    }
    e->squares += weight * value * value;
}

/* By Gaussian elimination, which needs no pivoting here. Returns the sum of squared residuals. */
static double solve(equations e, double *unknowns) {
    const int n = e.count;

    for (int i = 0; i < n; i++) {
        for (int below = i + 1; below < n; below++) {
            const double factor = e.rows[below][i] / e.rows[i][i];

            for (int j = i; j <= n; j++)
                e.rows[below][j] -= factor * e.rows[i][j];
        }
        e.squares -= e.rows[i][n] * e.rows[i][n] / e.rows[i][i];
    }
    for (int i = n - 1; i >= 0; i--) {
        unknowns[i] = e.rows[i][n];
        for (int j = i + 1; j < n; j++)
            unknowns[i] -= e.rows[i][j] * unknowns[j];
        unknowns[i] /= e.rows[i][i];
    }
    return e.squares;
}

static double sample_angle(int index, double max_angle) {
    return max_angle * (index + 1) / SAMPLES;
}

void fwr_lens_set_focal(fwr_lens *lens, double focal) {
    lens->fov = lens->width / focal / FWR_RADIANS(1);
}

void fwr_lens_fit_polynomial(fwr_lens *lens, const double *p, int count, double max_angle) {
    equations e = {.count = MAX_UNKNOWNS};
    double odd[MAX_UNKNOWNS] = {0};

    for (int i = 0; i < SAMPLES; i++) {
        const double angle = sample_angle(i, max_angle);
        double basis[MAX_UNKNOWNS], radius = 0;

        for (int k = count - 1; k >= 0; k--)
            radius = (radius + p[k]) * angle;
        for (int k = 0; k < MAX_UNKNOWNS; k++)
            basis[k] = pow(angle, 2 * k + 1);
        add_sample(&e, basis, radius, sin(angle));
    }
    solve(e, odd);

    lens->type = FWR_LENS_KANNALA_BRANDT;
    lens->terms = (fwr_lens_terms){0};
    for (int k = 0; k < FWR_RADIAL_TERMS; k++)
        lens->terms.radial[k] = odd[k + 1] / odd[0];
    fwr_lens_set_focal(lens, odd[0]);
}

/* Hugin's unit of radius. */
static double unit_of(const fwr_lens *lens) {
    return FWR_MIN(lens->width, lens->height) / 2.0;
}

/* In that unit, through all of the lens's radial distortion. */
static double radius_at(const fwr_lens *lens, double angle) {
    const double r = fwr_lens_focal(lens) * fwr_lens_ideal_radius(lens, angle) / unit_of(lens);

    return r * (((lens->a * r + lens->b) * r + lens->c) * r + 1 - lens->a - lens->b - lens->c);
}

/* The angle at the edge of the crop. */
static double edge_angle(const fwr_lens *lens) {
    const double edge =
        lens->crop.set ? (lens->crop.right - lens->crop.left) / 2 / unit_of(lens) : 1;
    const double limit = fwr_lens_max_angle(lens), step = FWR_RADIANS(0.25);
    double angle = step;

    while (angle + step < limit && radius_at(lens, angle) < edge)
        angle += step;
    return angle;
}

/* Hugin's polynomial leaves the radius 1 where it is. Given the angle there, the rest is linear. */
static double fit_abc(const double *radii, double max_angle, double unit_angle, double abc[3]) {
    equations e = {.count = 3};

    for (int i = 0; i < SAMPLES; i++) {
        const double angle = sample_angle(i, max_angle), r = angle / unit_angle;

        add_sample(&e, (const double[]){r * r * r * r - r, r * r * r - r, r * r - r}, radii[i] - r,
                   sin(angle));
    }

    /* A curve that has folded passes that radius a second time, falling. */
    const double error = solve(e, abc), slope = 1 + 3 * abc[0] + 2 * abc[1] + abc[2];
    return slope > MIN_SLOPE ? error : INFINITY;
}

void fwr_lens_fit_hugin(fwr_lens *lens) {
    if (!fwr_lens_has_terms(lens->type))
        return;

    const double max_angle = edge_angle(lens);
    double radii[SAMPLES], abc[3] = {0}, best = max_angle, reach = max_angle / 2, least = INFINITY;

    for (int i = 0; i < SAMPLES; i++)
        radii[i] = radius_at(lens, sample_angle(i, max_angle));
    for (int round = 0; round < SCAN_ROUNDS; round++) {
        const double first = best - reach, step = 2 * reach / SCAN_STEPS;

        for (int i = 0; i <= SCAN_STEPS; i++) {
            const double error = fit_abc(radii, max_angle, first + i * step, abc);

            best = error < least ? first + i * step : best;
            least = fmin(least, error);
        }
        reach = step;
    }
    fit_abc(radii, max_angle, best, abc);

    /* The tangential terms become their mean around the ring at 90°, where seams are. */
    const double m = lens->type == FWR_LENS_UNIFIED ? 1 / fmax(lens->terms.xi, 1) : FWR_PI / 2;
    const double shift = 2 * m * m * fwr_lens_focal(lens) * (1 + lens->terms.xi);
    lens->shift_x += shift * lens->terms.tangential[1];
    lens->shift_y += shift * lens->terms.tangential[0];

    lens->type = FWR_LENS_CIRCULAR_FISHEYE;
    lens->terms = (fwr_lens_terms){0};
    lens->aspect = 0;
    lens->a = abc[0];
    lens->b = abc[1];
    lens->c = abc[2];
    fwr_lens_set_focal(lens, unit_of(lens) / best);
}
