/* Levels the integrated attitudes by gravity, and smooths their heading.
 *
 * In the axes of a world that the gyroscope holds still, an accelerometer's mean is gravity plus
 * the change of velocity over the time taken. So a wide window removes the steps of a walk, and one
 * that is symmetric lags behind no drift. */
#include "motion/gyro_stabilizer.h"

#include "base/arith.h"
#include "base/error.h"
#include "motion/gyro_bias.h"

#include <stdlib.h>

/* Seconds: the standard deviations of two Gaussian windows, and the time over which the ends of the
 * accelerometer's log fade, so that no step is cut in half. */
#define GRAVITY_WINDOW 4.0
#define HEADING_WINDOW 1.5
#define FADE 1.5

enum {
    MAX_BIN_RATE = 10, /* a second */
    ATTITUDES_PER_BIN = FWR_ATTITUDE_RATE / MAX_BIN_RATE,
    MAX_REACH = (int)(4 * GRAVITY_WINDOW * MAX_BIN_RATE),
};

/* Each value is a weighted sum, until smooth() has made it a mean. */
typedef struct bin {
    fwr_vec value;
    double weight;
} bin;

struct fwr_gyro_stabilizer {
    fwr_imu_model model;
    bool locked;
    fwr_attitudes attitudes; /* in a level world */
    size_t bin_count;
    bin *bins, *sums; /* `bins` ends as the smooth heading, in x */
};

static double bin_rate(const fwr_gyro_stabilizer *s) {
    return s->attitudes.rate / ATTITUDES_PER_BIN;
}

static double bin_position(const fwr_gyro_stabilizer *s, double time) {
    const double position = (time - s->attitudes.start) * bin_rate(s);

    return position > 0 ? FWR_MIN(position, (double)s->bin_count - 1.001) : 0;
}

static void add_to_sums(fwr_gyro_stabilizer *s, double time, fwr_vec value, double weight) {
    const double position = bin_position(s, time), share = position - floor(position);
    bin *pair = &s->sums[(size_t)position];

    for (int i = 0; i < 2; i++) {
        const double own = weight * (i ? share : 1 - share);

        pair[i] = (bin){fwr_vec_add(pair[i].value, value, own), pair[i].weight + own};
    }
}

/* From `sums`, which it clears, to `bins`. A bin with no samples in reach has no weight. */
static void smooth(fwr_gyro_stabilizer *s, double seconds) {
    const long count = (long)s->bin_count, reach = (long)(4 * seconds * bin_rate(s));
    double window[MAX_REACH + 1];

    for (long i = 0; i <= reach; i++)
        window[i] = exp(-pow((double)i / (seconds * bin_rate(s)), 2) / 2);

    for (long i = 0; i < count; i++) {
        bin sum = {0};

        for (long j = FWR_MAX(i - reach, 0); j < FWR_MIN(i + reach + 1, count); j++) {
            sum.value = fwr_vec_add(sum.value, s->sums[j].value, window[labs(j - i)]);
            sum.weight += s->sums[j].weight * window[labs(j - i)];
        }
        s->bins[i] = (bin){fwr_vec_scale(sum.value, 1 / (sum.weight + 1e-300)), sum.weight};
    }
    for (long i = 0; i < count; i++)
        s->sums[i] = (bin){0};
}

static fwr_vec smooth_at(const fwr_gyro_stabilizer *s, double time) {
    const double position = bin_position(s, time);
    const bin *pair = &s->bins[(size_t)position];

    return fwr_vec_lerp(pair[0].value, pair[1].value, position - floor(position));
}

static double time_of(const fwr_gyro_stabilizer *s, size_t attitude) {
    return fwr_attitude_time(&s->attitudes, attitude);
}

static void add_accelerations(fwr_gyro_stabilizer *s, const fwr_bytes *series) {
    const fwr_imu_sample *samples = fwr_imu_samples(series);
    const size_t first = fwr_imu_find(series, s->attitudes.start - 1 / s->attitudes.rate);
    const size_t end = fwr_imu_find(series, time_of(s, s->attitudes.count));

    for (size_t i = first; i < end; i++) {
        const double time = samples[i].time;
        const double inside = fmin(time - samples[first].time, samples[end - 1].time - time) / FADE;
        const double fade = inside < 1 ? inside * inside * (3 - 2 * inside) + 1e-9 : 1;

        add_to_sums(s, time,
                    fwr_quat_rotate(fwr_attitude_at(&s->attitudes, time),
                                    fwr_imu_to_rig(&s->model, samples[i].value)),
                    fade);
    }
}

/* Makers disagree on which axis of their world is up, so it is the one nearest to the rig's. */
static fwr_vec fused_up(const fwr_gyro_stabilizer *s, const fwr_imu_log *log) {
    const fwr_quat first = fwr_attitude_at(&s->attitudes, fwr_imu_samples(&log->rates)->time);
    fwr_vec mean = {0}, best = {0};

    for (size_t i = 0; i < s->attitudes.count; i += ATTITUDES_PER_BIN)
        mean = fwr_vec_add(mean, fwr_quat_rotate(s->attitudes.items[i], FWR_UP), 1);
    for (int i = 0; i < 6; i++) {
        const fwr_vec axis = fwr_vec_scale(log->world_axes[i / 2], i % 2 ? -1 : 1);
        const fwr_vec up = fwr_quat_rotate(first, fwr_imu_to_rig(&s->model, axis));

        if (fwr_vec_dot(up, mean) > fwr_vec_dot(best, mean))
            best = up;
    }
    return best;
}

