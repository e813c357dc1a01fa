/* Keeps a camera's list of inputs and the files that continue them. */
#include "api/camera/inputs.h"

#include "api/camera/align.h"
#include "api/camera/related_files.h"
#include "api/camera/string_list.h"
#include "base/arith.h"
#include "base/error.h"
#include "base/os/path.h"
#include "camera/file_name.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

fwr_status fwr_camera_check(const fwr_camera *camera) {
    if (!camera)
        return fwr_fail(FWR_ERR_USAGE, "the camera is NULL; open one with fwr_camera_open()");
    return FWR_OK;
}

fwr_status fwr_camera_check_input(const fwr_camera *camera, int input) {
    FWR_TRY(fwr_camera_check(camera));
    if (input < 0 || input >= camera->input_count)
        return fwr_fail(FWR_ERR_USAGE, "the camera has no input of index %d; give one from 0 to %d",
                        input, camera->input_count - 1);
    return FWR_OK;
}

int fwr_camera_find_input(const fwr_camera *camera, const char *url) {
    int input = 0;

    while (input < camera->input_count && !fwr_paths_are_same(camera->inputs[input].url, url))
        input++;
    return input;
}

fwr_status fwr_camera_add_input(fwr_camera *camera, const char *url) {
    const int index = camera->input_count;

    camera->inputs[index] = (fwr_camera_input){.url = strdup(url),
                                               .canonical = fwr_camera_find_input(camera, url),
                                               .offset_known = index == 0,
                                               .offset_set = index == 0};
    if (!camera->inputs[index].url)
        return fwr_out_of_memory();
    camera->input_count++;
    return FWR_OK;
}

static bool are_same_files(char *const *a, const char *const *b) {
    for (; *a && *b; a++, b++) {
        if (!fwr_paths_are_same(*a, *b))
            return false;
    }
    return !*a && !*b;
}

static fwr_status set_then(fwr_camera *camera, int index, const char *const *then) {
    fwr_camera_input *input = &camera->inputs[index];
    char **copy;

    for (int i = 0; fwr_string_list_count(then) && i < camera->input_count; i++) {
        const fwr_camera_input *other = &camera->inputs[i];

        if (i != index && other->canonical == input->canonical && other->then &&
            !are_same_files(other->then, then))
            return fwr_fail(FWR_ERR_USAGE,
                            "inputs %d and %d are one file, which cannot go on in two ways; "
                            "continue both with the same files",
                            FWR_MIN(i, index) + 1, FWR_MAX(i, index) + 1);
    }
    FWR_TRY(fwr_string_list_copy(then, &copy));
    fwr_camera_cancel_align(camera);
    fwr_string_list_free(input->then);
    input->then = copy;
    return FWR_OK;
}

/* The files may be those of either lens, as the one that the caller named may be. */
static fwr_status set_then_of_pair(fwr_camera *camera, const char *const *then) {
    const int given = fwr_string_list_count(then) && fwr_is_second_lens_file(then[0]);
    char **others;

    fwr_status status = fwr_find_other_lenses(then, &others);
    if (status == FWR_OK)
        status = set_then(camera, given, then);
    if (status == FWR_OK)
        status = set_then(camera, !given, (const char *const *)others);
    fwr_string_list_free(others);
    return status;
}

fwr_status fwr_camera_set_then(fwr_camera *camera, int index, const char *const *then) {
    FWR_TRY(fwr_camera_check_input(camera, index));
    FWR_TRY(camera->found_pair ? set_then_of_pair(camera, then) : set_then(camera, index, then));
    camera->found_later_files = false;
    return FWR_OK;
}

bool fwr_camera_is_stream(const fwr_camera *camera, const char *url) {
    const bool may_be_no_file = camera->decoder.live && !camera->inputs_from_rig;

    return (may_be_no_file && (fwr_is_address(url) || camera->format)) || camera->options ||
           fwr_path_is_pipe(url);
}

bool fwr_camera_has_stream(const fwr_camera *camera) {
    for (int i = 0; i < camera->input_count; i++) {
        if (fwr_camera_is_stream(camera, camera->inputs[i].url))
            return true;
    }
    return false;
}

fwr_lens_name fwr_camera_lens_name(const fwr_camera *camera, int lens) {
    fwr_lens_name name;

    snprintf(name.text, sizeof name.text, "%s", camera->lens_urls[lens]);
    fwr_redact(name.text, sizeof name.text, true);
    return name;
}

const char *const *fwr_camera_then(const fwr_camera *camera, int canonical) {
    for (int i = 0; i < camera->input_count; i++) {
        if (camera->inputs[i].canonical == canonical && camera->inputs[i].then)
            return (const char *const *)camera->inputs[i].then;
    }
    return NULL;
}

fwr_decoder_params fwr_camera_decoder_params(const fwr_camera *camera, int lens) {
    const int canonical = camera->lens_inputs[lens];
    fwr_decoder_params params = camera->decoder;
    double latest = 0;

    for (int i = 0; i < camera->input_count; i++)
        latest = fmax(latest, camera->inputs[i].offset);
    params.then = fwr_camera_then(camera, canonical);
    params.drift = camera->inputs[canonical].drift;
    params.url = camera->lens_urls[lens];

    /* The shared clock is zero when the last input has begun. */
    params.offset = camera->inputs[canonical].offset - latest;
    return params;
}
