/* Adds up the turns between frames, and smooths them under a Hann window. Unlike a recursive
 * filter that forgets completely, so a part of a job continues the part before it exactly. */
#include "motion/picture_stabilizer.h"

#include "base/arith.h"
#include "base/error.h"

#include <stdlib.h>

enum {
    MAX_FRAME_RATE = 480
};

/* Sums for the regression that gives the readout time, in intervals between frames. */
typedef struct readout_sums {
    double product, square;
} readout_sums;

typedef struct frame {
    double time, interval; /* since the frame before */
    fwr_quat attitude;     /* from the rig to a world that is arbitrary, and drifts */
    readout_sums readout;
} frame;

struct fwr_picture_stabilizer {
    bool locked;
    fwr_quat level;         /* from a level world, with the first heading, to that one */
    fwr_relative_pose pose; /* that led to the latest frame */
    fwr_relative_pose first_pose;
    fwr_shutter_curve shutter; /* of the latest frame */
    fwr_patch_history history;
    frame past; /* stands in for all frames before the first */
    long long count;
    int capacity;
    frame frames[]; /* a ring */
};

fwr_status fwr_picture_stabilizer_create(double frame_rate, bool locked,
                                         fwr_picture_stabilizer **stabilizer) {
    const int capacity = (int)(2 * FWR_PICTURE_WINDOW * FWR_CLAMP(frame_rate, 30, MAX_FRAME_RATE));
    fwr_picture_stabilizer *s = calloc(1, sizeof *s + (size_t)capacity * sizeof(frame));

    *stabilizer = s;
    if (!s)
        return fwr_out_of_memory();
    s->locked = locked;
    s->level = s->past.attitude = FWR_NO_ROTATION;
    s->capacity = capacity;
    return FWR_OK;
}

void fwr_picture_stabilizer_destroy(fwr_picture_stabilizer *stabilizer) {
    free(stabilizer);
}

/* The frame that is `age` frames old. `past` is the one before the oldest. */
static const frame *frame_at(const fwr_picture_stabilizer *s, int age) {
    if (age >= FWR_MIN(s->count, s->capacity))
        return &s->past;
    return &s->frames[(s->count - 1 - age) % s->capacity];
}

/* The share of a Hann window that lies before a point of it, from 0 to 1. */
static double window_before(double point) {
    return point >= 1 ? 1 : point - sin(2 * M_PI * point) / (2 * M_PI);
}

/* The next frame that counts, from the latest back, and its weight; NULL after the last. */
typedef struct window_walk {
    int age;
    double seconds, covered, weight;
} window_walk;

static const frame *walk_back(const fwr_picture_stabilizer *s, window_walk *walk) {
    const frame *f = frame_at(s, walk->age);

    if (walk->covered >= 1)
        return NULL;

    const double end = frame_at(s, 0)->time - f->time + f->interval / 2;
    const double covered = f == &s->past ? 1 : window_before(end / walk->seconds);
    walk->weight = covered - walk->covered;
    walk->covered = covered;
    walk->age++;
    return f;
}

/* Levels the world by the mean of the rig's up, and returns the mean heading in it. */
static double smooth(fwr_picture_stabilizer *s, double seconds) {
    window_walk walk = {.seconds = seconds};
    double heading = 0, mean = 0;
    fwr_vec up = {0};

    for (const frame *f; (f = walk_back(s, &walk));)
        up = fwr_vec_add(up, fwr_quat_rotate(f->attitude, FWR_UP), walk.weight);
    if (fwr_vec_length(up) > 0)
        s->level = fwr_quat_normalize(fwr_quat_multiply(
            fwr_quat_between(fwr_quat_rotate(s->level, FWR_UP), fwr_vec_unit(up)), s->level));

    walk = (window_walk){.seconds = seconds};
    for (const frame *f; (f = walk_back(s, &walk));) {
        const fwr_quat levelled = fwr_quat_multiply(fwr_quat_inverse(s->level), f->attitude);

        heading = fwr_unwrap(fwr_heading_of(levelled), heading);
        mean += walk.weight * heading;
    }
    return mean;
}

static readout_sums readout_sums_of(const fwr_picture_stabilizer *s) {
    readout_sums sums = {0};

    for (int age = 0;; age++) {
        const frame *f = frame_at(s, age);

        if (f != &s->past && frame_at(s, 0)->time - f->time > FWR_PICTURE_WINDOW)
            return sums;
        sums.product += f->readout.product;
        sums.square += f->readout.square;
        if (f == &s->past)
            return sums;
    }
}

