/* A search gives the axes and the offset roughly. Levenberg-Marquardt then refines the whole model
 * on the points themselves, each at the time of its row. */
#include "motion/imu_calibration.h"

#include "base/arith.h"
#include "base/error.h"
#include "motion/imu_search.h"
#include "motion/relative_pose.h"

#include <cminpack.h>

#include <stdlib.h>

/* Rad/s, RMS. A rig that turns less about all but one axis does not show the IMU's axes. */
#define MIN_SHAKE (2 * FWR_DEGREE)

/* A log disagrees if its turns are off by this many rad/s and this share of themselves, or if it
 * takes a larger bias than any gyroscope has. */
#define ERROR_RATE (1 * FWR_DEGREE)
#define ERROR_SHARE 0.12
#define MAX_BIAS (8 * FWR_DEGREE)

/* A sensor whose axes are within the first angle of the rig's is taken to be mounted square, with
 * the second as its standard deviation. Any other has the third. */
#define NEARLY_SQUARE (5 * FWR_DEGREE)
#define SQUARE_SPREAD (0.5 * FWR_DEGREE)
#define AXES_SPREAD (3 * FWR_DEGREE)

/* So many errors count as one against the priors, since a patch errs alike from frame to frame. */
#define ALIKE_ERRORS 10

#define MARGIN 0.2 /* seconds of attitudes around the frames */

enum {
    MIN_PAIRS = 8,
    POINTS_PER_PAIR = 128,
    ROUNDS = 2, /* the second has the poses of the right readout time */
    AXES = 0,
    BIAS = 3,
    OFFSET = 6,
    READOUT,
    SCALE,
    UNKNOWNS,
    MAX_RESIDUALS = 2 * POINTS_PER_PAIR * FWR_MAX_TRACKED_FRAMES + UNKNOWNS,
};

/* Two frames whose relative pose was found. */
typedef struct pair {
    fwr_relative_pose pose;
    int count;
    const fwr_correspondence *points[POINTS_PER_PAIR];
} pair;

typedef struct problem {
    const fwr_imu_log *log;
    int count, residuals;
    fwr_seen_turn turns[FWR_MAX_TRACKED_FRAMES];
    pair pairs[FWR_MAX_TRACKED_FRAMES];

    fwr_imu_model start;
    double axes_spread;
    fwr_attitudes attitudes;
    double errors[MAX_RESIDUALS], work[(MAX_RESIDUALS + 5) * UNKNOWNS + MAX_RESIDUALS];
} problem;

static void find_pairs(problem *p, const fwr_tracked_frames *frames, double readout) {
    fwr_patch_history history = {0};

    p->count = 0;
    p->residuals = UNKNOWNS;
    for (int frame = 1; frame < frames->count; frame++) {
        const double from = frames->times[frame - 1], to = frames->times[frame];
        pair *next = &p->pairs[p->count];
        bool inliers[FWR_CORRESPONDENCES];
        int total = 0, seen = 0;

        if (!(to > from))
            continue;
        *next = (pair){.pose = fwr_relative_pose_find(frames->points[frame],
                                                      FWR_CLAMP(readout / (to - from), -1, 1),
                                                      &history, inliers)};
        if (!next->pose.found)
            continue;

        for (int i = 0; i < FWR_CORRESPONDENCES; i++)
            total += inliers[i];
        for (int i = 0; i < FWR_CORRESPONDENCES; i++) {
            if (inliers[i] && seen++ * POINTS_PER_PAIR >= next->count * total)
                next->points[next->count++] = &frames->points[frame][i];
        }
        p->residuals += 2 * next->count;
        p->turns[p->count++] =
            (fwr_seen_turn){from, to, next->pose.row, fwr_relative_pose_turn(&next->pose)};
    }
}

