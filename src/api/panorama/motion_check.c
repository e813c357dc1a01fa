/* Chooses the runs of frames that an IMU is calibrated on. */
#include "api/panorama/motion_check.h"

#include "api/camera/inputs.h"
#include "api/graph.h"

#include <stdlib.h>
#include <string.h>

#define RUN_SECONDS 1.25

/* Rad/s, RMS: enough for a good calibration, and more than a gyroscope's noise. */
#define GOOD_SHAKE (10 * FWR_DEGREE)
#define ANY_SHAKE (2 * FWR_DEGREE)

/* Seconds by which a camera's own log, and an outside one, may be off. */
#define MAX_OFFSET 1.0
#define MAX_OUTSIDE_OFFSET 30.0

/* Seconds. A tracker cannot follow frames that were taken farther apart than the first. Over less
 * than the second, two clocks do not drift apart. */
#define MAX_INTERVAL 0.15
#define MIN_DRIFT_SPAN 10.0

enum {
    MAX_ATTEMPTS = 5,
    MAX_DISAGREEMENTS = 2,
};

typedef struct check {
    const fwr_track_request *request;
    fwr_motion_data *data;
    double last_start; /* of a run that is whole */
    fwr_tracked_frames *frames;
} check;

static double shake_at(const fwr_motion_data *data, const fwr_imu_model *model, double start) {
    return fwr_imu_shake(&data->log, fwr_imu_time(model, fwr_frame_time(&data->clock, start), 0),
                         fwr_imu_time(model, fwr_frame_time(&data->clock, start + RUN_SECONDS), 0));
}

/* The first run from `from` towards `to` that shakes well, or else the one that shakes most. */
static double find_run(const fwr_motion_data *data, const fwr_imu_model *model, double from,
                       double to, double *shake) {
    const double step = copysign(RUN_SECONDS / 2, to - from);
    double best = from;

    *shake = 0;
    for (int i = 0; i <= (to - from) / step && *shake < GOOD_SHAKE; i++) {
        const double own = shake_at(data, model, from + i * step);

        if (own > FWR_MAX(*shake, ANY_SHAKE)) {
            *shake = own;
            best = from + i * step;
        }
    }
    return best;
}

bool fwr_motion_data_shakes(const fwr_motion_data *data, double seconds) {
    double shake;

    find_run(data, &data->guess, 0, fmax(seconds - RUN_SECONDS, 0), &shake);
    return shake > 0;
}

static bool take_frame(void *user, double time, const fwr_correspondence *points) {
    const check *c = user;
    fwr_tracked_frames *frames = c->frames;

    frames->times[frames->count] = fwr_frame_time(&c->data->clock, time);
    memcpy(frames->points[frames->count++], points, sizeof *frames->points);
    return frames->count < FWR_MAX_TRACKED_FRAMES;
}

static fwr_status track_run(check *c, double start) {
    const double offset = fwr_camera_decoder_params(c->request->camera, 0).offset;

    c->frames->count = 0;
    return fwr_camera_track_frames(c->request, fmax(start + offset, 0), RUN_SECONDS, take_frame, c);
}

static fwr_status calibrate_at(check *c, double start, fwr_imu_calibration *result) {
    const double max_offset = c->data->outside ? MAX_OUTSIDE_OFFSET : MAX_OFFSET;
    fwr_motion_data *data = c->data;
    fwr_imu_calibration inverse;

    FWR_TRY(track_run(c, start));
    FWR_TRY(
        fwr_imu_calibrate(&data->log, c->frames, &data->guess, data->has_axes, max_offset, result));
    if (!data->log.fused || result->verdict == FWR_IMU_UNSEEN)
        return FWR_OK;

    FWR_TRY(fwr_imu_calibrate(&data->inverse_log, c->frames, &data->guess, data->has_axes,
                              max_offset, &inverse));
    if (inverse.verdict == FWR_IMU_AGREES &&
        (result->verdict != FWR_IMU_AGREES || inverse.error < result->error)) {
        const fwr_bytes accelerations = data->log.accelerations;

        fwr_bytes_free(&data->log.rates);
        data->log = data->inverse_log;
        data->log.accelerations = accelerations;
        data->inverse_log = (fwr_imu_log){0};
        *result = inverse;
    }
    return FWR_OK;
}

/* An outside log runs on another clock, so its offset is measured again near the end. */
static fwr_status measure_drift(check *c, double first, fwr_imu_model *model) {
    fwr_imu_calibration late;
    double shake;

    if (c->last_start - first < MIN_DRIFT_SPAN)
        return FWR_OK;

    const double last = find_run(c->data, model, c->last_start, first + MIN_DRIFT_SPAN, &shake);
    FWR_TRY(track_run(c, last));
    FWR_TRY(fwr_imu_calibrate(&c->data->log, c->frames, model, true, MAX_OFFSET, &late));
    if (late.verdict == FWR_IMU_AGREES) {
        model->drift = (late.model.offset - model->offset) / (last - first);
        model->offset -= model->drift * (first + RUN_SECONDS / 2);
    }
    return FWR_OK;
}

static fwr_status try_runs(check *c, fwr_imu_calibration *result) {
    const fwr_motion_data *data = c->data;
    int disagreements = 0;
    double start = 0, shake;

    for (int i = 0; i < MAX_ATTEMPTS && start <= c->last_start && disagreements < MAX_DISAGREEMENTS;
         i++) {
        fwr_imu_calibration attempt;

        /* An outside log does not tell yet when the pictures shake. */
        if (!data->outside) {
            start = find_run(data, &data->guess, start, c->last_start, &shake);
            if (shake == 0 && i > 0)
                break;
        }
        FWR_TRY(calibrate_at(c, start, &attempt));
        if (attempt.verdict > result->verdict)
            *result = attempt;
        if (attempt.verdict == FWR_IMU_AGREES)
            return data->outside ? measure_drift(c, start, &result->model) : FWR_OK;
        disagreements += attempt.verdict == FWR_IMU_DISAGREES;
        start = fmax(start + RUN_SECONDS, 3 * start);
    }
    return FWR_OK;
}

fwr_status fwr_check_motion_data(const fwr_track_request *request, fwr_motion_data *data,
                                 double seconds, fwr_imu_calibration *result) {
    *result = (fwr_imu_calibration){.model = data->guess};
    if (!data->log.rates.size ||
        fwr_frame_time(&data->clock, 1 / data->clock.frame_rate) > MAX_INTERVAL)
        return FWR_OK;

    check c = {request, data, fmax(seconds - RUN_SECONDS, 0), malloc(sizeof *c.frames)};
    const fwr_status status = c.frames ? try_runs(&c, result) : fwr_out_of_memory();
    free(c.frames);
    return status;
}
