/* Tries each offset, and at each finds the best axes in closed form, by Horn's method. */
#include "motion/imu_search.h"

#include "base/arith.h"
#include "base/error.h"

#include <stdlib.h>
#include <string.h>

#define OFFSET_STEP 0.005 /* seconds */

/* The old axes count as much as a shake of this many rad/s about each. */
#define PRIOR_RATE (0.5 * FWR_DEGREE)

/* Shares of the turns' energy. Misfits below the first are alike, since the offset is rough; one
 * below the second ends the search. */
#define MISFIT_FLOOR 0.02
#define GOOD_MISFIT 0.03

/* A periodic shake also fits half a period off with the other handedness, which is rare. */
#define MIRROR_PENALTY 1.5

enum {
    SQUARINGS = 18
};

typedef struct search {
    const fwr_seen_turn *turns;
    int count;
    fwr_imu_model prior;
    fwr_attitudes sensor;

    fwr_imu_model best;
    double misfit, cost;
} search;

/* The sum of the products of two lists of vectors: rows are the sensor's, columns the rig's. */
typedef struct covariance {
    fwr_vec rows[3];
    double energy; /* the sum of all their squares */
} covariance;

static void add_pair(covariance *c, fwr_vec sensor, fwr_vec rig, double weight) {
    c->rows[0] = fwr_vec_add(c->rows[0], rig, weight * sensor.x);
    c->rows[1] = fwr_vec_add(c->rows[1], rig, weight * sensor.y);
    c->rows[2] = fwr_vec_add(c->rows[2], rig, weight * sensor.z);
    c->energy += weight * (fwr_vec_dot(sensor, sensor) + fwr_vec_dot(rig, rig));
}

static covariance covariance_at(const search *s, double offset) {
    const double prior = PRIOR_RATE * (s->turns->to - s->turns->from);
    covariance c = {0};

    for (const fwr_seen_turn *seen = s->turns; seen < s->turns + s->count; seen++)
        add_pair(
            &c,
            fwr_quat_difference(
                fwr_attitude_at(&s->sensor,
                                fwr_imu_time(&s->prior, seen->from, seen->row) + offset),
                fwr_attitude_at(&s->sensor, fwr_imu_time(&s->prior, seen->to, seen->row) + offset)),
            seen->turn, 1);
    for (int i = 0; i < 3; i++)
        add_pair(&c, FWR_AXIS(i), fwr_imu_to_rig(&s->prior, FWR_AXIS(i)), s->count * prior * prior);
    return c;
}

/* The eigenvector of a positive matrix's largest eigenvalue: any column of a high power of it. */
static fwr_quat dominant_vector(double m[4][4]) {
    int column = 0;

    for (int round = 0; round < SQUARINGS; round++) {
        const double trace = m[0][0] + m[1][1] + m[2][2] + m[3][3], scale = 1 / (trace * trace);
        double square[4][4];

        for (int i = 0; i < 16; i++) {
            const double *a = m[i / 4], *b = m[i % 4];

            square[i / 4][i % 4] = (a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]) * scale;
        }
        memcpy(m, square, sizeof square);
    }
    for (int i = 1; i < 4; i++)
        column = m[i][i] > m[column][column] ? i : column;
    return fwr_quat_normalize((fwr_quat){m[column][0], fwr_vec_of(&m[column][1])});
}

/* Returns the share of the energy that the best rotation leaves. */
static double best_rotation(const covariance *c, bool mirrored, fwr_quat *rotation) {
    const double sign = mirrored ? -1 : 1, e = c->energy / 2;
    const fwr_vec x = fwr_vec_scale(c->rows[0], sign), y = fwr_vec_scale(c->rows[1], sign),
                  z = fwr_vec_scale(c->rows[2], sign);
    double m[4][4] = {{e + x.x + y.y + z.z, y.z - z.y, z.x - x.z, x.y - y.x},
                      {y.z - z.y, e + x.x - y.y - z.z, x.y + y.x, z.x + x.z},
                      {z.x - x.z, x.y + y.x, e - x.x + y.y - z.z, y.z + z.y},
                      {x.y - y.x, z.x + x.z, y.z + z.y, e - x.x - y.y + z.z}};

    *rotation = dominant_vector(m);

    const double agreement = fwr_vec_dot(fwr_quat_rotate(*rotation, (fwr_vec){1, 0, 0}), x) +
                             fwr_vec_dot(fwr_quat_rotate(*rotation, (fwr_vec){0, 1, 0}), y) +
                             fwr_vec_dot(fwr_quat_rotate(*rotation, (fwr_vec){0, 0, 1}), z);
    return 2 * (1 - agreement / e);
}

static void try_offset(search *s, double offset, double penalty) {
    const covariance c = covariance_at(s, offset);

    for (int mirrored = 0; mirrored < 2; mirrored++) {
        fwr_quat axes;
        const double misfit = best_rotation(&c, mirrored, &axes);
        const double cost = (misfit + MISFIT_FLOOR) * penalty *
                            (mirrored != s->prior.mirrored ? MIRROR_PENALTY : 1);

        if (cost < s->cost) {
            s->misfit = misfit;
            s->cost = cost;
            s->best.axes = axes;
            s->best.mirrored = mirrored;
            s->best.offset = s->prior.offset + offset;
        }
    }
}

fwr_status fwr_imu_search(const fwr_imu_log *log, const fwr_seen_turn *turns, int count,
                          double max_offset, fwr_imu_model *model) {
    const fwr_imu_model raw = {.axes = FWR_NO_ROTATION, .bias = model->bias, .scale = model->scale};
    search s = {turns,           count, .prior = *model, .best = *model, .misfit = INFINITY,
                .cost = INFINITY};

    FWR_TRY(fwr_attitudes_create(fwr_imu_time(model, turns->from, 0) - max_offset,
                                 fwr_imu_time(model, turns[count - 1].to, 0) + max_offset,
                                 &s.sensor));
    fwr_attitudes_integrate(&s.sensor, log, &raw);

    /* Nearer offsets are likelier, and far ones are tried only if those fit badly. */
    for (int step = 0; step * OFFSET_STEP <= max_offset; step++) {
        const double offset = step * OFFSET_STEP, penalty = 1 + log1p(offset / 0.1) / 4;

        if (offset > 1 && s.misfit < GOOD_MISFIT)
            break;
        try_offset(&s, offset, penalty);
        try_offset(&s, -offset, penalty);
    }
    free(s.sensor.items);
    *model = s.best;
    return FWR_OK;
}
