/* Integrates a gyroscope's rates, which change linearly from sample to sample. */
#include "motion/attitude.h"

#include "base/arith.h"
#include "base/error.h"

#include <stdlib.h>

/* Seconds between two samples, past which the log has a gap. */
#define MAX_INTERVAL 0.25

/* A time-lapse may span days, and a damaged log any time at all. */
#define MAX_ATTITUDES 4e6

fwr_status fwr_attitudes_create(double from, double to, fwr_attitudes *attitudes) {
    const double seconds = fmax(to - from, 0);
    const double rate = fmin(FWR_ATTITUDE_RATE, MAX_ATTITUDES / (seconds + 1));
    const size_t count = (size_t)(seconds * rate) + 2;

    *attitudes = (fwr_attitudes){from, rate, count, malloc(count * sizeof(fwr_quat))};
    return attitudes->items ? FWR_OK : fwr_out_of_memory();
}

/* The sensor's turn between two times, which lie between `after` and the sample before it. */
static fwr_vec turn_between(const fwr_imu_log *log, const fwr_imu_model *model, size_t after,
                            double from, double to) {
    if (after == 0 || after >= fwr_imu_count(&log->rates))
        return (fwr_vec){0};

    const fwr_imu_sample *b = fwr_imu_samples(&log->rates) + after, *a = b - 1;
    if (b->time - a->time > MAX_INTERVAL && !log->fused)
        return (fwr_vec){0};

    const fwr_vec rate =
        fwr_vec_lerp(a->value, b->value, ((from + to) / 2 - a->time) / (b->time - a->time));
    return fwr_vec_scale(fwr_vec_add(rate, model->bias, -1),
                         (to - from) * (model->mirrored ? -model->scale : model->scale));
}

void fwr_attitudes_integrate(fwr_attitudes *attitudes, const fwr_imu_log *log,
                             const fwr_imu_model *model) {
    const fwr_imu_sample *samples = fwr_imu_samples(&log->rates);
    const size_t count = fwr_imu_count(&log->rates);
    size_t after = fwr_imu_find(&log->rates, attitudes->start);
    fwr_quat sensor = FWR_NO_ROTATION;
    double time = attitudes->start;

    for (size_t i = 0; i < attitudes->count; i++) {
        const double end = fwr_attitude_time(attitudes, i);

        while (time < end) {
            const bool passes_sample = after < count && samples[after].time <= end;
            const double next = passes_sample ? samples[after].time : end;

            sensor = fwr_quat_multiply(sensor,
                                       fwr_quat_exp(turn_between(log, model, after, time, next)));
            time = next;
            after += passes_sample;
        }
        sensor = fwr_quat_normalize(sensor);
        attitudes->items[i] = (fwr_quat){sensor.w, fwr_quat_rotate(model->axes, sensor.v)};
    }
}

fwr_quat fwr_attitude_at(const fwr_attitudes *attitudes, double time) {
    const double position = (time - attitudes->start) * attitudes->rate;
    const double inside = position > 0 ? FWR_MIN(position, (double)attitudes->count - 1) : 0;
    const size_t first = FWR_MIN((size_t)inside, attitudes->count - 2);
    const fwr_quat a = attitudes->items[first], b = attitudes->items[first + 1];
    const double share = inside - (double)first;

    return fwr_quat_normalize((fwr_quat){a.w + share * (b.w - a.w), fwr_vec_lerp(a.v, b.v, share)});
}
