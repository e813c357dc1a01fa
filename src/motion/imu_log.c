/* Builds and searches a log of motion. */
#include "motion/imu_log.h"

#define MAX_VALUE 1e4

/* Seconds. A rate holds between two samples, which lie this far inside its interval. */
#define INSET 1e-7

void fwr_imu_add(fwr_bytes *series, double time, fwr_vec value) {
    const size_t count = fwr_imu_count(series);

    if (fwr_vec_length(value) < MAX_VALUE && isfinite(time) &&
        (!count || time > fwr_imu_samples(series)[count - 1].time))
        fwr_bytes_add(series, &(fwr_imu_sample){time, value}, sizeof(fwr_imu_sample));
}

void fwr_imu_add_attitudes(fwr_imu_log *log, const double times[2], const fwr_quat attitudes[2]) {
    const fwr_vec rate =
        fwr_vec_scale(fwr_quat_difference(attitudes[0], attitudes[1]), 1 / (times[1] - times[0]));

    for (int i = 0; i < 3 && !log->rates.size; i++)
        log->world_axes[i] = fwr_quat_rotate(fwr_quat_inverse(attitudes[0]), FWR_AXIS(i));
    log->fused = true;
    fwr_imu_add(&log->rates, times[0] + INSET, rate);
    fwr_imu_add(&log->rates, times[1] - INSET, rate);
}

size_t fwr_imu_find(const fwr_bytes *series, double time) {
    size_t low = 0, high = fwr_imu_count(series);

    while (low < high) {
        const size_t middle = low + (high - low) / 2;

        if (fwr_imu_samples(series)[middle].time > time)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

double fwr_imu_log_end(const fwr_imu_log *log) {
    const fwr_bytes *series = log->rates.size ? &log->rates : &log->accelerations;

    return fwr_imu_samples(series)[fwr_imu_count(series) - 1].time;
}

double fwr_imu_shake(const fwr_imu_log *log, double from, double to) {
    const size_t first = fwr_imu_find(&log->rates, from), end = fwr_imu_find(&log->rates, to);
    fwr_vec sum = {0};
    double squares = 0;

    if (first >= end)
        return 0;
    for (size_t i = first; i < end; i++) {
        const fwr_vec rate = fwr_imu_samples(&log->rates)[i].value;

        sum = fwr_vec_add(sum, rate, 1);
        squares += fwr_vec_dot(rate, rate);
    }

    const double count = (double)(end - first);
    return sqrt(fmax(squares - fwr_vec_dot(sum, sum) / count, 0) / count);
}

void fwr_imu_log_free(fwr_imu_log *log) {
    fwr_bytes_free(&log->rates);
    fwr_bytes_free(&log->accelerations);
}
