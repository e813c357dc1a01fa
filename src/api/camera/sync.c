/* Sets the offsets between a camera's inputs, or measures them from the audio. */
#include "api/camera/align.h"
#include "api/camera/inputs.h"
#include "base/arith.h"
#include "base/error.h"
#include "media/audio/drift.h"

#include <math.h>

fwr_status fwr_camera_set_offset(fwr_camera *camera, int index, double seconds) {
    FWR_TRY(fwr_camera_check_input(camera, index));
    if (index == 0 || !isfinite(seconds))
        return fwr_fail(FWR_ERR_USAGE, "an offset is a finite number of seconds after the first "
                                       "input; set it on a later one");

    fwr_camera_input *input = &camera->inputs[index];
    fwr_camera_input *canonical = &camera->inputs[input->canonical];

    for (int i = 0; canonical->offset != seconds && i < camera->input_count; i++) {
        const fwr_camera_input *other = &camera->inputs[i];

        if (i != index && other->canonical == input->canonical && other->offset_set)
            return fwr_fail(FWR_ERR_USAGE,
                            "inputs %d and %d are one file, which cannot have two offsets",
                            FWR_MIN(i, index) + 1, FWR_MAX(i, index) + 1);
    }
    fwr_camera_cancel_align(camera);
    input->offset_set = true;
    canonical->offset = seconds;
    canonical->drift = 0;
    canonical->offset_known = true;
    canonical->offset_measured = false;
    return FWR_OK;
}

fwr_status fwr_camera_sync_audio(fwr_camera *camera) {
    FWR_TRY(fwr_camera_check(camera));
    if (camera->decoder.live && fwr_camera_has_stream(camera))
        return fwr_fail(FWR_ERR_USAGE, "synchronising by audio needs files; live streams are "
                                       "paired as they arrive, and an offset corrects that");

    for (int i = 1; i < camera->input_count; i++) {
        fwr_camera_input *input = &camera->inputs[i];
        double seconds, drift;

        if (input->canonical != i || input->offset_known)
            continue;
        fwr_camera_cancel_align(camera);
        FWR_TRY(fwr_file_find_offset(camera->inputs[0].url, input->url, &seconds));
        FWR_TRY(fwr_find_audio_drift(
            &(fwr_recording){camera->inputs[0].url, fwr_camera_then(camera, 0)},
            &(fwr_recording){input->url, fwr_camera_then(camera, i)}, &seconds, &drift));

        /* Rounded, so that setting a printed offset again pairs the same frames, and so that
         * the machines that write a job's parts agree. */
        input->drift = (double)llround(drift * 1e7) / 1e7;
        input->offset = (double)llround(seconds * 1000) / 1000;
        input->offset_known = input->offset_measured = true;
    }
    return FWR_OK;
}
