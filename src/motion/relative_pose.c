/* Fits a rotation and a direction of travel by Gauss-Newton steps with robust weights.
 *
 * The attitude is a cubic in time across both frames. That makes the turn from a row to the same
 * row a quadratic in the row, which the points measure whatever the readout time is. */
#include "motion/relative_pose.h"

#include "base/cholesky.h"

#include <stddef.h>

/* The share of a patch's history that each frame leaves, and the most that one frame adds to it. */
#define HISTORY_DECAY 0.85F
#define MAX_SQUARE 100

/* Parallax is no noise: the ground is near and the sky is far, so its errors do not average out. */
#define PARALLAX_CAUTION 6

/* Geman-McClure's weight has this many standard deviations as its scale. Under it, the mean square
 * of normal errors is their variance divided by the next. */
#define LOSS_SCALE 2.5
#define CONSISTENCY 1.7

enum {
    MIN_POINTS = 12,
    TILTS = 9, /* after the terms of the turn */
    PARALLAX = TILTS + 2,
    UNKNOWNS,
    ROTATION_STEPS = 5, /* before the direction of travel is an unknown */
    LINEAR_STEPS =
        8, /* before the last term of the turn is, which would take up the ground's flow */
    STEPS = 12,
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

fwr_point_error fwr_relative_pose_error(const fwr_relative_pose *pose,
                                        const fwr_correspondence *point, const fwr_vec rays[2],
                                        fwr_vec travel) {
    const fwr_vec normal = fwr_vec_cross(rays[0], travel), flow = fwr_vec_add(rays[1], rays[0], -1);
    const double sine = fwr_vec_length(normal), spread = PARALLAX_CAUTION * pose->depth_spread;
    const double variance = (double)point->noise * point->noise + pose->noise * pose->noise;
    const fwr_vec across = sine > 1e-6 ? fwr_vec_scale(normal, 1 / sine) : fwr_vec_normal(rays[0]);
    const fwr_vec along = fwr_vec_cross(rays[0], across);

    return (fwr_point_error){
        {across, along},
        {fwr_vec_dot(flow, across), fwr_vec_dot(flow, along) - pose->parallax * sine},
        {variance, variance + spread * spread}};
}

static void add_equation(sums *s, const float slopes[UNKNOWNS], double error, double weight) {
    for (int i = 0; i < UNKNOWNS; i++) {
        const float weighted = (float)weight * slopes[i];

        for (int j = 0; j <= i; j++)
            s->normal[i * UNKNOWNS + j] += weighted * slopes[j];
        s->gradient[i] -= weighted * (float)error;
    }
}

/* Returns the point's robust weight. `tilts` are the two ways in which the travel can change, or
 * NULL while it is taken to be none. */
static double add_point(const fwr_relative_pose *pose, const fwr_correspondence *point,
                        const fwr_vec *tilts, sums *s) {
    const double row = (point->rows[0] + point->rows[1]) / 2, powers[3] = {1, row, row * row};
    fwr_vec rays[2];

    for (int i = 0; i < 2; i++)
        rays[i] =
            fwr_quat_rotate(attitude_at(pose, i, point->rows[i]), fwr_correspondence_ray(point, i));

    const fwr_point_error e = fwr_relative_pose_error(pose, point, rays, pose->travel);
    const double squared =
        e.errors[0] * e.errors[0] / e.variances[0] + e.errors[1] * e.errors[1] / e.variances[1];
    const double root = 1 / (1 + squared / (LOSS_SCALE * LOSS_SCALE)), weight = root * root;
    const double sine = -fwr_vec_dot(e.axes[1], pose->travel);
    const double shifts[2] = {pose->parallax + e.errors[1] / FWR_MAX(sine, 0.2), pose->parallax};

    for (int axis = 0; axis < 2; axis++) {
        const fwr_vec lever = fwr_vec_cross(rays[1], e.axes[axis]);
        float slopes[UNKNOWNS] = {[PARALLAX] = tilts && axis ? (float)-sine : 0};

        for (int i = 0; i < 3; i++) {
            slopes[3 * i] = (float)(lever.x * powers[i]);
            slopes[3 * i + 1] = (float)(lever.y * powers[i]);
            slopes[3 * i + 2] = (float)(lever.z * powers[i]);
        }
        for (int i = 0; tilts && i < 2; i++)
            slopes[TILTS + i] = (float)(shifts[axis] * fwr_vec_dot(tilts[i], e.axes[axis]));
        add_equation(s, slopes, e.errors[axis], weight / e.variances[axis]);
        s->squares[axis] += weight * e.errors[axis] * e.errors[axis];
    }
    s->weight += weight;
    s->flow = fwr_vec_add(s->flow, fwr_vec_add(rays[1], rays[0], -1), weight);
    return weight;
}

/* What is known beforehand decides what the points do not: the turn is small, and its higher terms
 * are smaller with a short readout. The first of them stays free enough to measure the readout. */
static void add_priors(const fwr_relative_pose *pose, bool bends, sums *s) {
    const double size =
        fwr_vec_length(pose->turn[0]) + fwr_vec_length(pose->turn[1]) + 0.05 * FWR_DEGREE;
    const double spreads[3] = {30 * FWR_DEGREE, 2 * size,
                               bends ? size * (pose->readout * pose->readout + 0.01) : 1e-6};

    for (int i = 0; i < TILTS; i++) {
        const fwr_vec *term = &pose->turn[i / 3];
        const double weight = 1 / (spreads[i / 3] * spreads[i / 3]);

        s->normal[i * UNKNOWNS + i] += (float)weight;
        s->gradient[i] -= (float)(weight * (i % 3 == 0 ? term->x : i % 3 == 1 ? term->y : term->z));
    }
    for (int i = TILTS; i < UNKNOWNS; i++)
        s->normal[i * UNKNOWNS + i] += 10;
}

static void take_step(fit *f, int number) {
    const bool travels = number >= ROTATION_STEPS;
    fwr_relative_pose *pose = &f->pose;
    const fwr_vec normal = fwr_vec_normal(pose->travel);
    const fwr_vec tilts[2] = {normal, fwr_vec_cross(pose->travel, normal)};
    sums s = {0};

    for (int i = 0; i < FWR_CORRESPONDENCES; i++)
        f->weights[i] =
            f->used[i] ? (float)add_point(pose, &f->points[i], travels ? tilts : NULL, &s) : 0;
    add_priors(pose, number >= LINEAR_STEPS, &s);
    if (!(s.weight > 0) || !fwr_cholesky_factor(s.normal, UNKNOWNS))
        return;
    fwr_cholesky_solve(s.normal, UNKNOWNS, s.gradient);

    const float *step = s.gradient;
    for (int i = 0; i < 3; i++, step += 3)
        pose->turn[i] = fwr_vec_add(pose->turn[i], (fwr_vec){step[0], step[1], step[2]}, 1);

    const double across = s.squares[0] / s.weight, along = s.squares[1] / s.weight;
    pose->noise = sqrt(CONSISTENCY * (travels ? across : (across + along) / 2) / 2);
    pose->depth_spread = travels ? sqrt(FWR_MAX(along - across, 0)) : 0;
    pose->parallax += step[2];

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

/* Noise alone makes a mean square of 2. Returns whether the patch's is clearly more. */
static bool add_to_history(fwr_patch_history *history, int i, const fwr_correspondence *point) {
    history->weights[i] *= HISTORY_DECAY;
    history->squares[i] *= HISTORY_DECAY;
    if (!(point->noise > 0))
        return false;

    const double motion = motion_of(point) / point->noise;
    history->weights[i] += 1;
    history->squares[i] += (float)FWR_MIN(motion * motion, MAX_SQUARE);
    return history->squares[i] > 2 * history->weights[i] + 12 * sqrtf(history->weights[i]);
}

/* Fits from the start on the points that are used. Returns how many those are. */
static int fit_points(fit *f, double readout) {
    double squares = 0;
    int count = 0;

    for (int i = 0; i < FWR_CORRESPONDENCES; i++) {
        const double motion = f->used[i] ? motion_of(&f->points[i]) : 0;

        count += f->used[i];
        squares += motion * motion;
        f->weights[i] = 0;
    }
    f->pose = (fwr_relative_pose){.readout = readout, .travel = {0, 0, 1}};
    if (count < MIN_POINTS)
        return count;

    f->pose.noise = sqrt(squares / count);
    for (int step = 0; step < STEPS; step++)
        take_step(f, step);
    return count;
}

/* What the points that fit have in common. */
typedef struct support {
    double weight, motion, row;
    double concentration; /* of their rays: 0 if they are all around, 1 in a single direction */
} support;

static support support_of(const fit *f) {
    support s = {0};
    fwr_vec rays = {0};

    for (int i = 0; i < FWR_CORRESPONDENCES; i++) {
        s.weight += f->weights[i];
        s.motion += f->weights[i] * motion_of(&f->points[i]);
        s.row += f->weights[i] * (f->points[i].rows[0] + f->points[i].rows[1]) / 2;
        rays = fwr_vec_add(rays, fwr_correspondence_ray(&f->points[i], 0), f->weights[i]);
    }
    s.motion /= s.weight + 1e-9;
    s.row /= s.weight + 1e-9;
    s.concentration = fwr_vec_length(rays) / (s.weight + 1e-9);
    return s;
}

/* A helmet or a car may fill most of the sphere, and says that nothing has turned. So the points
 * that move decide, if they agree and lie far apart, which those of a passer-by do not. */
static bool moving_points_agree(fit *f, double readout, int valid) {
    if (fit_points(f, readout) < FWR_MAX(MIN_POINTS, valid / 8))
        return false;

    const support s = support_of(f);
    return s.weight > MIN_POINTS / 2.0 && f->pose.noise < s.motion / 3 && s.concentration < 0.85;
}

fwr_relative_pose fwr_relative_pose_find(const fwr_correspondence *points, double readout,
                                         fwr_patch_history *history, bool *inliers) {
    fit f = {.points = points};
    int valid = 0;

    for (int i = 0; i < FWR_CORRESPONDENCES; i++) {
        valid += points[i].noise > 0;
        f.used[i] = add_to_history(history, i, &points[i]);
    }
    if (!moving_points_agree(&f, readout, valid)) {
        for (int i = 0; i < FWR_CORRESPONDENCES; i++)
            f.used[i] = points[i].noise > 0;
        fit_points(&f, readout);
    }

    const support s = support_of(&f);
    f.pose.found = s.weight > MIN_POINTS / 2.0 && f.pose.noise < FWR_DEGREE / 2;
    f.pose.row = s.row;
    for (int i = 0; inliers && i < FWR_CORRESPONDENCES; i++)
        inliers[i] = f.pose.found && f.weights[i] > 0.2F;
    return f.pose.found ? f.pose : (fwr_relative_pose){.readout = readout};
}

fwr_vec fwr_relative_pose_turn(const fwr_relative_pose *pose) {
    return fwr_quat_difference(attitude_at(pose, 0, pose->row), attitude_at(pose, 1, pose->row));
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
