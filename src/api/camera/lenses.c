/* Assigns the lenses of a rig or a dual fisheye to inputs and video tracks. */
#include "api/camera/lenses.h"

#include "api/camera/inputs.h"
#include "api/camera/string_list.h"
#include "api/rig.h"
#include "base/error.h"
#include "base/os/path.h"
#include "rig/stitched.h"

#include <stdio.h>
#include <string.h>

static const char *plural(int count) {
    return count == 1 ? "" : "s";
}

static void assign(fwr_camera *camera, int lens, int input) {
    camera->lens_inputs[lens] = camera->inputs[input].canonical;
    camera->lens_urls[lens] = camera->inputs[input].url;
}

/* Numbers the rig's different file names from 0, and returns how many there are. A lens without a
 * name counts as a file of its own. */
static int number_rig_files(const fwr_rig *rig, int file_of_lens[FWR_MAX_INPUTS]) {
    int count = 0;

    for (int lens = 0; lens < rig->lens_count; lens++) {
        const char *own = rig->lenses[lens].path;

        file_of_lens[lens] = count;
        for (int earlier = 0; own && earlier < lens; earlier++) {
            const char *theirs = rig->lenses[earlier].path;

            if (theirs && strcmp(own, theirs) == 0)
                file_of_lens[lens] = file_of_lens[earlier];
        }
        count += file_of_lens[lens] == count;
    }
    return count;
}

bool fwr_camera_takes_two_files(const fwr_camera *camera) {
    int file_of_lens[FWR_MAX_INPUTS];

    return !camera->rig || number_rig_files(camera->rig, file_of_lens) == 2;
}

/* A rig may come from anyone, so it must not make us open a connection, a pipe or a device. */
static fwr_status check_rig_file(const fwr_rig *rig, int lens) {
    const char *name = fwr_rig_name(rig), *path = rig->lenses[lens].path;
    const int line = rig->lenses[lens].line;

    if (!path)
        return fwr_fail(FWR_ERR_USAGE,
                        "%s, line %d: image %d names no file; name the inputs, one for each lens",
                        name, line, lens + 1);
    if (fwr_is_address(path) || fwr_path_is_pipe(path))
        return fwr_fail(
            FWR_ERR_INPUT,
            "%s, line %d: %s is no file, and a rig may name only files; name the inputs", name,
            line, path);

    /* A name with a percent sign may be a pattern, which only the decoder can judge. */
    const fwr_os_error error = strchr(path, '%') ? FWR_OS_OK : fwr_path_access(path, FWR_MAY_READ);
    if (error)
        return fwr_fail(FWR_ERR_INPUT,
                        "%s, line %d: cannot open %s: %s; put that file beside the rig, or name "
                        "the inputs",
                        name, line, path, fwr_os_error_text(error));
    return FWR_OK;
}

static fwr_status assign_rig_files(fwr_camera *camera) {
    camera->inputs_from_rig = true;

    for (int lens = 0; lens < camera->lens_count; lens++) {
        const char *path = camera->rig->lenses[lens].path;

        FWR_TRY(check_rig_file(camera->rig, lens));
        camera->lens_urls[lens] = path;
        camera->lens_inputs[lens] = fwr_camera_find_input(camera, path);
        if (camera->lens_inputs[lens] == camera->input_count)
            FWR_TRY(fwr_camera_add_input(camera, path));
    }
    return FWR_OK;
}

static bool has_track_for_each_lens(const fwr_camera *camera, const char *url) {
    fwr_file_info *info = fwr_file_info(.tracks = 0);

    return !fwr_path_is_pipe(url) && fwr_file_describe(url, info) == FWR_OK &&
           info->tracks == camera->lens_count;
}

static fwr_status refuse_input_count(const fwr_camera *camera, int count, int files) {
    const int lenses = camera->lens_count;
    char fewer[64] = "";

    if (!camera->rig)
        return fwr_fail(
            FWR_ERR_USAGE,
            "the dual fisheye got %d inputs; give one with both lenses, or one for each "
            "of the two lenses",
            count);
    if (files < lenses)
        snprintf(fewer, sizeof fewer, ", %d for the file%s that they share", files, plural(files));
    return fwr_fail(
        FWR_ERR_USAGE,
        "%s has %d lens%s, but got %d input%s; give %d in the rig's order%s, or none to "
        "take the files that it names",
        fwr_rig_name(camera->rig), lenses, lenses == 1 ? "" : "es", count, plural(count), lenses,
        fewer);
}

