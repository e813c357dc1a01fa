/* Adds a camera to a pipeline: its decoders, its aligned rig and the stitcher. */
#include "api/camera/align.h"
#include "api/camera/dual_fisheye.h"
#include "api/camera/factory.h"
#include "api/camera/inputs.h"
#include "api/camera/lenses.h"
#include "api/camera/projection.h"
#include "api/camera/samples.h"
#include "api/camera/stitched.h"
#include "api/graph.h"
#include "api/panorama/decoders.h"
#include "api/panorama/outputs.h"
#include "api/panorama/shared_rig.h"
#include "api/panorama/stabilize.h"
#include "api/rig.h"
#include "api/sampling/sampling.h"
#include "api/telemetry/gps.h"
#include "base/params.h"
#include "media/decode/stage.h"

static fwr_status check_params(const fwr_camera *camera, const fwr_camera_stitch_params *params,
                               const fwr_rig *rig) {
    FWR_TRY(fwr_camera_check_stabilize(camera, params));
    if ((unsigned)params->align > FWR_ALIGN_OFF)
        return fwr_fail(FWR_ERR_USAGE, "%d is no alignment; use FWR_ALIGN_AUTO or FWR_ALIGN_OFF",
                        (int)params->align);
    if (camera->has_source != (params->source != NULL))
        return fwr_fail(FWR_ERR_USAGE,
                        "set both the camera's .source_name and this call's .source, or neither");
    if (rig && rig->lens_count != camera->lens_count)
        return fwr_fail(FWR_ERR_USAGE,
                        "the camera has %d lenses, but %s has %d; use a rig of this camera",
                        camera->lens_count, fwr_rig_name(rig), rig->lens_count);
    return FWR_OK;
}

static fwr_status make_rig_by_first_frame(fwr_pipeline *pipeline, const fwr_camera *camera,
                                          fwr_port *const *lenses, fwr_rig **rig) {
    fwr_samples *samples = fwr_samples_create();
    fwr_status status = samples ? fwr_samples_peek(samples, pipeline, lenses, 2) : FWR_ERR_MEMORY;

    if (status == FWR_OK)
        status = fwr_camera_dual_fisheye_of_images(camera, samples->images, fwr_graph_log(pipeline),
                                                   rig);
    fwr_samples_destroy(samples);
    return status;
}

static fwr_status make_ideal_rig(fwr_pipeline *pipeline, const fwr_camera *camera,
                                 fwr_port *const *lenses, fwr_rig **rig) {
    const bool one_picture = lenses[0] == lenses[1];
    fwr_lens_source sizes[2];

    for (int i = 0; i < 2; i++) {
        const fwr_format *format = &fwr_port_video(lenses[i])->format;

        sizes[i] = (fwr_lens_source){.width = format->width, .height = format->height};
    }
    if (one_picture && !camera->has_source && !fwr_is_two_squares(sizes[0].width, sizes[0].height))
        return make_rig_by_first_frame(pipeline, camera, lenses, rig);
    return fwr_camera_dual_fisheye(camera, sizes, one_picture, fwr_graph_log(pipeline), rig);
}

/* Nothing but its alignment describes an unknown camera. */
static bool aligns(const fwr_camera *camera, fwr_align align) {
    return camera->unknown || (align == FWR_ALIGN_AUTO && !camera->has_source);
}

static fwr_status make_dual_fisheye(fwr_pipeline *pipeline, fwr_camera *camera, fwr_port **lenses,
                                    fwr_align align) {
    fwr_stitched_layout stitched;
    fwr_rig *rig = NULL;

    if (!camera->unknown) {
        FWR_TRY(make_ideal_rig(pipeline, camera, lenses, &rig));
        fwr_camera_apply_factory(camera, rig, fwr_graph_log(pipeline));
    }
    fwr_rig_destroy(camera->rig);
    camera->rig = rig;
    if (!aligns(camera, align))
        return FWR_OK;

    /* Alignment is under way on its own thread, and takes about as long as this. */
    for (int i = 0; i < 2 && camera->aligner && !fwr_graph_memory_cap(pipeline); i++)
        FWR_TRY(fwr_decoder_open_instances(lenses[i]->stage));
    FWR_TRY(camera->recording ? fwr_camera_align_in_batch(camera, pipeline, lenses, &stitched)
                              : fwr_camera_align(camera, pipeline, lenses, &stitched));
    return stitched ? fwr_camera_make_stitched(camera, stitched, lenses, fwr_graph_log(pipeline))
                    : FWR_OK;
}

