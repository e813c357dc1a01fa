/* Chooses the runs of frames that an IMU is calibrated on. */
#include "api/panorama/motion_check.h"

#include "api/camera/inputs.h"
#include "api/graph.h"

#include <stdlib.h>
#include <string.h>

/* Decoding a run delays the job, so it ends after the shorter time if that has given the axes to
 * within the first angle, or has confirmed those that were known to within the second. */
#define RUN_SECONDS 1.25
#define SHORT_RUN_SECONDS 0.6
#define FOUND_AXES (0.3 * FWR_DEGREE)
#define CONFIRMED_AXES (0.5 * FWR_DEGREE)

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

/* Seconds of a recording that gravity needs to show a gyroscope's bias. */
#define MIN_GRAVITY_SPAN 20.0

enum {
    MAX_ATTEMPTS = 5,
    MAX_DISAGREEMENTS = 2,
};

typedef struct check {
    const fwr_track_request *request;
    fwr_motion_data *data;
    double last_start; /* of a run that is whole */
    bool whole_runs;
    fwr_tracked_frames *frames;
} check;

/* The calibration on one run. */
typedef struct run {
    const check *check;
    fwr_imu_model guess;
    bool has_axes;
    double max_offset;

    int calibrated; /* the frames that `result` is of */
    bool out_of_memory;
    fwr_imu_calibration result;
} run;

