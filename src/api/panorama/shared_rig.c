/* Tells cameras apart, and checks that an earlier recording's rig suits this one's pictures. */
#include "api/panorama/shared_rig.h"

#include "api/batch/recording.h"
#include "api/camera/align.h"
#include "api/camera/fit.h"
#include "api/graph.h"

#include <stdlib.h>
#include <string.h>

static void add_calibration(fwr_bytes *key, const fwr_stored_lens *lens) {
    for (size_t i = 0; i < lens->count; i++) {
        const fwr_lens_parameter *parameter = &lens->parameters[i];

        fwr_bytes_add_field(key, parameter->values, parameter->count * sizeof *parameter->values);
    }
}

/* Lens guards change the stored calibration, and a mode the size. Without a serial number or a
 * calibration, only its folder tells a camera from another of its model. */
static fwr_status identify(const fwr_camera *camera, fwr_port *const *lenses,
                           char digest[FWR_DIGEST_SIZE]) {
    const fwr_camera_model *model = &camera->model;
    const fwr_format *format = &fwr_port_video(lenses[0])->format;
    const bool unique = model->serial_number.text[0] || model->calibrated;
    char *folder = unique ? strdup("") : fwr_path_folder(camera->inputs[0].url);
    fwr_bytes key = {0};

    if (!folder)
        return fwr_out_of_memory();
    fwr_bytes_print(&key, "%a %dx%d %d %d %d", camera->fov, format->width, format->height,
                    lenses[0] == lenses[1], camera->unknown, model->swapped != model->reversed);
    fwr_bytes_add_text_field(&key, model->name.text);
    fwr_bytes_add_text_field(&key, model->serial_number.text);
    fwr_bytes_add_text_field(&key, folder);
    for (int i = 0; model->calibrated && i < 2; i++)
        add_calibration(&key, &model->lenses[i]);

    const fwr_status status = fwr_bytes_status(&key);
    fwr_digest(key.data, key.size, digest);
    fwr_bytes_free(&key);
    free(folder);
    return status;
}

static fwr_status copy_rig(const fwr_rig *rig, fwr_rig **copy) {
    const fwr_lens_source sizes[2] = {
        {.width = rig->lenses[0].width, .height = rig->lenses[0].height},
        {.width = rig->lenses[1].width, .height = rig->lenses[1].height}};

    return fwr_rig_fit(rig, sizes, copy);
}

/* Lenses that the caller has described are obeyed on any picture. */
static fwr_status check_pictures(const fwr_camera *camera, fwr_pipeline *pipeline,
                                 fwr_port *const *lenses, const fwr_rig *rig, bool *suits) {
    *suits = !camera->recognized && !camera->unknown;
    if (*suits)
        return FWR_OK;

    fwr_samples *samples = fwr_samples_create();
    const fwr_status status =
        samples ? fwr_samples_peek(samples, pipeline, lenses, 2) : FWR_ERR_MEMORY;

    *suits = status == FWR_OK && fwr_rig_suits(camera, samples, rig);
    fwr_samples_destroy(samples);
    return status;
}

static fwr_status adopt(fwr_camera *camera, const fwr_cached_rig *cached, const fwr_log *log) {
    fwr_rig *rig;

    FWR_TRY(copy_rig(cached->rig, &rig));
    fwr_rig_destroy(camera->rig);
    camera->rig = rig;
    fwr_debug(log, "%s has the calibration of %s", camera->inputs[0].url, cached->source);
    return FWR_OK;
}

/* Only calibration gives a rig control points. One that failed is tried on the next recording. */
static fwr_status share(const fwr_camera *camera, const char *identity) {
    fwr_recording *r = camera->recording;
    fwr_rig *rig;

    if (!camera->rig || !camera->rig->point_count)
        return FWR_OK;
    FWR_TRY(copy_rig(camera->rig, &rig));
    return fwr_rig_cache_add(&r->batch->rigs, identity, rig, r->planned->inputs[0]);
}

fwr_status fwr_camera_align_in_batch(fwr_camera *camera, fwr_pipeline *pipeline,
                                     fwr_port *const *lenses, fwr_stitched_layout *stitched) {
    fwr_recording *r = camera->recording;
    char identity[FWR_DIGEST_SIZE];
    bool suits;

    *stitched = FWR_NOT_STITCHED;
    FWR_TRY(identify(camera, lenses, identity));

    const fwr_cached_rig *cached = fwr_rig_cache_find(&r->batch->rigs, &r->turn, identity);
    if (!cached) {
        FWR_TRY(fwr_camera_align(camera, pipeline, lenses, stitched));
        FWR_TRY(share(camera, identity));
    }
    fwr_rig_cache_leave(&r->batch->rigs, &r->turn);
    if (!cached)
        return FWR_OK;

    FWR_TRY(check_pictures(camera, pipeline, lenses, cached->rig, &suits));
    return suits ? adopt(camera, cached, fwr_graph_log(pipeline))
                 : fwr_camera_align(camera, pipeline, lenses, stitched);
}
