/* Opens, describes and closes a camera. */
#include "api/camera/camera.h"

#include "api/camera/align.h"
#include "api/camera/inputs.h"
#include "api/camera/lenses.h"
#include "api/camera/recognize.h"
#include "api/camera/string_list.h"
#include "api/rig.h"
#include "api/sampling/sampling.h"
#include "base/error.h"
#include "base/params.h"

#include <stdlib.h>
#include <string.h>

static fwr_status check_params(const fwr_camera_params *params) {
    if (params->rig_file ? params->fov != 0 : params->fov == 0 && params->source_name)
        return fwr_fail(FWR_ERR_USAGE, "a camera needs either .rig_file, or the .fov of a dual "
                                       "fisheye; set one of them");
    if (params->source_name && (fwr_string_list_count(params->inputs) || params->decoder))
        return fwr_fail(FWR_ERR_USAGE, "a camera with a .source_name decodes nothing; leave out "
                                       ".inputs and .decoder");
    return params->fov == 0 ? FWR_OK : fwr_check_fisheye_fov(params->fov);
}

static fwr_status copy_decoder_params(fwr_camera *camera, const fwr_camera_params *params) {
    fwr_decoder_params *decoder = &camera->decoder;

    FWR_TRY(FWR_READ_PARAMS(decoder, params->decoder));
    FWR_TRY(FWR_CHECK_RESERVED(decoder->reserved_1));
    FWR_TRY(FWR_CHECK_RESERVED(decoder->reserved_2));
    FWR_TRY(FWR_CHECK_RESERVED(decoder->reserved_3));
    FWR_TRY(FWR_CHECK_RESERVED(decoder->reserved_4));
    FWR_TRY(fwr_check_sampling(decoder));
    /* Stabilisation needs the time at which each frame was taken. */
    if (decoder->output_rate.num)
        return fwr_fail(FWR_ERR_USAGE, "a camera takes no .output_rate; use .every_seconds");
    if (decoder->url || decoder->follow || decoder->offset != 0 || decoder->drift != 0 ||
        decoder->track || decoder->then || decoder->bytes.data || decoder->bytes.read)
        return fwr_fail(FWR_ERR_USAGE,
                        "a camera sets its decoders' url, bytes, follow, offset, track and then; "
                        "use .inputs, fwr_camera_set_offset() and fwr_camera_set_then()");

    /* With these, a name in a rig could select a capture device or a filter graph. */
    if ((decoder->format || fwr_string_list_count(decoder->options)) &&
        !fwr_string_list_count(params->inputs))
        return fwr_fail(FWR_ERR_USAGE, "a format or options are not for the files that a rig "
                                       "names; name the inputs");

    FWR_TRY(fwr_string_list_copy(decoder->options, &camera->options));
    if (decoder->format && !(camera->format = strdup(decoder->format)))
        return fwr_out_of_memory();
    if (decoder->gpx && !(camera->gpx = strdup(decoder->gpx)))
        return fwr_out_of_memory();
    decoder->struct_size = sizeof *decoder;
    decoder->format = camera->format;
    decoder->gpx = camera->gpx;
    decoder->options = (const char *const *)camera->options;
    return FWR_OK;
}

static fwr_status set_name(fwr_camera *camera, const fwr_camera_params *params) {
    FWR_TRY(fwr_camera_kind_named(params->name, &camera->named));
    fwr_camera_model_override(&camera->model, camera->named);
    if (camera->model.fov == 0 && (params->rig_file || params->fov != 0))
        return fwr_fail(
            FWR_ERR_USAGE,
            "the camera '%s' is stitched already; leave out the rig or the field of view",
            params->name);
    return FWR_OK;
}

static fwr_status init(fwr_camera *camera, const fwr_camera_params *params) {
    camera->log = params->log;
    camera->fov = params->fov;
    camera->recording = params->recording;
    if (params->name)
        FWR_TRY(set_name(camera, params));
    FWR_TRY(copy_decoder_params(camera, params));
    if (params->rig_file)
        FWR_TRY(fwr_rig_load(params->rig_file, &camera->log, &camera->rig));
    return params->source_name ? fwr_camera_assign_source(camera, params->source_name)
                               : fwr_camera_recognize(camera, params->inputs);
}

fwr_status fwr_camera_open(const fwr_camera_params *given, fwr_camera **result) {
    fwr_camera_params params;

    if (!result)
        return fwr_fail(FWR_ERR_USAGE, "fwr_camera_open() needs a pointer for the result");
    *result = NULL;
    FWR_TRY(FWR_READ_PARAMS(&params, given));
    FWR_TRY(check_params(&params));

    fwr_camera *camera = calloc(1, sizeof *camera);
    if (!camera)
        return fwr_out_of_memory();

    const fwr_status status = init(camera, &params);
    if (status == FWR_OK)
        *result = camera;
    else
        fwr_camera_close(camera);
    return status;
}

void fwr_camera_close(fwr_camera *camera) {
    if (!camera)
        return;

    fwr_camera_cancel_align(camera);
    for (int i = 0; i < camera->input_count; i++) {
        free(camera->inputs[i].url);
        fwr_string_list_free(camera->inputs[i].then);
    }
    fwr_string_list_free(camera->options);
    free(camera->format);
    free(camera->gpx);
    fwr_rig_destroy(camera->rig);
    free(camera);
}

fwr_status fwr_camera_describe(const fwr_camera *camera, fwr_camera_info *info) {
    FWR_TRY(fwr_camera_check(camera));

    const fwr_camera_info ours = {.inputs = camera->input_count,
                                  .lenses = camera->lens_count,
                                  .lens_urls = camera->lens_urls,
                                  .rig = camera->rig};
    return fwr_params_write(info, &ours, sizeof ours);
}

fwr_status fwr_camera_describe_input(const fwr_camera *camera, int index,
                                     fwr_camera_input_info *info) {
    FWR_TRY(fwr_camera_check_input(camera, index));

    const fwr_camera_input *input = &camera->inputs[index];
    const fwr_camera_input *canonical = &camera->inputs[input->canonical];
    const fwr_camera_input_info ours = {.url = input->url,
                                        .offset = canonical->offset,
                                        .drift = canonical->drift,
                                        .offset_known = canonical->offset_known,
                                        .offset_measured = input->offset_measured,
                                        .then = fwr_camera_then(camera, input->canonical)};
    return fwr_params_write(info, &ours, sizeof ours);
}
