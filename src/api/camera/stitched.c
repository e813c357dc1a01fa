/* Makes the rig of a stitched picture from its size and its spherical metadata. */
#include "api/camera/stitched.h"

#include "api/camera/inputs.h"
#include "api/camera/lenses.h"
#include "api/graph.h"
#include "base/log.h"
#include "rig/lens_inverse.h"
#include "rig/stitched.h"

enum {
    MAX2_TRACK_WIDTH = 5952
};

fwr_stitched_layout fwr_tagged_layout(const fwr_video *video) {
    return video->cubemap         ? FWR_STITCHED_CUBEMAP
           : fwr_is_sphere(video) ? FWR_STITCHED_EQUIRECT
                                  : FWR_NOT_STITCHED;
}

static fwr_status make_eac(fwr_port *const *lenses, fwr_rig **rig) {
    const fwr_format *first = &fwr_port_video(lenses[0])->format;
    const fwr_format *second = &fwr_port_video(lenses[FWR_EAC_LENSES_PER_TRACK])->format;

    if (first->width != second->width || first->height != second->height)
        return fwr_fail(FWR_ERR_INPUT,
                        "its rows of cube faces are %dx%d and %dx%d; give two of one size",
                        first->width, first->height, second->width, second->height);
    return fwr_rig_of_eac_tracks(first->width, first->height, rig);
}

fwr_status fwr_rig_of_sphere(fwr_stitched_layout layout, const fwr_video *video, fwr_rig **rig) {
    const int width = video->format.width, height = video->format.height;
    const fwr_sphere in =
        video->sphere.full_width ? video->sphere : (fwr_sphere){width, height, 0, 0};

    if (layout != FWR_STITCHED_EQUIRECT)
        return fwr_rig_of_cubemap(width, height,
                                  layout == FWR_STITCHED_V360_CUBEMAP ? FWR_CUBE_V360
                                                                      : FWR_CUBE_SPHERICAL_V2,
                                  video->cubemap_padding, rig);
    return fwr_rig_of_equirect(
        &(fwr_equirect_area){width, height, in.full_width, in.full_height, in.left, in.top}, rig);
}

static fwr_status make_rig(fwr_stitched_layout layout, fwr_port *const *lenses, fwr_rig **rig) {
    const fwr_video *video = fwr_port_video(lenses[0]);

    if (video->stereo.packing)
        return fwr_fail(FWR_ERR_UNSUPPORTED,
                        "it is stereoscopic, and the stitcher makes one view; crop it to one eye");
    return layout == FWR_STITCHED_EAC ? make_eac(lenses, rig)
                                      : fwr_rig_of_sphere(layout, video, rig);
}

static void announce(const fwr_camera *camera, const fwr_log *log) {
    const fwr_lens_name name = fwr_camera_lens_name(camera, 0);

    if (camera->stitched != FWR_STITCHED_EAC) {
        fwr_notice(log, "%s: a finished %s", name.text,
                   camera->stitched == FWR_STITCHED_EQUIRECT ? "equirectangular sphere"
                   : camera->stitched == FWR_STITCHED_CUBEMAP
                       ? "cubemap"
                       : "cubemap, laid out as FFmpeg's c3x2");
        return;
    }
    fwr_notice(log, "%s: %s, with two rows of cube faces", name.text, camera->model.name.text);
    if (camera->rig->lenses[0].width == MAX2_TRACK_WIDTH)
        fwr_warn(log, "a MAX2's tracks are taken to be laid out as a MAX's, which is not "
                      "confirmed; check the result");
}

fwr_status fwr_camera_make_stitched(fwr_camera *camera, fwr_stitched_layout layout,
                                    fwr_port **lenses, const fwr_log *log) {
    const fwr_pose pose = fwr_port_video(lenses[0])->pose;
    fwr_rig *rig = NULL;
    const fwr_status status = make_rig(layout, lenses, &rig);

    if (status != FWR_OK)
        return fwr_fail(status, "%s: %s", fwr_camera_lens_name(camera, 0).text, fwr_last_error());

    /* The result has no pose, so it is turned as a player would turn the input. */
    for (int i = 0; i < rig->lens_count; i++)
        fwr_lens_turn(&rig->lenses[i], ldexp(pose.yaw, -16), ldexp(pose.pitch, -16),
                      ldexp(pose.roll, -16));
    for (int i = camera->lens_count; i < rig->lens_count; i++)
        lenses[i] = lenses[0];

    fwr_rig_destroy(camera->rig);
    camera->rig = rig;
    fwr_camera_assign_parts(camera, layout, rig->lens_count);
    announce(camera, log);
    return FWR_OK;
}