fwr_status fwr_camera_assign_lenses(fwr_camera *camera, const char *const *urls) {
    const int count = fwr_string_list_count(urls);
    int file_of_lens[FWR_MAX_INPUTS] = {0};
    const int files = camera->rig ? number_rig_files(camera->rig, file_of_lens) : 1;

    camera->lens_count = camera->rig ? camera->rig->lens_count : 2;
    if (camera->rig && count == 0)
        return assign_rig_files(camera);
    if (count != camera->lens_count && count != files &&
        !(count == 1 && has_track_for_each_lens(camera, urls[0])))
        return refuse_input_count(camera, count, files);

    for (int i = 0; i < count; i++)
        FWR_TRY(fwr_camera_add_input(camera, urls[i]));
    for (int lens = 0; lens < camera->lens_count; lens++)
        assign(camera, lens,
               count == camera->lens_count ? lens
               : count == files            ? file_of_lens[lens]
                                           : 0);
    return FWR_OK;
}

fwr_status fwr_camera_assign_source(fwr_camera *camera, const char *name) {
    int file_of_lens[FWR_MAX_INPUTS];
    const int files = camera->rig ? number_rig_files(camera->rig, file_of_lens) : 1;

    if (files > 1)
        return fwr_fail(FWR_ERR_USAGE,
                        "the lenses of %s are in %d files, but there is one source; give an input "
                        "for each",
                        fwr_rig_name(camera->rig), files);

    camera->has_source = true;
    camera->lens_count = camera->rig ? camera->rig->lens_count : 2;
    FWR_TRY(fwr_camera_add_input(camera, name));
    for (int lens = 0; lens < camera->lens_count; lens++)
        assign(camera, lens, 0);
    return FWR_OK;
}

/* The first part of the same picture. */
static int first_part(const fwr_camera *camera, int lens) {
    return camera->stitched == FWR_STITCHED_EAC ? lens - lens % FWR_EAC_LENSES_PER_TRACK : 0;
}

void fwr_camera_assign_parts(fwr_camera *camera, fwr_stitched_layout layout, int count) {
    camera->stitched = layout;
    camera->fov = 0;
    camera->lens_count = count;
    for (int lens = 0; lens < count; lens++)
        assign(camera, lens, first_part(camera, lens) ? camera->input_count - 1 : 0);
}

int fwr_camera_first_lens_in_file(const fwr_camera *camera, int lens) {
    int first = 0;

    while (camera->lens_inputs[first] != camera->lens_inputs[lens])
        first++;
    return first;
}

/* Lenses that share a file take a track each if it has just as many, unless there are two and its
 * picture is two squares. Otherwise they are all in its first track, which is decoded once. */
fwr_lens_track fwr_camera_lens_track(const fwr_camera *camera, int lens,
                                     fwr_port *const *decoders) {
    const int first = fwr_camera_first_lens_in_file(camera, lens);
    fwr_file_info *video = fwr_file_info(.width = 0);
    int in_file = 0, earlier = 0;

    if (camera->stitched)
        return (fwr_lens_track){.track = first_part(camera, lens) > first,
                                .owner = first_part(camera, lens)};

    for (int other = 0; other < camera->lens_count; other++) {
        const bool same_file = camera->lens_inputs[other] == camera->lens_inputs[lens];

        in_file += same_file;
        earlier += same_file && other < lens;
    }
    if (first == lens || fwr_decoder_describe(decoders[first], video) != FWR_OK ||
        in_file != video->tracks ||
        (in_file == 2 && fwr_is_two_squares(video->width, video->height)))
        return (fwr_lens_track){.track = 0, .owner = first};
    return (fwr_lens_track){.track = earlier, .owner = lens};
}
