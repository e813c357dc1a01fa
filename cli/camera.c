/* Hands the options of a camera and its inputs to fwr_camera_open(). */
#include "camera.h"

const option camera_options[] = {
    {"camera", "NAME",
     "what the inputs are, if that is not recognised:\ninsta360, gopro-max, gopro-fusion, "
     "dji-osmo-360,\nricoh-theta, gear-360, dual-fisheye, equirect,\ncubemap, or c3x2 for the "
     "cubemap of FFmpeg's v360",
     read_text, .offset = offsetof(camera, name)},
    {"rig", "RIG.pto", "a rig from Hugin, for inputs of its aspect ratio", read_text,
     .offset = offsetof(camera, rig_file)},
    {"dual-fisheye", "FOV",
     "two fisheyes back to back, of FOV degrees each:\nside by side, one above the other, "
     "in two tracks\nof one input, or in an input each",
     read_fov, .offset = offsetof(camera, fov)},
    {0},
};

exit_status camera_check_options(const camera *c) {
    if (c->rig_file && c->fov > 0)
        return report_usage("--rig and --dual-fisheye both describe the camera; keep one");
    return EXIT_DONE;
}

/* What the library refuses as usage here is a mistake in the command line. */
static exit_status check_call(fwr_status status) {
    return status == FWR_ERR_USAGE ? report_usage("%s", fwr_last_error()) : report_call(status);
}

static exit_status note_inputs(const camera *c, invocation *inv) {
    const int count = camera_info(c).inputs;

    for (int i = 0; i < count; i++) {
        const word_list *then = &inv->input_settings.inputs.then[i];

        if (then->count)
            TRY(check_call(fwr_camera_set_then(c->handle, i, then->items)));
    }
    for (int i = 0; i < count; i++) {
        fwr_camera_input_info *input = fwr_camera_input_info(.url = NULL);

        TRY(report_call(fwr_camera_describe_input(c->handle, i, input)));
        TRY(input_will_read(inv, input->url, input->then));
    }
    return EXIT_DONE;
}

exit_status camera_open(camera *c, invocation *inv) {
    const fwr_decoder_params decoder = input_decoder_params(inv);
    const int inputs = inv->input_settings.inputs.names.count;
    const fwr_status status = fwr_camera_open(
        fwr_camera_params(.inputs = inv->input_settings.inputs.names.items, .rig_file = c->rig_file,
                          .fov = c->fov, .name = c->name, .decoder = &decoder, .log = inv->log,
                          .recording = inv->encoding.recording),
        &c->handle);

    if (status == FWR_ERR_USAGE && !c->rig_file && c->fov == 0 && (inputs == 0 || inputs > 2))
        return report_usage("a camera is recognised by one or two inputs, not %d; name them, or "
                            "give --rig RIG.pto, or put {name} in the output to stitch each",
                            inputs);
    TRY(check_call(status));
    if (c->rig_file)
        TRY(invocation_will_read(inv, c->rig_file));
    TRY(note_inputs(c, inv));
    return timing_apply(&c->timing, c->handle, camera_info(c).inputs);
}

exit_status camera_open_for_filter(camera *c, invocation *inv, const char *name) {
    const fwr_status status =
        fwr_camera_open(fwr_camera_params(.rig_file = c->rig_file, .fov = c->fov,
                                          .source_name = name, .log = inv->log),
                        &c->handle);

    if (status == FWR_ERR_USAGE && c->rig_file)
        return report_usage("%s, with 'frameweir stitch --rig %s'", fwr_last_error(), c->rig_file);
    TRY(report_call(status));
    return c->rig_file ? invocation_will_read(inv, c->rig_file) : EXIT_DONE;
}

fwr_camera_info camera_info(const camera *c) {
    fwr_camera_info *info = fwr_camera_info(.inputs = 0);

    fwr_camera_describe(c->handle, info);
    return *info;
}
