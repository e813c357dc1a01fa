/* Fits a rotation and a direction of travel by Gauss-Newton steps with robust weights.
 *
 * The attitude is a cubic in time across both frames. That makes the turn from a row to the same
 * row a quadratic in the row, which the points measure whatever the readout time is. */
#include "motion/relative_pose.h"

#include "base/cholesky.h"

#include <stddef.h>

/* A point that moves less than this in the lens may be a part of what carries the camera. */
#define STILL (0.05 * FWR_DEGREE)

/* Parallax is no noise: the ground is near and the sky is far, so its errors do not average out. */
#define PARALLAX_CAUTION 4

/* Geman-McClure's weight has this many standard deviations as its scale. Under it, the mean square
 * of normal errors is their variance divided by the next. */
#define LOSS_SCALE 2.5
#define CONSISTENCY 1.7

enum {
    MIN_POINTS = 12,
    TURN_UNKNOWNS = 9,
    UNKNOWNS = TURN_UNKNOWNS + 2,
    ROTATION_STEPS = 5, /* before the direction of travel is an unknown */
    STEPS = 12,
    FINAL_STEPS = 3,
};

typedef struct fit {
    const fwr_correspondence *points;
    bool used[FWR_CORRESPONDENCES];
    float weights[FWR_CORRESPONDENCES]; /* from 0 to 1 */
    fwr_relative_pose pose;
} fit;

/* Sums over the points, with their robust weights. */
typedef struct sums {
    float normal[UNKNOWNS * UNKNOWNS], gradient[UNKNOWNS];
    double weight, squares[2];
    fwr_vec flow;
} sums;

/* Against the rig halfway through its turn. */
static fwr_quat attitude_at(const fwr_relative_pose *pose, int frame, double row) {
    const double r = pose->readout, half = frame - 0.5, time = r * row;
    const double rate_change = r / (6 * (r * r + 0.01));
    fwr_vec angle = fwr_vec_scale(pose->turn[0], half + time);

    angle = fwr_vec_add(angle, pose->turn[1], row * (half + time / 2));
    return fwr_quat_exp(
        fwr_vec_add(angle, pose->turn[2], row * (rate_change + row * (half + time / 3))));
}

void fwr_epipolar_axes(fwr_vec ray, fwr_vec travel, fwr_vec axes[2]) {
    const fwr_vec across = fwr_vec_cross(ray, travel);

    axes[0] = fwr_vec_dot(across, across) > 1e-12 ? fwr_vec_unit(across) : fwr_vec_normal(ray);
    axes[1] = fwr_vec_cross(ray, axes[0]);
}

void fwr_relative_pose_variances(const fwr_relative_pose *pose, const fwr_correspondence *point,
                                 double variances[2]) {
    const double parallax = PARALLAX_CAUTION * pose->parallax;

    variances[0] = (double)point->noise * point->noise + pose->noise * pose->noise;
    variances[1] = variances[0] + parallax * parallax;
}

static void add_equation(sums *s, const float slopes[UNKNOWNS], double error, double weight) {
    for (int i = 0; i < UNKNOWNS; i++) {
        const float weighted = (float)weight * slopes[i];

        for (int j = 0; j <= i; j++)
            s->normal[i * UNKNOWNS + j] += weighted * slopes[j];
        s->gradient[i] -= weighted * (float)error;
    }
}

