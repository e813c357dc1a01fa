/* Motion data is used if the pictures confirm it, or if they cannot check it and its axes are
 * known. Otherwise the pictures stabilise themselves. */
#include "api/panorama/stabilize.h"

#include "api/camera/factory.h"
#include "api/camera/inputs.h"
#include "api/graph.h"
#include "api/panorama/motion_check.h"
#include "base/log.h"
#include "media/decode/stage.h"
#include "rig/rig.h"

/* Seconds of a recording that its log may lack at either end. */
#define MAX_UNLOGGED 0.5

/* Seconds of a file that are tracked beforehand, so that it starts level. Their mean is free of a
 * sway of 1 Hz or more. */
#define PREVIEW 2.0

typedef struct job {
    fwr_track_request request;
    const fwr_log *log;
    const fwr_port *first_lens; /* of the camera, whose files have the motion data */
    bool asked;                 /* for stabilisation, or with a log for it */
    bool is_still;
    fwr_stabilizer *result;
} job;

static bool reads_files(const fwr_camera *camera) {
    return !camera->has_source && !fwr_camera_has_stream(camera);
}

fwr_status fwr_camera_check_stabilize(const fwr_camera *camera,
                                      const fwr_camera_stitch_params *params) {
    if ((unsigned)params->stabilize > FWR_STABILIZE_LOCK)
        return fwr_fail(FWR_ERR_USAGE,
                        "%d is no way to stabilise; set one, such as FWR_STABILIZE_FOLLOW",
                        (int)params->stabilize);
    if (params->gyro && params->stabilize == FWR_STABILIZE_OFF)
        return fwr_fail(FWR_ERR_USAGE, "FWR_STABILIZE_OFF has no use for .gyro; set one of them");
    if (params->gyro && !reads_files(camera))
        return fwr_fail(FWR_ERR_USAGE,
                        "%s can be matched only with files, and not with a pipe or a stream; save "
                        "that first, or stabilise by the pictures",
                        params->gyro);
    return FWR_OK;
}

bool fwr_camera_wants_motion_data(const fwr_camera *camera,
                                  const fwr_camera_stitch_params *params) {
    return params->stabilize != FWR_STABILIZE_OFF && !params->gyro && reads_files(camera);
}

static bool preview_frame(void *stabilizer, double time, const fwr_correspondence *points) {
    fwr_picture_stabilizer_next(stabilizer, time, points);
    return true;
}

static fwr_status use_pictures(const job *j) {
    const fwr_camera *camera = j->request.camera;
    const fwr_rational rate = fwr_port_video(j->first_lens)->frame_rate;
    fwr_stabilizer *s = j->result;

    if (j->is_still) {
        fwr_notice(j->log, "a photograph is levelled only by its camera's accelerometer");
        return FWR_OK;
    }
    if (fwr_decoder_params_sample(&camera->decoder)) {
        if (j->asked)
            return fwr_fail(FWR_ERR_USAGE,
                            "%s has no usable motion data, and stabilising by the pictures needs "
                            "every frame; stitch it whole, and sample the result",
                            fwr_stage_source_info(j->first_lens->stage)->name);
        fwr_warn(j->log, "not stabilising: that would need every frame; for a level horizon stitch "
                         "it whole, and sample the result");
        return FWR_OK;
    }
    fwr_notice(j->log, "stabilising by the pictures");
    FWR_TRY(fwr_picture_stabilizer_create((double)rate.num / rate.den, s->locked, &s->pictures));
    if (!reads_files(camera))
        return FWR_OK;

    FWR_TRY(fwr_camera_track_frames(&j->request, camera->decoder.start, PREVIEW, preview_frame,
                                    s->pictures));
    fwr_picture_stabilizer_rewind(s->pictures);
    return FWR_OK;
}

static void describe_model(const job *j, const fwr_motion_data *data,
                           const fwr_imu_calibration *found) {
    const fwr_imu_model *model = &found->model;

    if (!data->log.rates.size || j->is_still) {
        fwr_notice(j->log, "levelling by the accelerometer");
    } else if (found->verdict != FWR_IMU_AGREES) {
        fwr_notice(j->log, "stabilising by the gyroscope, unchecked: the pictures %s",
                   found->verdict == FWR_IMU_QUIET ? "turn too little" : "could not be tracked");
    } else {
        if (data->has_axes && !fwr_imu_has_same_axes(model, &data->guess))
            fwr_notice(j->log,
                       "%s: the gyroscope's axes are not those of its camera's model; taking those "
                       "that the pictures show",
                       data->name);
        fwr_notice(j->log,
                   "stabilising by the gyroscope: the pictures confirm it to %.3f degrees a frame, "
                   "with an offset of %.1f ms, a readout of %.1f ms and a bias of %.2f degrees/s",
                   found->error / FWR_DEGREE, model->offset * 1000, model->readout * 1000,
                   fwr_vec_length(model->bias) / FWR_DEGREE);
    }
}

/* A raw stream has none, and nor has a file whose writer did not finish. */
static bool has_length(const job *j) {
    return fwr_decoder_extent_of(j->first_lens->stage).seconds > 0;
}

