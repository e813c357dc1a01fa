/* Opens a camera by the metadata and the names of its files. */
#include "api/camera/recognize.h"

#include "api/camera/inputs.h"
#include "api/camera/lenses.h"
#include "api/camera/projection.h"
#include "api/camera/related_files.h"
#include "api/camera/string_list.h"
#include "base/log.h"
#include "base/os/path.h"
#include "camera/file_name.h"
#include "media/telemetry/read.h"
#include "rig/stitched.h"

#include <stdlib.h>
#include <string.h>

static fwr_status identify(const fwr_camera *camera, const char *url, fwr_camera_model *model) {
    *model = (fwr_camera_model){0};
    if (!fwr_camera_is_stream(camera, url))
        FWR_TRY(fwr_identify_camera(url, model));
    if (camera->named)
        fwr_camera_model_override(model, camera->named);
    return FWR_OK;
}

/* The caller frees `*other`, which is NULL unless a second file is needed. */
static fwr_status find_other_lens(const fwr_camera *camera, const char *url, char **other) {
    fwr_camera_model model;

    *other = NULL;
    if (!fwr_is_lens_file(url) || !fwr_camera_takes_two_files(camera))
        return FWR_OK;
    FWR_TRY(identify(camera, url, &model));
    return model.one_lens ? fwr_find_other_lens(url, other) : FWR_OK;
}

static fwr_status assign_recording(fwr_camera *camera, const char *url) {
    char *other, **later = NULL;

    FWR_TRY(find_other_lens(camera, url, &other));

    const bool swapped = other && fwr_is_second_lens_file(url);
    const char *const urls[] = {swapped ? other : url, swapped ? url : other, NULL};
    fwr_status status = fwr_camera_assign_lenses(camera, urls);

    camera->found_pair = other != NULL;
    if (other)
        fwr_notice(&camera->log, "the other lens of %s is in %s", url, other);
    if (status == FWR_OK && !fwr_camera_is_stream(camera, url) && !camera->decoder.live)
        status = fwr_find_later_files(urls[0], &later);
    if (status == FWR_OK)
        status = fwr_camera_set_then(camera, 0, (const char *const *)later);
    camera->found_later_files = later != NULL;
    fwr_string_list_free(later);
    free(other);
    return status;
}

static fwr_status adopt_unknown(fwr_camera *camera) {
    for (int i = 0; i < camera->input_count; i++) {
        const char *url = camera->inputs[i].url;
        const bool is_file =
            !fwr_camera_is_stream(camera, url) && !fwr_is_address(url) && !strchr(url, '%');
        const fwr_os_error error = is_file ? fwr_path_access(url, FWR_MAY_READ) : FWR_OS_OK;

        if (error)
            return fwr_fail(FWR_ERR_INPUT, "cannot open %s: %s; check its name and permissions",
                            url, fwr_os_error_text(error));
    }
    camera->unknown = true;
    camera->fov = FWR_USUAL_FISHEYE_FOV;
    return FWR_OK;
}

/* With nothing said about the lenses, two files are taken for a pair only if they look like one. */
static fwr_status adopt_model(fwr_camera *camera, const fwr_camera_model *models) {
    const char *first = camera->inputs[0].url, *second = camera->inputs[1].url;

    if (models[0].fov == 0 || (second && models[1].fov == 0))
        return adopt_unknown(camera);
    if (second && !camera->named &&
        !(models[0].one_lens && models[1].one_lens && fwr_may_be_pair(first, second)))
        return fwr_fail(FWR_ERR_INPUT,
                        "%s and %s are not the two lenses of one recording; stitch each by itself",
                        first, second);

    /* Only the first lens's file of an Insta360 has the trailer. */
    if (second && fwr_is_second_lens_file(first)) {
        camera->model = models[1];
        camera->model.swapped = true;
    }
    camera->fov = models[0].fov;
    camera->recognized = true;
    if (models[0].damage[0])
        fwr_warn(&camera->log, "%s: %s; its pictures are stitched all the same", first,
                 models[0].damage);
    return FWR_OK;
}

static fwr_status adopt_stitched(fwr_camera *camera, const fwr_camera_model *model) {
    camera->model = *model;
    if (model->kind == FWR_CAMERA_MAX) {
        fwr_camera_assign_parts(camera, FWR_STITCHED_EAC, 2 * FWR_EAC_LENSES_PER_TRACK);
        return FWR_OK;
    }
    if (camera->input_count > 1)
        return fwr_fail(FWR_ERR_USAGE, "a finished sphere is one input; stitch each by itself");

    /* Its parts are known once it is decoded. */
    fwr_camera_assign_parts(camera,
                            model->kind == FWR_CAMERA_CUBEMAP        ? FWR_STITCHED_CUBEMAP
                            : model->kind == FWR_CAMERA_V360_CUBEMAP ? FWR_STITCHED_V360_CUBEMAP
                                                                     : FWR_STITCHED_EQUIRECT,
                            1);
    return FWR_OK;
}

fwr_status fwr_camera_recognize(fwr_camera *camera, const char *const *urls) {
    const int count = fwr_string_list_count(urls);
    const bool described = camera->rig || camera->fov > 0;
    fwr_camera_model models[2] = {0}, model;

    if (!described && count != 1 && count != 2)
        return fwr_fail(FWR_ERR_USAGE,
                        "a camera is recognised by one or two inputs, not %d; set either "
                        ".rig_file, or the .fov of a dual fisheye",
                        count);
    FWR_TRY(count == 1 ? assign_recording(camera, urls[0])
                       : fwr_camera_assign_lenses(camera, urls));

    for (int i = 0; i < camera->input_count; i++) {
        FWR_TRY(identify(camera, camera->inputs[i].url, &model));
        if (!described && model.kind && model.fov == 0 && (count == 1 || camera->named))
            return adopt_stitched(camera, &model);
        for (int lens = 0; lens < camera->lens_count; lens++) {
            if (camera->lens_inputs[lens] == i)
                FWR_TRY(fwr_check_recorded_projection(&model, camera->inputs[i].url, camera->rig,
                                                      lens));
        }
        if (i < 2)
            models[i] = model;
    }
    camera->model = models[0];
    return described ? FWR_OK : adopt_model(camera, models);
}
