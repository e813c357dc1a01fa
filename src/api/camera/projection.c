/* Keeps cube faces, finished spheres and flat videos from being warped as fisheyes. */
#include "api/camera/projection.h"

#include "api/camera/inputs.h"
#include "media/ffmpeg/source_info.h"
#include "media/telemetry/read.h"
#include "rig/rig.h"

static fwr_lens_type lens_type(const fwr_rig *rig, int lens) {
    return rig ? rig->lenses[lens].type : FWR_LENS_CIRCULAR_FISHEYE;
}

fwr_status fwr_check_recorded_projection(const fwr_camera_model *model, const char *name,
                                         const fwr_rig *rig, int lens) {
    if (model->projection == FWR_RECORDED_EAC)
        return fwr_fail(FWR_ERR_UNSUPPORTED,
                        "%s holds the cube faces of a %s, not fisheye circles; stitch it by "
                        "itself, with neither a rig nor a field of view",
                        name, model->name.text);

    /* A rig may well be made of several flat videos. */
    if (model->projection == FWR_RECORDED_FLAT && lens_type(rig, lens) == FWR_LENS_CIRCULAR_FISHEYE)
        return fwr_fail(FWR_ERR_INPUT,
                        "%s is a flat video from one lens of a %s, not fisheye circles; give a "
                        "recording in 360° mode",
                        name, model->name.text);
    return FWR_OK;
}

fwr_status fwr_camera_check_video(const fwr_camera *camera, const fwr_rig *rig, int lens,
                                  const fwr_video *video) {
    if (camera->stitched || camera->named)
        return FWR_OK;
    if (video->cubemap ||
        (fwr_is_sphere(video) && lens_type(rig, lens) != FWR_LENS_EQUIRECTANGULAR))
        return fwr_fail(FWR_ERR_INPUT,
                        "%s is tagged as a finished %s, not fisheye circles; stitch it by "
                        "itself, with neither a rig nor a field of view, or name its camera "
                        "if the tag is wrong",
                        fwr_camera_lens_name(camera, lens).text,
                        video->cubemap ? "cubemap" : "equirectangular sphere");
    if (!camera->has_source || !video->source_info || video->stitched)
        return FWR_OK;

    fwr_camera_model model;
    FWR_TRY(fwr_identify_camera(video->source_info->name, &model));
    return fwr_check_recorded_projection(&model, video->source_info->name, rig, lens);
}
