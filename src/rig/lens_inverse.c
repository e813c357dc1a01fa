/* Inverts the steps of fwr_lens_project(), in reverse order. */
#include "rig/lens_inverse.h"

/* The reprojection error, in pixels, up to which undistortion counts as converged. */
#define TOLERANCE 0.05

enum {
    TANGENTIAL_ROUNDS = 4 /* each leaves about a hundredth of the error */
};

fwr_lens_inverse fwr_lens_inverse_of(const fwr_lens *lens) {
    return (fwr_lens_inverse){.lens = *lens,
                              .focal = fwr_lens_focal(lens),
                              .to_rig =
                                  fwr_rotation_from_euler(lens->yaw, lens->pitch, lens->roll)};
}

void fwr_lens_inverse_rotate(fwr_lens_inverse *inverse, const double axis_angle[3]) {
    const double angle = sqrt(axis_angle[0] * axis_angle[0] + axis_angle[1] * axis_angle[1] +
                              axis_angle[2] * axis_angle[2]);
    if (angle == 0)
        return;

    const double k[3] = {axis_angle[0] / angle, axis_angle[1] / angle, axis_angle[2] / angle};
    const fwr_rotation_double before = inverse->to_rig;
    const double(*m)[3] = before.row;

    for (int column = 0; column < 3; column++) {
        const double along = k[0] * m[0][column] + k[1] * m[1][column] + k[2] * m[2][column];

        for (int i = 0; i < 3; i++) {
            const int j = (i + 1) % 3, l = (i + 2) % 3;

            inverse->to_rig.row[i][column] =
                m[i][column] * cos(angle) +
                (k[j] * m[l][column] - k[l] * m[j][column]) * sin(angle) +
                k[i] * along * (1 - cos(angle));
        }
    }
    fwr_rotation_to_euler(&inverse->to_rig, &inverse->lens.yaw, &inverse->lens.pitch,
                          &inverse->lens.roll);
}

void fwr_lens_turn(fwr_lens *lens, double yaw, double pitch, double roll) {
    fwr_lens_inverse inverse = fwr_lens_inverse_of(lens);

    fwr_lens_inverse_rotate(&inverse, (const double[]){0, 0, FWR_RADIANS(roll)});
    fwr_lens_inverse_rotate(&inverse, (const double[]){FWR_RADIANS(pitch), 0, 0});
    fwr_lens_inverse_rotate(&inverse, (const double[]){0, FWR_RADIANS(yaw), 0});
    *lens = inverse.lens;
}

/* Inverts the radial distortion by Newton's method. Both radii are in pixels. False if it does not
 * converge. */
static bool undistort(const fwr_lens *lens, double distorted, double *ideal) {
    const double unit = FWR_MIN(lens->width, lens->height) / 2.0;
    const double d = 1 - lens->a - lens->b - lens->c, wanted = distorted / unit;
    double r = wanted, excess = 0;

    for (int i = 0; i < 20; i++) {
        const double slope = ((4 * lens->a * r + 3 * lens->b) * r + 2 * lens->c) * r + d;

        excess = (((lens->a * r + lens->b) * r + lens->c) * r + d) * r - wanted;
        if (fabs(excess) < 1e-12 || slope < 0.01)
            break;
        r -= excess / slope;
    }
    *ideal = r * unit;
    return fabs(excess) * unit < TOLERANCE && r >= 0;
}

/* The maximum of fwr_lens_radius(). */
static double max_radius_of(fwr_lens_type type) {
    switch (type) {
    case FWR_LENS_ORTHOGRAPHIC:
        return 1;
    case FWR_LENS_THOBY:
        return 1.47;
    case FWR_LENS_EQUISOLID:
        return 2;
    case FWR_LENS_CIRCULAR_FISHEYE:
    case FWR_LENS_FULL_FRAME_FISHEYE:
        return FWR_PI;
    default:
        return INFINITY;
    }
}

/* The inverse of fwr_lens_radius(). */
static double angle_at(fwr_lens_type type, double radius) {
    switch (type) {
    case FWR_LENS_RECTILINEAR:
        return atan(radius);
    case FWR_LENS_ORTHOGRAPHIC:
        return asin(fmin(radius, 1));
    case FWR_LENS_STEREOGRAPHIC:
        return 2 * atan(radius / 2);
    case FWR_LENS_THOBY:
        return asin(fmin(radius / 1.47, 1)) / 0.713;
    case FWR_LENS_EQUISOLID:
        return 2 * asin(fmin(radius / 2, 1));
    default:
        return radius;
    }
}