/* Spherical metadata outweighs the camera's model, which an export may have kept. */
static fwr_stitched_layout known_layout(const fwr_camera *camera, fwr_port *const *lenses) {
    if (camera->stitched || camera->named || !(camera->recognized || camera->unknown) ||
        lenses[0] != lenses[1])
        return camera->stitched;
    return fwr_tagged_layout(fwr_port_video(lenses[0]));
}

/* Checks the pictures against the `given` rig. If that is NULL, the camera has one afterwards. */
static fwr_status choose_rig(fwr_pipeline *pipeline, fwr_camera *camera, fwr_port **lenses,
                             const fwr_rig *given, fwr_align align) {
    const fwr_stitched_layout layout = known_layout(camera, lenses);

    if (layout && !given) {
        fwr_camera_cancel_align(camera);
        return fwr_camera_make_stitched(camera, layout, lenses, fwr_graph_log(pipeline));
    }
    for (int lens = 0; lens < camera->lens_count; lens++)
        FWR_TRY(fwr_camera_check_video(camera, given ? given : camera->rig, lens,
                                       fwr_port_video(lenses[lens])));
    return !given && camera->fov > 0 ? make_dual_fisheye(pipeline, camera, lenses, align) : FWR_OK;
}

static fwr_status select_frames(fwr_pipeline *pipeline, const fwr_camera *camera,
                                fwr_port *const *lenses, fwr_recording_telemetry *telemetry) {
    fwr_decoder_params first = fwr_camera_decoder_params(camera, 0);

    first.track = fwr_decoder_extent_of(lenses[0]->stage).track;
    FWR_TRY(fwr_graph_read_gps(pipeline, lenses, camera->lens_count, &first, telemetry));
    return fwr_graph_sample(pipeline, lenses[0], &first);
}

/* The caller frees `telemetry`, which starts zeroed. */
static fwr_status add_camera(fwr_pipeline *pipeline, fwr_camera *camera,
                             const fwr_camera_stitch_params *given,
                             fwr_recording_telemetry *telemetry, fwr_port **port) {
    fwr_port *lenses[FWR_MAX_INPUTS] = {0};
    fwr_camera_stitch_params params;
    fwr_stitch_params stitch;
    fwr_stitch_outputs outputs;

    FWR_TRY(fwr_graph_check(pipeline, NULL, 0));
    FWR_TRY(fwr_camera_check(camera));
    FWR_TRY(FWR_READ_PARAMS(&params, given));
    FWR_TRY(FWR_READ_PARAMS(&stitch, params.stitch));
    FWR_TRY(check_params(camera, &params, stitch.rig));
    FWR_TRY(fwr_describe_outputs(params.encoders, &outputs));

    if (!stitch.rig && aligns(camera, params.align))
        fwr_camera_start_align(camera);
    FWR_TRY(fwr_camera_add_lenses(pipeline, camera, params.source, lenses));
    if (!params.source) {
        FWR_TRY(fwr_recording_telemetry_read(telemetry, lenses[camera->model.swapped]->stage,
                                             fwr_camera_wants_motion_data(camera, &params),
                                             fwr_graph_log(pipeline)));
        FWR_TRY(select_frames(pipeline, camera, lenses, telemetry));
    }
    FWR_TRY(choose_rig(pipeline, camera, lenses, stitch.rig, params.align));

    stitch.struct_size = sizeof stitch;
    stitch.rig = stitch.rig ? stitch.rig : camera->rig;
    /* Among other filters HDR stays HDR, which a LUT that follows may expect. */
    outputs.deep |= params.source && fwr_is_hdr(&fwr_port_video(lenses[0])->format);

    fwr_stabilizer stabilizer = {0};
    fwr_status status = fwr_camera_make_stabilizer(pipeline, camera, &params, stitch.rig, lenses,
                                                   &telemetry->motion, &stabilizer);
    if (status == FWR_OK)
        status = fwr_graph_add_stitch(pipeline, lenses, camera->lens_count, &stitch, &outputs,
                                      &stabilizer, port);
    fwr_stabilizer_free(&stabilizer);
    return status;
}

fwr_port *fwr_add_camera(fwr_pipeline *pipeline, fwr_camera *camera,
                         const fwr_camera_stitch_params *params) {
    fwr_recording_telemetry telemetry = {0};
    fwr_port *port = NULL;
    const bool added =
        fwr_graph_record_error(pipeline, add_camera(pipeline, camera, params, &telemetry, &port));

    fwr_recording_telemetry_free(&telemetry);
    if (camera)
        fwr_camera_cancel_align(camera);
    return added ? port : NULL;
}
