/* Samples the first frames and calibrates on them. No failure here stops the stitch. */
#include "api/camera/align.h"

#include "api/camera/inputs.h"
#include "api/camera/samples.h"
#include "api/graph.h"
#include "base/log.h"

static bool is_interrupted(void *pipeline) {
    return fwr_graph_interrupted(pipeline);
}

static fwr_status align(fwr_camera *camera, fwr_pipeline *pipeline, fwr_port *const *lenses,
                        fwr_samples *samples) {
    /* From time 0 whatever the range, so that all cuts of a recording get the same rig. */
    const fwr_sample_request first_frames = {
        .count = 3, .stride = 2, .interrupt_cb = {is_interrupted, pipeline}};
    const fwr_log *log = fwr_graph_log(pipeline);
    fwr_calibration *result = fwr_calibration(.points = 0);
    fwr_rig *rig;

    FWR_TRY(fwr_camera_has_stream(camera)
                ? fwr_samples_peek(samples, pipeline, lenses, camera->lens_count)
                : fwr_samples_read(samples, camera, &first_frames));
    FWR_TRY(fwr_rig_calibrate(fwr_calibrate_params(.rig = camera->rig, .images = samples->images,
                                                   .frames = samples->frames, .log = *log),
                              &rig, result));

    fwr_rig_destroy(camera->rig);
    camera->rig = rig;
    fwr_notice(log, "aligned the lenses at %d points: the median error was %.2f px, and is %.2f px",
               result->points, result->error_before, result->error_after);
    return FWR_OK;
}

void fwr_camera_align(fwr_camera *camera, fwr_pipeline *pipeline, fwr_port *const *lenses) {
    fwr_samples *samples = fwr_samples_create();

    if (!samples || align(camera, pipeline, lenses, samples) != FWR_OK)
        fwr_notice(fwr_graph_log(pipeline), "keeping the ideal geometry: %s", fwr_last_error());
    fwr_samples_destroy(samples);
}