/* Inverts the radial terms by Newton's method, from the guess in `m`. False past their fold. */
static bool undo_radial_terms(const fwr_lens_terms *terms, double distorted, double *m) {
    for (int round = 0; round < 20; round++) {
        double factor = 0, slope = 0;

        for (int i = FWR_RADIAL_TERMS - 1; i >= 0; i--) {
            factor = (factor + terms->radial[i]) * *m * *m;
            slope = (slope + (2 * i + 3) * terms->radial[i]) * *m * *m;
        }

        const double excess = *m * (1 + factor) - distorted;
        if (fabs(excess) < 1e-12)
            return *m >= 0;

        /* A guess that lies past the fold comes back; a point that does never converges. */
        *m = 1 + slope < 0.01 ? 0.95 * *m : fmin(*m - excess / (1 + slope), FWR_PI);
    }
    return false;
}

/* The lens's own ray for a point, in focal lengths from its centre. False if it has none. */
static bool undo_terms(const fwr_lens *lens, double x, double y, double ray[3]) {
    const double xi = lens->terms.xi, *p = lens->terms.tangential;
    const int rounds = p[0] != 0 || p[1] != 0 ? TANGENTIAL_ROUNDS : 1;
    double u = 0, v = 0, m = hypot(x, y) / (1 + xi);
    bool found = true;

    for (int round = 0; round < rounds; round++) {
        const double square = u * u + v * v, along = 2 * (p[0] * v + p[1] * u);
        const double right = x / (1 + xi) - u * along - p[1] * square;
        const double down = y / (1 + xi) - v * along - p[0] * square;
        const double distorted = fmax(hypot(right, down), 1e-12);

        found = undo_radial_terms(&lens->terms, distorted, &m);
        u = m * right / distorted;
        v = m * down / distorted;
    }

    /* The unified model's ray is where the line from (0, 0, -xi) meets the unit sphere. */
    const bool unified = lens->type == FWR_LENS_UNIFIED;
    const double root = 1 + (1 - xi * xi) * m * m;
    const double scale =
        unified ? (xi + sqrt(fmax(root, 0))) / (1 + m * m) : sin(m) / fmax(m, 1e-12);

    ray[0] = scale * u;
    ray[1] = scale * v;
    ray[2] = unified ? scale - xi : cos(m);
    return found && root >= 0;
}

double fwr_lens_unproject(const fwr_lens_inverse *inverse, fwr_xy point, double ray[3]) {
    const fwr_lens *lens = &inverse->lens;
    const double g = lens->shear_x / lens->height, t = lens->shear_y / lens->width;
    const double u = point.x - lens->width / 2.0, v = point.y - lens->height / 2.0;
    const double x = (u - g * v) / (1 - g * t) - lens->shift_x;
    const double y = ((v - t * u) / (1 - g * t) - lens->shift_y) / fwr_lens_aspect(lens);
    const double radius = fmax(sqrt(x * x + y * y), 1e-9);
    double ideal, local[3];
    bool found = undistort(lens, radius, &ideal);
    const double scale = ideal / radius / inverse->focal;

    if (fwr_lens_is_cylindrical(lens->type)) {
        const double right = sin(x * scale), ahead = cos(x * scale);
        const double latitude = lens->type == FWR_LENS_EQUI_ANGULAR
                                    ? atan(tan(y * scale) * fmax(fabs(right), fabs(ahead)))
                                    : y * scale;

        local[0] = cos(latitude) * right;
        local[1] = sin(latitude);
        local[2] = cos(latitude) * ahead;
    } else if (fwr_lens_has_terms(lens->type)) {
        found &= undo_terms(lens, x * scale, y * scale, local);
    } else {
        const double angle = angle_at(lens->type, fabs(radius * scale));

        local[0] = sin(angle) * x / radius;
        local[1] = sin(angle) * y / radius;
        local[2] = cos(angle);
    }
    for (int i = 0; i < 3; i++) {
        const double *row = inverse->to_rig.row[i];

        ray[i] = row[0] * local[0] + row[1] * local[1] + row[2] * local[2];
    }
    return found && radius * scale < max_radius_of(lens->type) ? ideal : INFINITY;
}