static double shake_at(const fwr_motion_data *data, const fwr_imu_model *model, double start) {
    return fwr_imu_shake(&data->log, fwr_imu_time(model, fwr_frame_time(data->clock, start), 0),
                         fwr_imu_time(model, fwr_frame_time(data->clock, start + RUN_SECONDS), 0));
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

static void swap_readings(fwr_motion_data *data) {
    const fwr_imu_log log = data->log;

    data->log = data->inverse_log;
    data->log.accelerations = log.accelerations;
    data->inverse_log = log;
    data->inverse_log.accelerations = (fwr_bytes){0};
}

static fwr_status calibrate(run *r) {
    const fwr_tracked_frames *frames = r->check->frames;
    fwr_motion_data *data = r->check->data;
    fwr_imu_calibration inverse;

    r->calibrated = frames->count;
    FWR_TRY(
        fwr_imu_calibrate(&data->log, frames, &r->guess, r->has_axes, r->max_offset, &r->result));
    if (!data->inverse_log.fused || r->result.verdict == FWR_IMU_UNSEEN)
        return FWR_OK;

    FWR_TRY(fwr_imu_calibrate(&data->inverse_log, frames, &r->guess, r->has_axes, r->max_offset,
                              &inverse));
    if (inverse.verdict == FWR_IMU_AGREES &&
        (r->result.verdict != FWR_IMU_AGREES || inverse.error < r->result.error)) {
        swap_readings(data);
        r->result = inverse;
    }
    return FWR_OK;
}

static bool is_settled(const run *r) {
    const bool confirmed = r->has_axes && fwr_imu_has_same_axes(&r->guess, &r->result.model);

    return r->result.verdict == FWR_IMU_AGREES &&
           r->result.axes_error < (confirmed ? CONFIRMED_AXES : FOUND_AXES);
}

static bool take_frame(void *user, double time, const fwr_correspondence *points) {
    run *r = user;
    fwr_tracked_frames *frames = r->check->frames;
    const double taken = fwr_frame_time(r->check->data->clock, time);

    frames->times[frames->count] = taken;
    memcpy(frames->points[frames->count++], points, sizeof *frames->points);
    if (!r->check->whole_runs && !r->calibrated && taken - frames->times[0] >= SHORT_RUN_SECONDS) {
        r->out_of_memory = calibrate(r) != FWR_OK;
        if (r->out_of_memory || is_settled(r))
            return false;
    }
    return frames->count < FWR_MAX_TRACKED_FRAMES;
}

static fwr_status calibrate_at(run *r, double start) {
    const check *c = r->check;
    const double offset = fwr_camera_decoder_params(c->request->camera, 0).offset;

    c->frames->count = 0;
    r->result = (fwr_imu_calibration){.model = r->guess};
    FWR_TRY(
        fwr_camera_track_frames(c->request, fmax(start + offset, 0), RUN_SECONDS, take_frame, r));
    if (r->out_of_memory)
        return fwr_out_of_memory();
    return r->calibrated == c->frames->count ? FWR_OK : calibrate(r);
}

static double middle_of(const fwr_tracked_frames *frames) {
    return frames->times[frames->count / 2];
}

/* The last time up to `time` at which a keyframe is likely, so that no frame is decoded in vain. A
 * camera's GOP mostly has the frames of two nominal seconds, or a fraction of them. */
static double likely_keyframe(const fwr_frame_clock *clock, double time) {
    const double gop = 2 * fmax(round(clock->frame_rate), 1);

    return (gop * floor(time * clock->frame_rate / gop) - 0.25) / clock->frame_rate;
}

/* An outside log runs on another clock, so its offset is measured again near the end. `start` is
 * that of the last run, which gave the model. */
static fwr_status measure_drift(const check *c, double start, fwr_imu_model *model) {
    const double early = middle_of(c->frames);
    const double last = likely_keyframe(c->data->clock, c->last_start);
    run late = {c, *model, true, .max_offset = MAX_OFFSET};
    double shake;

    if (last - start < MIN_DRIFT_SPAN)
        return FWR_OK;

    /* Which way a fused log rotates is settled. */
    fwr_imu_log_free(&c->data->inverse_log);
    c->data->inverse_log.fused = false;
    FWR_TRY(calibrate_at(&late, find_run(c->data, model, last, start + MIN_DRIFT_SPAN, &shake)));
    if (late.result.verdict == FWR_IMU_AGREES) {
        model->drift = (late.result.model.offset - model->offset) / (middle_of(c->frames) - early);
        model->offset -= model->drift * early;
    }
    return FWR_OK;
}

static fwr_status try_runs(const check *c, fwr_imu_calibration *result) {
    const fwr_motion_data *data = c->data;
    int disagreements = 0;
    double start = 0, shake;

    for (int i = 0; i < MAX_ATTEMPTS && start <= c->last_start && disagreements < MAX_DISAGREEMENTS;
         i++) {
        run r = {c, data->guess, data->has_axes,
                 .max_offset = data->outside ? MAX_OUTSIDE_OFFSET : MAX_OFFSET};

        /* An outside log does not tell yet when the pictures shake. */
        if (!data->outside) {
            start = find_run(data, &data->guess, start, c->last_start, &shake);
            if (shake == 0 && i > 0)
                break;
        }
        FWR_TRY(calibrate_at(&r, start));
        if (r.result.verdict > result->verdict)
            *result = r.result;
        if (r.result.verdict == FWR_IMU_AGREES)
            return data->outside ? measure_drift(c, start, &result->model) : FWR_OK;
        disagreements += r.result.verdict == FWR_IMU_DISAGREES;
        start = fmax(start + RUN_SECONDS, 3 * start);
    }
    return FWR_OK;
}

fwr_status fwr_check_motion_data(const fwr_track_request *request, fwr_motion_data *data,
                                 double seconds, bool locked, fwr_imu_calibration *result) {
    *result = (fwr_imu_calibration){.model = data->guess};
    if (!data->log.rates.size ||
        fwr_frame_time(data->clock, 1 / data->clock->frame_rate) > MAX_INTERVAL)
        return FWR_OK;

    /* A short run gives a rough bias, which tilts the horizon and turns a locked heading. */
    const bool whole_runs = locked || (data->log.accelerations.size && seconds < MIN_GRAVITY_SPAN);
    const check c = {request, data, fmax(seconds - RUN_SECONDS, 0), whole_runs,
                     malloc(sizeof *c.frames)};
    const fwr_status status = c.frames ? try_runs(&c, result) : fwr_out_of_memory();
    free(c.frames);
    return status;
}