/* Puts the direction that is up, in the gyroscope's world, into `bins`. */
static void find_up(fwr_gyro_stabilizer *s, const fwr_imu_log *log) {
    if (log->accelerations.size) {
        add_accelerations(s, &log->accelerations);
    } else {
        const fwr_vec fused = log->fused ? fused_up(s, log) : FWR_UP;

        for (size_t i = 0; i < s->attitudes.count; i++)
            add_to_sums(s, time_of(s, i),
                        log->fused ? fused : fwr_quat_rotate(s->attitudes.items[i], FWR_UP), 1);
    }
    smooth(s, GRAVITY_WINDOW);
}

/* That world drifts anywhere in time, so each correction starts from the one before. */
static void level(fwr_gyro_stabilizer *s) {
    fwr_quat correction = FWR_NO_ROTATION;
    size_t first = 0;

    while (first + 1 < s->bin_count && s->bins[first].weight == 0)
        first++;

    for (size_t i = 0; i < s->attitudes.count; i++) {
        const fwr_vec up =
            i < first * ATTITUDES_PER_BIN ? s->bins[first].value : smooth_at(s, time_of(s, i));

        if (fwr_vec_dot(up, up) > 1e-12)
            correction = fwr_quat_normalize(fwr_quat_multiply(
                fwr_quat_between(fwr_quat_rotate(correction, fwr_vec_unit(up)), FWR_UP),
                correction));
        s->attitudes.items[i] = fwr_quat_multiply(correction, s->attitudes.items[i]);
    }
}

static void smooth_heading(fwr_gyro_stabilizer *s) {
    double heading = 0;

    for (size_t i = 0; i < s->attitudes.count; i += ATTITUDES_PER_BIN / 10) {
        heading = fwr_unwrap(fwr_heading_of(s->attitudes.items[i]), heading);
        add_to_sums(s, time_of(s, i), (fwr_vec){.x = heading}, 1);
    }
    smooth(s, HEADING_WINDOW);
}

/* The span of the log's samples within reach of the recording. */
static void find_span(const fwr_imu_log *log, const fwr_imu_model *model, double duration,
                      double span[2]) {
    const fwr_bytes *series = log->rates.size ? &log->rates : &log->accelerations;
    const double reach = 4 * GRAVITY_WINDOW;

    span[0] = fmax(fwr_imu_samples(series)->time, fwr_imu_time(model, -reach, 0));
    span[1] = fmin(fwr_imu_log_end(log), fwr_imu_time(model, duration + reach, 0));
}

static fwr_status init(fwr_gyro_stabilizer *s, const fwr_imu_log *log, double duration) {
    double span[2];

    find_span(log, &s->model, duration, span);
    FWR_TRY(fwr_gyro_bias_refine(log, span[0], span[1], &s->model));
    FWR_TRY(fwr_attitudes_create(span[0], span[1], &s->attitudes));
    s->bin_count = s->attitudes.count / ATTITUDES_PER_BIN + 2;
    s->bins = calloc(2 * s->bin_count, sizeof *s->bins);
    if (!s->bins)
        return fwr_out_of_memory();
    s->sums = s->bins + s->bin_count;

    fwr_attitudes_integrate(&s->attitudes, log, &s->model);
    find_up(s, log);
    level(s);
    smooth_heading(s);
    return FWR_OK;
}

fwr_status fwr_gyro_stabilizer_create(const fwr_imu_log *log, const fwr_imu_model *model,
                                      double duration, bool locked,
                                      fwr_gyro_stabilizer **stabilizer) {
    fwr_gyro_stabilizer *s = calloc(1, sizeof *s);

    *stabilizer = NULL;
    if (!s)
        return fwr_out_of_memory();
    s->model = *model;
    s->locked = locked;

    const fwr_status status = init(s, log, duration);
    if (status == FWR_OK)
        *stabilizer = s;
    else
        fwr_gyro_stabilizer_destroy(s);
    return status;
}

void fwr_gyro_stabilizer_destroy(fwr_gyro_stabilizer *s) {
    if (!s)
        return;
    free(s->attitudes.items);
    free(s->bins);
    free(s);
}

typedef struct frame {
    const fwr_gyro_stabilizer *stabilizer;
    double time;
} frame;

static fwr_quat attitude_of_row(const void *user, double row) {
    const frame *f = user;

    return fwr_attitude_at(&f->stabilizer->attitudes,
                           fwr_imu_time(&f->stabilizer->model, f->time, row));
}

fwr_frame_motion fwr_gyro_stabilizer_at(const fwr_gyro_stabilizer *s, double time) {
    const frame f = {s, time};
    const double heading = smooth_at(s, fwr_imu_time(&s->model, s->locked ? 0 : time, 0)).x;

    return (fwr_frame_motion){
        fwr_quat_multiply(fwr_quat_inverse(attitude_of_row(&f, 0)), fwr_quat_yaw(heading)),
        fwr_shutter_curve_fit(attitude_of_row, &f)};
}