/* Returns the point's robust weight. `tilts` are the two ways in which the travel can change. */
static double add_point(const fwr_relative_pose *pose, const fwr_correspondence *point,
                        const fwr_vec tilts[2], sums *s) {
    const double row = (point->rows[0] + point->rows[1]) / 2, powers[3] = {1, row, row * row};
    fwr_vec rays[2], axes[2];
    double variances[2];

    for (int i = 0; i < 2; i++)
        rays[i] =
            fwr_quat_rotate(attitude_at(pose, i, point->rows[i]), fwr_correspondence_ray(point, i));
    fwr_epipolar_axes(rays[0], pose->travel, axes);
    fwr_relative_pose_variances(pose, point, variances);

    const fwr_vec flow = fwr_vec_add(rays[1], rays[0], -1);
    const double errors[2] = {fwr_vec_dot(flow, axes[0]), fwr_vec_dot(flow, axes[1])};
    const double squared =
        errors[0] * errors[0] / variances[0] + errors[1] * errors[1] / variances[1];
    const double root = 1 / (1 + squared / (LOSS_SCALE * LOSS_SCALE)), weight = root * root;
    const double sine = -fwr_vec_dot(axes[1], pose->travel);

    for (int axis = 0; axis < 2; axis++) {
        const fwr_vec lever = fwr_vec_cross(rays[1], axes[axis]);
        float slopes[UNKNOWNS] = {0};

        for (int i = 0; i < 3; i++) {
            slopes[3 * i] = (float)(lever.x * powers[i]);
            slopes[3 * i + 1] = (float)(lever.y * powers[i]);
            slopes[3 * i + 2] = (float)(lever.z * powers[i]);
        }
        for (int i = 0; axis == 0 && i < 2; i++)
            slopes[TURN_UNKNOWNS + i] =
                (float)(errors[1] * fwr_vec_dot(tilts[i], axes[0]) / FWR_MAX(sine, 0.2));
        add_equation(s, slopes, errors[axis], weight / variances[axis]);
        s->squares[axis] += weight * errors[axis] * errors[axis];
    }
    s->weight += weight;
    s->flow = fwr_vec_add(s->flow, flow, weight);
    return weight;
}

/* What is known beforehand decides what the points do not: the turn is small, and its higher terms
 * are smaller with a short readout. The first of them stays free enough to measure the readout. */
static void add_priors(const fwr_relative_pose *pose, sums *s) {
    const double size = fwr_vec_length(pose->turn[0]) + fwr_vec_length(pose->turn[1]) + STILL;
    const double spreads[3] = {30 * FWR_DEGREE, 2 * size,
                               size * (pose->readout * pose->readout + 0.01)};

    for (int i = 0; i < TURN_UNKNOWNS; i++) {
        const fwr_vec *term = &pose->turn[i / 3];
        const double weight = 1 / (spreads[i / 3] * spreads[i / 3]);

        s->normal[i * UNKNOWNS + i] += (float)weight;
        s->gradient[i] -= (float)(weight * (i % 3 == 0 ? term->x : i % 3 == 1 ? term->y : term->z));
    }
    for (int i = TURN_UNKNOWNS; i < UNKNOWNS; i++)
        s->normal[i * UNKNOWNS + i] += 10;
}

static void take_step(fit *f, bool travels) {
    fwr_relative_pose *pose = &f->pose;
    fwr_vec tilts[2] = {0};
    sums s = {0};

    if (travels) {
        tilts[0] = fwr_vec_normal(pose->travel);
        tilts[1] = fwr_vec_cross(pose->travel, tilts[0]);
    }
    for (int i = 0; i < FWR_CORRESPONDENCES; i++)
        f->weights[i] = f->used[i] ? (float)add_point(pose, &f->points[i], tilts, &s) : 0;
    add_priors(pose, &s);
    if (!(s.weight > 0) || !fwr_cholesky_factor(s.normal, UNKNOWNS))
        return;
    fwr_cholesky_solve(s.normal, UNKNOWNS, s.gradient);

    const float *step = s.gradient;
    for (int i = 0; i < 3; i++, step += 3)
        pose->turn[i] = fwr_vec_add(pose->turn[i], (fwr_vec){step[0], step[1], step[2]}, 1);

    const double across = s.squares[0] / s.weight, along = s.squares[1] / s.weight;
    pose->noise = sqrt(CONSISTENCY * (travels ? across : (across + along) / 2) / 2);
    pose->parallax = travels ? sqrt(FWR_MAX(along - across, 0)) : 0;

    /* The scene flows away from where the rig is going. */
    const fwr_vec travel =
        fwr_vec_add(fwr_vec_add(pose->travel, tilts[0], step[0]), tilts[1], step[1]);
    if (travels || fwr_vec_length(s.flow) > 0)
        pose->travel = fwr_vec_unit(travels ? travel : fwr_vec_scale(s.flow, -1));
}