static void check_coverage(const job *j, const fwr_motion_data *data, const fwr_imu_model *model,
                           double end) {
    const fwr_imu_sample *samples = fwr_imu_samples(&data->log.rates);
    const size_t count = fwr_imu_count(&data->log.rates);

    if (count && !j->is_still && has_length(j) &&
        (samples[0].time > fwr_imu_time(model, MAX_UNLOGGED, 0) ||
         samples[count - 1].time < fwr_imu_time(model, end - MAX_UNLOGGED, 0)))
        fwr_warn(j->log,
                 "%s has motion data only from %.1f to %.1f s of %.1f; the rest is not stabilised",
                 data->name, fmax(samples[0].time - model->offset, 0),
                 fmin(samples[count - 1].time - model->offset, end), end);
}

static fwr_status use_gyro(const job *j, fwr_motion_data *data, const fwr_imu_calibration *found,
                           double seconds) {
    const double end = fwr_frame_time(data->clock, seconds);
    fwr_imu_model model = found->model;
    fwr_stabilizer *s = j->result;

    describe_model(j, data, found);
    check_coverage(j, data, &model, end);
    if (!s->rolling_shutter)
        model.readout = 0;
    FWR_TRY(fwr_gyro_stabilizer_create(&data->log, &model, end, s->locked, &s->gyro));
    s->clock = *data->clock;
    data->clock->times = (fwr_bytes){0};
    return FWR_OK;
}

/* Its maker's software may have levelled and stabilised it, and kept the log. */
static bool is_finished(const fwr_camera *camera) {
    return camera->stitched && camera->stitched != FWR_STITCHED_EAC;
}

/* The table's axes are those of the upright camera that looks through its first file or track,
 * which a rig that was given need not share. */
static void fit_axes_to_rig(const job *j, fwr_motion_data *data) {
    const fwr_camera *camera = j->request.camera;

    if (j->request.rig->path || (is_finished(camera) && !j->asked) ||
        (!camera->recognized && !camera->stitched && fwr_nominal_roll(&camera->model) != 0))
        data->has_axes = false;
    if (camera->model.swapped != (camera->recognized && camera->model.reversed))
        data->guess.axes = fwr_quat_multiply(fwr_quat_yaw(M_PI), data->guess.axes);
}

static fwr_status use_motion_data(const job *j, fwr_motion_data *data) {
    const double seconds = has_length(j) ? fwr_decoder_extent_of(j->first_lens->stage).seconds
                                         : fwr_imu_log_end(&data->log);

    fit_axes_to_rig(j, data);

    fwr_imu_calibration found = {.model = data->guess};
    if (!j->is_still)
        FWR_TRY(fwr_check_motion_data(&j->request, data, seconds, j->result->locked, &found));

    if (found.verdict == FWR_IMU_AGREES || (found.verdict != FWR_IMU_DISAGREES && data->has_axes))
        return use_gyro(j, data, &found, seconds);

    if (found.verdict == FWR_IMU_DISAGREES)
        fwr_warn(j->log, "the motion data of %s does not turn as the pictures do, and is not used",
                 data->name);
    else
        fwr_notice(j->log,
                   "the motion data of %s is not used: the pictures do not show how its sensor "
                   "is mounted",
                   data->name);

    const bool shakes = found.verdict == FWR_IMU_DISAGREES ||
                        (!data->clock->times.size && fwr_motion_data_shakes(data, seconds));
    return !j->is_still && (j->asked || (shakes && !is_finished(j->request.camera)))
               ? use_pictures(j)
               : FWR_OK;
}

/* Of a file that has none. With its metadata whole, it would have been stabilised. */
static bool has_lost_motion_data(const job *j) {
    const fwr_camera *camera = j->request.camera;

    return camera->recognized && camera->model.damage[0] && !is_finished(camera) && !j->is_still;
}

/* A finished sphere and a cube's faces have been warped already. */
static bool has_sensor_rows(const fwr_rig *rig) {
    return !rig->stitched && rig->lenses[0].type != FWR_LENS_EQUIRECTANGULAR;
}

fwr_status fwr_camera_make_stabilizer(fwr_pipeline *pipeline, const fwr_camera *camera,
                                      const fwr_camera_stitch_params *params, const fwr_rig *rig,
                                      fwr_port *const *lenses, fwr_motion_data *data,
                                      fwr_stabilizer *stabilizer) {
    if (params->stabilize == FWR_STABILIZE_OFF)
        return FWR_OK;
    stabilizer->locked = params->stabilize == FWR_STABILIZE_LOCK;
    stabilizer->rolling_shutter = has_sensor_rows(rig);

    const job j = {{camera, rig, stabilizer->rolling_shutter, pipeline},
                   fwr_graph_log(pipeline),
                   lenses[camera->model.swapped],
                   params->stabilize != FWR_STABILIZE_AUTO || params->gyro,
                   !camera->has_source &&
                       fwr_decoder_input_of(lenses[0]->stage) == FWR_DECODES_STILL,
                   stabilizer};

    if (params->gyro)
        FWR_TRY(fwr_motion_data_read_outside(data, params->gyro, j.log));
    if (!fwr_motion_data_is_empty(data))
        return use_motion_data(&j, data);
    return j.asked || has_lost_motion_data(&j) ? use_pictures(&j) : FWR_OK;
}
