/* COLMAP's camera axes are a rig's: x to the right, y down and z ahead. Its pixel coordinates start
 * at the image's corner too. */
#include "api/views/colmap.h"

#include "motion/quaternion.h"
#include "rig/warp/projection.h"

#include <jansson.h>

#include <stdlib.h>

/* So that a right angle gives 0 and not 6e-17 or -0. */
static double rounded(double value) {
    return round(value * 1e12) / 1e12 + 0.0;
}

/* The first view is the reference sensor, which must have no pose. */
static json_t *camera_json(const fwr_view_layout *layout, int index, int width, int height) {
    const fwr_view *view = &layout->views[index];
    const double focal = width / fwr_view_span(FWR_PROJECTION_RECTILINEAR, view->fov);
    const fwr_quat q = fwr_quat_inverse(
        fwr_quat_multiply(fwr_quat_yaw(view->yaw * FWR_DEGREE),
                          fwr_quat_exp((fwr_vec){view->pitch * FWR_DEGREE, 0, 0})));
    json_t *camera = json_pack("{s:s+, s:s, s:[f,f,f,f]}", "image_prefix", layout->names[index],
                               "/", "camera_model_name", "PINHOLE", "camera_params", focal, focal,
                               width / 2.0, height / 2.0);
    json_t *pose = index == 0 ? json_pack("{s:b}", "ref_sensor", 1)
                              : json_pack("{s:[f,f,f,f], s:[i,i,i]}", "cam_from_rig_rotation",
                                          rounded(q.w), rounded(q.v.x), rounded(q.v.y),
                                          rounded(q.v.z), "cam_from_rig_translation", 0, 0, 0);

    if (json_object_update_new(camera, pose) == 0)
        return camera;
    json_decref(camera);
    return NULL;
}

fwr_status fwr_colmap_rig_print(const fwr_view_layout *layout, int width, int height,
                                fwr_bytes *text) {
    json_t *cameras = json_array();
    bool failed = false;

    for (int i = 0; i < layout->count; i++)
        failed |= json_array_append_new(cameras, camera_json(layout, i, width, height)) != 0;

    json_t *rigs = json_pack("[{s:o}]", "cameras", cameras);
    char *dumped = failed ? NULL : json_dumps(rigs, JSON_INDENT(2) | JSON_REAL_PRECISION(12));
    json_decref(rigs);
    if (!dumped)
        return fwr_out_of_memory();
    fwr_bytes_print(text, "%s\n", dumped);
    free(dumped);
    return fwr_bytes_status(text);
}