static double motion_of(const fwr_correspondence *point) {
    return fwr_vec_length(
        fwr_vec_add(fwr_correspondence_ray(point, 1), fwr_correspondence_ray(point, 0), -1));
}

/* Fits from the start on the points that move by at least `least`. Returns how many those are. */
static int fit_points(fit *f, double readout, double least) {
    double squares = 0;
    int count = 0;

    for (int i = 0; i < FWR_CORRESPONDENCES; i++) {
        const double motion = motion_of(&f->points[i]);

        f->used[i] = f->points[i].noise > 0 && motion >= least;
        count += f->used[i];
        squares += f->used[i] ? motion * motion : 0;
    }
    f->pose = (fwr_relative_pose){.readout = readout, .travel = {0, 0, 1}};
    if (count < MIN_POINTS)
        return count;

    f->pose.noise = sqrt(squares / count);
    for (int step = 0; step < STEPS; step++)
        take_step(f, step >= ROTATION_STEPS);
    return count;
}

/* What the points that fit have in common. */
typedef struct support {
    double weight, motion;
    double concentration; /* of their rays: 0 if they are all around, 1 in a single direction */
} support;

static support support_of(const fit *f) {
    support s = {0};
    fwr_vec rays = {0};

    for (int i = 0; i < FWR_CORRESPONDENCES; i++) {
        s.weight += f->weights[i];
        s.motion += f->weights[i] * motion_of(&f->points[i]);
        rays = fwr_vec_add(rays, fwr_correspondence_ray(&f->points[i], 0), f->weights[i]);
    }
    s.motion /= s.weight + 1e-9;
    s.concentration = fwr_vec_length(rays) / (s.weight + 1e-9);
    return s;
}

/* A helmet or a car may fill most of the sphere, and says that nothing has turned. So the points
 * that move decide, if they agree and lie far apart, which those of a passer-by do not. */
static bool moving_points_agree(fit *f, double readout, int valid) {
    if (fit_points(f, readout, STILL) < FWR_MAX(MIN_POINTS, valid / 8))
        return false;

    const support s = support_of(f);
    return s.weight > MIN_POINTS / 2.0 && f->pose.noise < s.motion / 5 && s.concentration < 0.85;
}

fwr_relative_pose fwr_relative_pose_find(const fwr_correspondence *points, double readout,
                                         bool *inliers) {
    fit f = {.points = points};
    int valid = 0;

    for (int i = 0; i < FWR_CORRESPONDENCES; i++)
        valid += points[i].noise > 0;

    if (moving_points_agree(&f, readout, valid)) {
        for (int i = 0; i < FWR_CORRESPONDENCES; i++)
            f.used[i] = points[i].noise > 0;
        for (int step = 0; step < FINAL_STEPS; step++)
            take_step(&f, true);
    } else {
        fit_points(&f, readout, 0);
    }

    f.pose.found = support_of(&f).weight > MIN_POINTS / 2.0 && f.pose.noise < FWR_DEGREE / 2;
    for (int i = 0; inliers && i < FWR_CORRESPONDENCES; i++)
        inliers[i] = f.pose.found && f.weights[i] > 0.2F;
    return f.pose.found ? f.pose : (fwr_relative_pose){.readout = readout};
}

typedef struct frame_of_pose {
    const fwr_relative_pose *pose;
    int frame;
} frame_of_pose;

static fwr_quat attitude_of_row(const void *user, double row) {
    const frame_of_pose *which = user;

    return attitude_at(which->pose, which->frame, row);
}

fwr_shutter_curve fwr_relative_pose_shutter(const fwr_relative_pose *pose, int frame) {
    return fwr_shutter_curve_fit(attitude_of_row, &(frame_of_pose){pose, frame});
}
