/* Calibrates a camera on frames from all along its inputs. */
#include "api/camera/dual_fisheye.h"
#include "api/camera/factory.h"
#include "api/camera/fit.h"
#include "api/camera/inputs.h"
#include "base/arith.h"
#include "base/error.h"
#include "base/os/clock.h"
#include "base/params.h"

/* Frames between samples of a stream, whose length is unknown. */
#define STREAM_STRIDE 10

static bool has_passed(void *deadline) {
    return fwr_now() >= *(const int64_t *)deadline;
}

/* Frames that are far apart show different things in the overlaps. */
static fwr_status sample_files(const fwr_camera *camera, fwr_sample_request request,
                               fwr_samples *samples) {
    FWR_TRY(fwr_samples_read(samples, camera, &request));

    const int64_t frames = samples->range_frames;
    const int count = (int)FWR_MIN(frames, FWR_MAX_SAMPLES);
    const double period = (double)samples->frame_rate.den / samples->frame_rate.num;

    /* The first read has logged what there is to say about the inputs. */
    request.log = (fwr_log){0};
    request.duration = 0;
    for (int i = 1; i < count; i++) {
        const int64_t frame = i * frames / count;

        /* A little before the frame, so that rounding its timestamp cannot skip it. */
        request.start = camera->decoder.start + ((double)frame - 0.25) * period;

        /* Another input may end sooner, or be damaged further on; the frames so far then do. */
        const fwr_status status = fwr_samples_read(samples, camera, &request);
        if (status != FWR_OK)
            return fwr_is_interrupted(&request.interrupt_cb) ? status : FWR_OK;
    }
    return FWR_OK;
}

static fwr_status sample(const fwr_camera *camera, fwr_timeout timeout, fwr_samples *samples) {
    const bool stream = fwr_camera_has_stream(camera);
    int64_t deadline = fwr_deadline(timeout ? timeout : FWR_FOREVER);
    const fwr_sample_request request = {.start = camera->decoder.start,
                                        .duration = camera->decoder.duration,
                                        .count = stream ? FWR_MAX_SAMPLES : 1,
                                        .stride = stream ? STREAM_STRIDE : 1,
                                        .log = camera->log,
                                        .interrupt_cb = {has_passed, &deadline}};
    const fwr_status status = stream ? fwr_samples_read(samples, camera, &request)
                                     : sample_files(camera, request, samples);

    if (status != FWR_OK && has_passed(&deadline))
        return fwr_fail(FWR_TIMEOUT,
                        "%s did not give its frames for calibration within %g s; check its sender, "
                        "or allow more time",
                        fwr_camera_lens_name(camera, 0).text, (double)timeout / FWR_SECONDS(1));
    return status;
}

static fwr_status refuse_stitched(const fwr_camera *camera) {
    return fwr_fail(FWR_ERR_INPUT, "%s is stitched already, so it has no lenses to calibrate",
                    fwr_camera_lens_name(camera, 0).text);
}

/* For what it says of a camera and its layout, and for its refusals. */
static fwr_status describe_layout(const fwr_camera *camera, const fwr_samples *samples) {
    fwr_rig *ideal;

    FWR_TRY(fwr_camera_dual_fisheye_of_images(camera, samples->images, &camera->log, &ideal));
    fwr_camera_apply_factory(camera, ideal, &camera->log);
    fwr_rig_destroy(ideal);
    return FWR_OK;
}

static fwr_status calibrate(const fwr_camera *camera, const fwr_samples *samples, fwr_rig **rig,
                            fwr_calibration *result) {
    fwr_fit fit = {.result = *fwr_calibration(.points = 0)};

    if (camera->fov > 0 && !camera->unknown)
        FWR_TRY(describe_layout(camera, samples));

    const fwr_status status =
        camera->fov > 0
            ? fwr_camera_fit(camera, samples,
                             &(fwr_fit_request){.thorough = true,
                                                .thorough_if_plain = true,
                                                .filled_too = true,
                                                .for_hugin = true,
                                                .log = camera->log},
                             &fit)
            : fwr_rig_calibrate(fwr_calibrate_params(.rig = camera->rig, .images = samples->images,
                                                     .frames = samples->frames, .log = camera->log),
                                &fit.rig, &fit.result);

    /* The images are the input's, so a refusal of them is no fault of the caller. */
    if (status != FWR_OK)
        return fwr_fail(status == FWR_ERR_USAGE ? FWR_ERR_INPUT : status,
                        "cannot calibrate on %s: %s", fwr_camera_lens_name(camera, 0).text,
                        fwr_last_error());
    if (fit.stitched)
        return refuse_stitched(camera);
    *rig = fit.rig;
    return result ? fwr_params_write(result, &fit.result, sizeof fit.result) : FWR_OK;
}

fwr_status fwr_camera_calibrate(const fwr_camera *camera, const fwr_camera_calibrate_params *given,
                                fwr_rig **rig, fwr_calibration *result) {
    fwr_camera_calibrate_params params;

    if (!rig)
        return fwr_fail(FWR_ERR_USAGE, "fwr_camera_calibrate() needs a pointer for the new rig");
    *rig = NULL;
    FWR_TRY(fwr_camera_check(camera));
    FWR_TRY(FWR_READ_PARAMS(&params, given));
    if (result)
        FWR_TRY(fwr_params_write(result, fwr_calibration(.points = 0), sizeof *result));
    if (camera->has_source)
        return fwr_fail(FWR_ERR_USAGE,
                        "a camera with a .source_name has no inputs to calibrate on; "
                        "give its frames to fwr_rig_calibrate()");
    if (camera->stitched)
        return refuse_stitched(camera);

    fwr_samples *samples = fwr_samples_create();
    if (!samples)
        return FWR_ERR_MEMORY;

    fwr_status status = sample(camera, params.timeout, samples);
    if (status == FWR_OK)
        status = calibrate(camera, samples, rig, result);
    fwr_samples_destroy(samples);
    return status;
}