/* Each unknown is 1 at the start, and its unit is the standard deviation of its prior. */
static fwr_imu_model model_of(const problem *p, const double *x) {
    const fwr_vec ones = {1, 1, 1};
    const double sensor = p->log->fused ? 1e-4 : 1;
    const fwr_vec tilt = fwr_vec_scale(fwr_vec_add(fwr_vec_of(x + AXES), ones, -1), p->axes_spread);
    fwr_imu_model model = p->start;

    model.axes = fwr_quat_multiply(fwr_quat_exp(tilt), model.axes);
    model.bias =
        fwr_vec_add(model.bias, fwr_vec_add(fwr_vec_of(x + BIAS), ones, -1), sensor * FWR_DEGREE);
    model.offset += (x[OFFSET] - 1) * 0.005;
    model.readout += (x[READOUT] - 1) * 0.005;
    model.scale += (x[SCALE] - 1) * sensor * 0.01;
    return model;
}

static fwr_quat attitude_at(const problem *p, const fwr_imu_model *model, double time, double row) {
    return fwr_attitude_at(&p->attitudes, fwr_imu_time(model, time, row));
}

static fwr_vec logged_turn(const problem *p, const fwr_imu_model *model, int index) {
    const fwr_seen_turn *seen = &p->turns[index];

    return fwr_quat_difference(attitude_at(p, model, seen->from, seen->row),
                               attitude_at(p, model, seen->to, seen->row));
}

static double *measure_pair(const problem *p, const fwr_imu_model *model, int index,
                            double *errors) {
    const pair *two = &p->pairs[index];
    const double times[2] = {p->turns[index].from, p->turns[index].to};
    const fwr_quat halfway = fwr_quat_multiply(attitude_at(p, model, times[0], 0),
                                               fwr_quat_exp(fwr_vec_scale(two->pose.turn[0], 0.5)));
    const fwr_vec travel = fwr_quat_rotate(halfway, two->pose.travel);

    for (int i = 0; i < two->count; i++) {
        const fwr_correspondence *point = two->points[i];
        fwr_vec rays[2];

        for (int frame = 0; frame < 2; frame++)
            rays[frame] = fwr_quat_rotate(attitude_at(p, model, times[frame], point->rows[frame]),
                                          fwr_correspondence_ray(point, frame));

        const fwr_point_error e = fwr_relative_pose_error(&two->pose, point, rays, travel);
        for (int axis = 0; axis < 2; axis++)
            *errors++ = e.errors[axis] / sqrt(ALIKE_ERRORS * e.variances[axis]);
    }
    return errors;
}

static int measure(void *user, int residuals, int unknowns, const double *x, double *errors,
                   int purpose) {
    problem *p = user;
    const fwr_imu_model model = model_of(p, x);

    (void)residuals, (void)purpose;
    fwr_attitudes_integrate(&p->attitudes, p->log, &model);
    for (int i = 0; i < p->count; i++)
        errors = measure_pair(p, &model, i, errors);
    for (int i = 0; i < unknowns; i++)
        errors[i] = x[i] - 1;
    return 0;
}

/* A rotation that takes axes to axes has one, two or four components, all of one size. */
static void start_square(problem *p) {
    p->axes_spread = AXES_SPREAD;
    for (int i = 0; i < 3 * 3 * 3 * 3; i++) {
        const int c[4] = {i % 3 - 1, i / 3 % 3 - 1, i / 9 % 3 - 1, i / 27 - 1};
        const int count = abs(c[0]) + abs(c[1]) + abs(c[2]) + abs(c[3]);
        const fwr_quat square = fwr_quat_normalize((fwr_quat){c[0], {c[1], c[2], c[3]}});

        if (count != 3 &&
            fwr_vec_length(fwr_quat_difference(square, p->start.axes)) < NEARLY_SQUARE) {
            p->start.axes = square;
            p->axes_spread = SQUARE_SPREAD;
        }
    }
}

static void refine(problem *p, fwr_imu_model *model) {
    double x[UNKNOWNS];
    int pivots[UNKNOWNS];

    for (int i = 0; i < UNKNOWNS; i++)
        x[i] = 1;
    p->start = *model;
    start_square(p);
    lmdif1(measure, p, p->residuals, UNKNOWNS, x, p->errors, 1e-3, pivots, p->work,
           FWR_COUNT(p->work));
    *model = model_of(p, x);
}

