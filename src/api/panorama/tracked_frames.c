/* Runs a camera's decoders and a tracker in a temporary pipeline. */
#include "api/panorama/tracked_frames.h"

#include "api/graph.h"
#include "api/panorama/decoders.h"
#include "api/track.h"
#include "base/first_error.h"
#include "media/decode/stage.h"

#include <frameweir/io.h>

#define POLL_INTERVAL FWR_MS(50)

typedef struct run {
    const fwr_track_request *request;
    double start, seconds;
    fwr_tracked_frame_fn *take;
    void *user;
} run;

static fwr_status pull_frames(const run *r, const fwr_port *decoder, fwr_port *output) {
    const fwr_rational base = fwr_port_video(decoder)->time_base;
    const double zero = fwr_decoder_extent_of(decoder->stage).zero;

    for (bool more = true; more && !fwr_graph_interrupted(r->request->job);) {
        fwr_frame *frame;
        const fwr_status status = fwr_pull(output, POLL_INTERVAL, &frame);

        if (status == FWR_TIMEOUT)
            continue;
        FWR_TRY(status);
        more = r->take(r->user, zero + (double)frame->image.pts * base.num / base.den,
                       frame->image.data[0]);
        fwr_release(frame);
    }
    return FWR_OK;
}

static fwr_status track(const run *r, fwr_pipeline *pipeline) {
    const fwr_track_request *request = r->request;
    fwr_camera camera = *request->camera;
    fwr_port *lenses[FWR_MAX_INPUTS], *points;

    camera.decoder = (fwr_decoder_params){.struct_size = sizeof camera.decoder,
                                          .start = r->start,
                                          .duration = r->seconds,
                                          .frame_rate = camera.decoder.frame_rate};
    FWR_TRY(fwr_camera_add_lenses(pipeline, &camera, NULL, lenses));
    FWR_TRY(
        fwr_graph_add_tracker(pipeline, lenses, request->rig, request->rolling_shutter, &points));

    fwr_port *output = fwr_add_output(pipeline, points, NULL);
    FWR_TRY(fwr_pipeline_start(pipeline));
    return pull_frames(r, lenses[0], output);
}

fwr_status fwr_camera_track_frames(const fwr_track_request *request, double start, double seconds,
                                   fwr_tracked_frame_fn *take, void *user) {
    const run r = {request, start, seconds, take, user};
    fwr_first_error error = {0};
    fwr_device *device;

    FWR_TRY(fwr_device_open(fwr_device_params(.kind = FWR_DEVICE_CPU), &device));

    fwr_pipeline *pipeline = fwr_pipeline_create(device, NULL);
    fwr_first_error_keep(&error, pipeline ? track(&r, pipeline) : FWR_ERR_MEMORY);
    fwr_pipeline_destroy(pipeline);
    fwr_device_close(device);
    return error.status == FWR_ERR_MEMORY ? fwr_first_error_status(&error) : FWR_OK;
}
