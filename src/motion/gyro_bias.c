/* A bias turns the world that the gyroscope holds still, and gravity drifts in it. That drift is
 * fitted under a Hann window, which keeps the steps of a walk out. */
#include "motion/gyro_bias.h"

#include "base/arith.h"
#include "base/cholesky.h"
#include "base/error.h"

#include <stdlib.h>

/* Standard deviations: of the bias that is left, in rad/s; and of the tilt that speeding up and
 * turning feign, which lasts so many seconds. */
#define BIAS_SPREAD (0.3 * FWR_DEGREE)
#define TILT_SPREAD (1 * FWR_DEGREE)
#define TILT_SECONDS 3.0

typedef struct sample {
    double weight;
    fwr_vec force;    /* in the gyroscope's world */
    fwr_vec turns[3]; /* of that world, for a unit of bias about each of the rig's axes */
} sample;

/* Moves `s` on to an acceleration that is not the log's first. */
static void advance(sample *s, const fwr_imu_sample *next, const fwr_attitudes *attitudes,
                    const fwr_imu_model *model) {
    const double seconds = (double)(attitudes->count - 1) / attitudes->rate;
    const double sine = sin(M_PI * (next->time - attitudes->start) / seconds);
    const fwr_quat attitude = fwr_attitude_at(attitudes, next->time);

    s->weight = sine * sine;
    s->force = fwr_quat_rotate(attitude, fwr_imu_to_rig(model, next->value));
    for (int i = 0; i < 3; i++)
        s->turns[i] = fwr_vec_add(s->turns[i], fwr_quat_rotate(attitude, FWR_AXIS(i)),
                                  next->time - next[-1].time);
}

static sample mean_of(const fwr_imu_sample *first, const fwr_imu_sample *end,
                      const fwr_attitudes *attitudes, const fwr_imu_model *model) {
    sample s = {0}, mean = {.weight = 1e-30};

    for (const fwr_imu_sample *next = first; next < end; next++) {
        advance(&s, next, attitudes, model);
        mean.weight += s.weight;
        mean.force = fwr_vec_lerp(mean.force, s.force, s.weight / mean.weight);
        for (int i = 0; i < 3; i++)
            mean.turns[i] = fwr_vec_lerp(mean.turns[i], s.turns[i], s.weight / mean.weight);
    }
    return mean;
}

static void fit(const fwr_bytes *series, const fwr_attitudes *attitudes, double seconds,
                fwr_imu_model *model) {
    const fwr_imu_sample *samples = fwr_imu_samples(series);
    const fwr_imu_sample *first = samples + fwr_imu_find(series, attitudes->start) + 1;
    const fwr_imu_sample *end = samples + fwr_imu_find(series, attitudes->start + seconds);
    const sample mean = mean_of(first, end, attitudes, model);
    const double spread = TILT_SPREAD * fwr_vec_length(mean.force) / BIAS_SPREAD;
    float normal[9] = {1, 0, 0, 0, 1, 0, 0, 0, 1}, bias[3] = {0};
    sample s = {0};

    if (!(spread > 0))
        return;
    for (const fwr_imu_sample *next = first; next < end; next++) {
        fwr_vec slopes[3];

        advance(&s, next, attitudes, model);

        const double weight =
            s.weight / mean.weight * seconds / (2 * TILT_SECONDS * spread * spread);
        for (int i = 0; i < 3; i++) {
            slopes[i] = fwr_vec_cross(fwr_vec_add(s.turns[i], mean.turns[i], -1), mean.force);
            bias[i] += (float)(weight * fwr_vec_dot(slopes[i], s.force));
            for (int j = 0; j <= i; j++)
                normal[3 * i + j] += (float)(weight * fwr_vec_dot(slopes[i], slopes[j]));
        }
    }
    if (!fwr_cholesky_factor(normal, 3))
        return;
    fwr_cholesky_solve(normal, 3, bias);
    model->bias = fwr_vec_add(
        model->bias,
        fwr_quat_rotate(fwr_quat_inverse(model->axes), (fwr_vec){bias[0], bias[1], bias[2]}),
        (model->mirrored ? -1 : 1) / model->scale);
}

fwr_status fwr_gyro_bias_refine(const fwr_imu_log *log, double from, double to,
                                fwr_imu_model *model) {
    /* The fit is linear in the drift, so a short span comes first. */
    static const double spans[] = {20, 120};

    if (log->fused || !log->rates.size || !log->accelerations.size)
        return FWR_OK;
    for (int i = 0; i < FWR_COUNT(spans); i++) {
        const double seconds = fmin(to - from, spans[i]);
        fwr_attitudes attitudes;

        FWR_TRY(fwr_attitudes_create(from, from + seconds, &attitudes));
        fwr_attitudes_integrate(&attitudes, log, model);
        fit(&log->accelerations, &attitudes, seconds, model);
        free(attitudes.items);
    }
    return FWR_OK;
}