/* Radians, RMS, by which the rig has turned about a second axis, beyond a steady rate that a bias
 * would explain. */
static double second_turn(const problem *p) {
    fwr_vec mean = {0};
    double energy = 0, spread = 0;

    for (int i = 0; i < p->count; i++)
        mean = fwr_vec_add(mean, p->turns[i].turn, 1.0 / p->count);
    for (int i = 0; i < p->count; i++) {
        const fwr_vec a = fwr_vec_add(p->turns[i].turn, mean, -1);

        energy += fwr_vec_dot(a, a);
        for (int j = 0; j < i; j++) {
            const fwr_vec area = fwr_vec_cross(a, fwr_vec_add(p->turns[j].turn, mean, -1));

            spread += fwr_vec_dot(area, area);
        }
    }
    /* The ratio is about the second eigenvalue of the turns' scatter. */
    return energy > 0 ? sqrt(spread / energy / p->count) : 0;
}

static void judge(problem *p, fwr_imu_calibration *result) {
    const double interval = p->turns->to - p->turns->from;
    double errors = 0, turns = 0;

    fwr_attitudes_integrate(&p->attitudes, p->log, &result->model);
    for (int i = 0; i < p->count; i++) {
        const fwr_vec error = fwr_vec_add(logged_turn(p, &result->model, i), p->turns[i].turn, -1);

        errors += fwr_vec_dot(error, error);
        turns += fwr_vec_dot(p->turns[i].turn, p->turns[i].turn);
    }
    result->error = sqrt(errors / p->count);

    const bool agrees =
        result->error < ERROR_RATE * interval + ERROR_SHARE * sqrt(turns / p->count) &&
        fwr_vec_length(result->model.bias) < MAX_BIAS &&
        fabs(result->model.readout) < 1.2 * interval;
    const double second = second_turn(p);
    result->verdict = !agrees                         ? FWR_IMU_DISAGREES
                      : second > MIN_SHAKE * interval ? FWR_IMU_AGREES
                                                      : FWR_IMU_QUIET;
    if (result->verdict == FWR_IMU_AGREES)
        result->axes_error = result->error / (second * sqrt(3.0 * p->count));
}

static fwr_status solve(problem *p, const fwr_tracked_frames *frames, double max_offset,
                        fwr_imu_calibration *result) {
    fwr_imu_model *model = &result->model;

    find_pairs(p, frames, model->readout);
    if (p->count < MIN_PAIRS)
        return FWR_OK;
    FWR_TRY(fwr_imu_search(p->log, p->turns, p->count, max_offset, model));
    FWR_TRY(fwr_attitudes_create(fwr_imu_time(model, frames->times[0], 0) - MARGIN,
                                 fwr_imu_time(model, frames->times[frames->count - 1], 0) + MARGIN,
                                 &p->attitudes));

    for (int round = 0; round < ROUNDS; round++) {
        if (round)
            find_pairs(p, frames, model->readout);
        if (p->count < MIN_PAIRS)
            return FWR_OK;
        refine(p, model);
    }
    judge(p, result);
    return FWR_OK;
}

fwr_status fwr_imu_calibrate(const fwr_imu_log *log, const fwr_tracked_frames *frames,
                             const fwr_imu_model *guess, bool has_axes, double max_offset,
                             fwr_imu_calibration *result) {
    problem *p = calloc(1, sizeof *p);

    *result = (fwr_imu_calibration){.model = *guess};
    if (!p)
        return fwr_out_of_memory();
    p->log = log;

    const fwr_status status = solve(p, frames, max_offset, result);
    free(p->attitudes.items);
    free(p);

    /* A turn about one axis cannot give the axes, but it can refute them. */
    if (result->verdict == FWR_IMU_QUIET && has_axes &&
        !fwr_imu_has_same_axes(guess, &result->model))
        result->verdict = FWR_IMU_DISAGREES;
    if (result->verdict == FWR_IMU_QUIET)
        result->model.axes = guess->axes;
    else if (result->verdict != FWR_IMU_AGREES)
        result->model = *guess;
    return status;
}
