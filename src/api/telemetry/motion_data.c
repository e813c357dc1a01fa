/* Joins the telemetry of a recording's files into one log. */
#include "api/telemetry/motion_data.h"

#include "base/log.h"
#include "camera/imu_axes.h"

/* A camera's sensors may run this much faster or slower than its frames' timestamps say. */
#define MAX_DRIFT 5e-4

/* Takes a file's times to the recording's. */
typedef struct time_map {
    double start, scale;
} time_map;

static size_t count_of(const fwr_telemetry *t, fwr_series_kind kind) {
    return t->series[kind].count;
}

static void add_series(fwr_bytes *to, const fwr_telemetry *t, fwr_series_kind kind, time_map map) {
    for (size_t i = 0; i < count_of(t, kind); i++) {
        const double *row = fwr_telemetry_row(t, kind, i);

        fwr_imu_add(to, map.start + map.scale * row[0], fwr_vec_of(row + 1));
    }
}

static void add_attitudes(fwr_motion_data *data, const fwr_telemetry *t, time_map map) {
    for (size_t i = 0; i + 1 < count_of(t, FWR_SERIES_ORIENTATION); i++) {
        fwr_quat attitudes[2], inverses[2];
        double times[2];

        for (size_t j = 0; j < 2; j++) {
            const double *row = fwr_telemetry_row(t, FWR_SERIES_ORIENTATION, i + j);

            times[j] = map.start + map.scale * row[0];
            attitudes[j] = fwr_quat_normalize((fwr_quat){row[1], fwr_vec_of(row + 2)});
            inverses[j] = fwr_quat_inverse(attitudes[j]);
        }
        fwr_imu_add_attitudes(&data->log, times, attitudes);
        fwr_imu_add_attitudes(&data->inverse_log, times, inverses);
    }
}

/* The seconds that are shown in one of the log's, by what it has logged for each frame. Over a long
 * recording, the few millionths between them come to a frame or more. */
static double measure_scale(const fwr_telemetry *t, double frame_rate) {
    const fwr_series_kind kind =
        count_of(t, FWR_SERIES_FRAME_TIME) ? FWR_SERIES_FRAME_TIME : FWR_SERIES_EXPOSURE;
    double logged = 0, shown = 0;

    for (size_t i = 1; i < count_of(t, kind); i++) {
        const double before = *fwr_telemetry_row(t, kind, i - 1);
        const double interval = *fwr_telemetry_row(t, kind, i) - before;

        if (before >= 0) {
            logged += interval;
            shown += round(interval * frame_rate) / frame_rate;
        }
    }
    return fabs(shown - logged) < MAX_DRIFT * logged ? shown / logged : 1;
}

static void set_axes(fwr_imu_model *model, const double axes[3][3]) {
    const fwr_vec given[2] = {fwr_vec_of(axes[0]), fwr_vec_of(axes[1])};

    model->mirrored = fwr_vec_dot(fwr_vec_cross(given[0], given[1]), fwr_vec_of(axes[2])) < 0;

    const fwr_vec x = fwr_vec_scale(given[0], model->mirrored ? -1 : 1);
    const fwr_vec y = fwr_vec_scale(given[1], model->mirrored ? -1 : 1);
    const fwr_quat swing = fwr_quat_between((fwr_vec){1, 0, 0}, x);
    const fwr_vec swung = fwr_quat_rotate(swing, (fwr_vec){0, 1, 0});
    const double twist = atan2(fwr_vec_dot(fwr_vec_cross(swung, y), x), fwr_vec_dot(swung, y));
    model->axes = fwr_quat_multiply(fwr_quat_exp(fwr_vec_scale(x, twist)), swing);
}

static void guess_model(fwr_motion_data *data, const fwr_telemetry *t) {
    double axes[3][3];

    data->guess = (fwr_imu_model){.axes = FWR_NO_ROTATION, .scale = 1};
    if (fabs(t->readout_time) < 0.1)
        data->guess.readout = t->readout_time;
    data->has_axes = !data->outside && fwr_imu_axes(t, axes);
    if (data->has_axes)
        set_axes(&data->guess, axes);
}

/* A GoPro's time-lapse keeps one sample for each frame, which does not tell how far it turned. */
static bool has_sparse_rates(const fwr_motion_data *data, const fwr_telemetry *t) {
    return data->clock->times.size &&
           count_of(t, FWR_SERIES_GYROSCOPE) < 2 * count_of(t, FWR_SERIES_FRAME_TIME);
}

static fwr_status add_samples(fwr_motion_data *data, const fwr_telemetry *t, time_map map) {
    if (fwr_motion_data_is_empty(data))
        guess_model(data, t);

    if (data->log.fused || !count_of(t, FWR_SERIES_GYROSCOPE)) {
        if (data->log.fused || !data->log.rates.size)
            add_attitudes(data, t, map);
    } else if (!has_sparse_rates(data, t)) {
        add_series(&data->log.rates, t, FWR_SERIES_GYROSCOPE, map);
    }
    add_series(&data->log.accelerations, t, FWR_SERIES_ACCELEROMETER, map);

    FWR_TRY(fwr_bytes_status(&data->log.rates));
    FWR_TRY(fwr_bytes_status(&data->log.accelerations));
    return fwr_bytes_status(&data->inverse_log.rates);
}

fwr_status fwr_motion_data_add_file(fwr_motion_data *data, const fwr_telemetry *t, double start) {
    const double scale = data->clock->times.size ? 1 : measure_scale(t, data->clock->frame_rate);

    return add_samples(data, t, (time_map){start, scale});
}

/* A logger may count from when it was switched on, or from 1970. */
static double outside_start(const fwr_telemetry *t) {
    const fwr_series_kind kind =
        count_of(t, FWR_SERIES_GYROSCOPE) ? FWR_SERIES_GYROSCOPE : FWR_SERIES_ORIENTATION;
    const double first = count_of(t, kind) ? *fwr_telemetry_row(t, kind, 0) : 0;

    return fabs(first) > 10 ? -first : 0;
}

fwr_status fwr_motion_data_read_outside(fwr_motion_data *data, const char *path,
                                        const fwr_log *log) {
    fwr_telemetry *t;

    data->name = path;
    data->outside = true;
    FWR_TRY(fwr_telemetry_read(fwr_telemetry_params(.url = path), &t));
    if (t->damage[0])
        fwr_warn(log, "%s: %s", path, t->damage);

    const fwr_status status = add_samples(data, t, (time_map){outside_start(t), 1});
    fwr_telemetry_destroy(t);
    if (status == FWR_OK && fwr_imu_count(&data->log.rates) < 2)
        return fwr_fail(FWR_ERR_INPUT,
                        "%s has no samples of a gyroscope; give a .gcsv log that has some", path);
    return status;
}

void fwr_motion_data_free(fwr_motion_data *data) {
    fwr_imu_log_free(&data->log);
    fwr_imu_log_free(&data->inverse_log);
}