/* With too little shake to tell, it tends to zero, and then hardly matters. */
static double readout_of(const fwr_picture_stabilizer *s) {
    const readout_sums sums = readout_sums_of(s);

    return FWR_CLAMP(sums.product / (sums.square + 0.1 * FWR_DEGREE * FWR_DEGREE), -1, 1);
}

/* The turn grows from row to row as it does from frame to frame, but over the readout. So the mean
 * slope of two turns is the readout times their difference, less a term for their curvature. */
static readout_sums compare_turns(const fwr_relative_pose *before, const fwr_relative_pose *after) {
    const fwr_vec growth = fwr_vec_add(after->turn[0], before->turn[0], -1);
    const fwr_vec bend = fwr_vec_add(after->turn[2], before->turn[2], -1);
    const fwr_vec slope = fwr_vec_scale(fwr_vec_add(after->turn[1], before->turn[1], 1), 0.5);
    const double r = after->readout;

    if (!before->found || !after->found)
        return (readout_sums){0};
    return (readout_sums){fwr_vec_dot(growth, fwr_vec_add(slope, bend, -r / (6 * (r * r + 0.01)))),
                          fwr_vec_dot(growth, growth)};
}

/* The turn is added at the row where it was measured. Where points are in only a part of the lens,
 * errors of the shutter's curve then do not add up, and leave that part steady. */
static fwr_quat next_attitude(const fwr_picture_stabilizer *s, const fwr_relative_pose *pose,
                              const fwr_shutter_curve *shutter) {
    fwr_quat attitude = frame_at(s, 0)->attitude;

    if (!pose->found)
        return attitude;
    attitude = fwr_quat_multiply(attitude, fwr_shutter_curve_at(&s->shutter, pose->row));
    attitude = fwr_quat_multiply(attitude, fwr_quat_exp(fwr_relative_pose_turn(pose)));
    return fwr_quat_normalize(
        fwr_quat_multiply(attitude, fwr_quat_inverse(fwr_shutter_curve_at(shutter, pose->row))));
}

fwr_frame_motion fwr_picture_stabilizer_next(fwr_picture_stabilizer *s, double time,
                                             const fwr_correspondence *points) {
    const frame *last = frame_at(s, 0);
    frame f = {.time = time, .attitude = FWR_NO_ROTATION};
    fwr_shutter_curve shutter = fwr_relative_pose_shutter(&s->first_pose, 0);

    if (s->count > 0) {
        const double interval = FWR_MAX(time - last->time, 1e-4);
        /* A live job may have dropped frames in between. */
        const double steps = s->count > 1 ? FWR_MAX(round(interval / last->interval), 1) : 1;
        const fwr_relative_pose pose =
            fwr_relative_pose_find(points, readout_of(s) / steps, &s->history, NULL);

        f.time = last->time + interval;
        f.interval = interval;
        shutter = fwr_relative_pose_shutter(&pose, 1);
        f.attitude = next_attitude(s, &pose, &shutter);
        if (fabs(interval - last->interval) < interval / 4)
            f.readout = compare_turns(&s->pose, &pose);
        s->pose = pose;
        if (s->count == 1)
            s->first_pose = pose;
    }
    s->frames[s->count++ % s->capacity] = f;
    s->shutter = shutter;

    const double heading = smooth(s, FWR_PICTURE_WINDOW);
    const fwr_quat steady = fwr_quat_multiply(s->level, fwr_quat_yaw(s->locked ? 0 : heading));
    return (fwr_frame_motion){fwr_quat_multiply(fwr_quat_inverse(f.attitude), steady), shutter};
}

void fwr_picture_stabilizer_rewind(fwr_picture_stabilizer *s) {
    if (s->count > 1) {
        const double seconds = frame_at(s, 0)->time - s->frames[0].time;
        const double heading = smooth(s, FWR_MIN(seconds, FWR_PICTURE_WINDOW));

        s->first_pose.readout = readout_of(s);
        s->level = fwr_quat_multiply(s->level, fwr_quat_yaw(heading));
        s->past = (frame){.attitude = s->level, .readout = readout_sums_of(s)};
    }
    s->pose = (fwr_relative_pose){0};
    s->count = 0;
}
