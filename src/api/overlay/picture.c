/* Decodes a still on the CPU, with a temporary pipeline. */
#include "api/overlay/picture.h"

#include "api/graph.h"
#include "api/lut.h"
#include "base/first_error.h"
#include "stages/lut/tone_map.h"
#include "stages/overlay/sprite.h"

#include <frameweir/decoder.h>

static fwr_status pull_first(fwr_pipeline *pipeline, const char *file, const fwr_log *log,
                             fwr_frame **frame) {
    fwr_port *port =
        fwr_add_upright(pipeline, fwr_add_decoder(pipeline, fwr_decoder_params(.url = file)));

    FWR_TRY(fwr_graph_check(pipeline, &port, 1));

    const fwr_video *video = fwr_port_video(port);
    if (video->frame_count > 1)
        fwr_notice(log, "%s has several frames; taking only the first", file);
    if (fwr_is_hdr(&video->format))
        FWR_TRY(fwr_graph_tone_map(pipeline, &port, fwr_tone_map_peak(video), &video->format));
    else
        FWR_TRY(fwr_graph_apply_icc(pipeline, &port));

    port = fwr_add_output(pipeline, port, fwr_output_params(.format = FWR_RGBA64));
    FWR_TRY(fwr_pipeline_start(pipeline));

    const fwr_status status = fwr_pull(port, FWR_FOREVER, frame);
    return status == FWR_END ? fwr_fail(FWR_ERR_INPUT, "%s has no picture; give a still", file)
                             : status;
}

fwr_status fwr_sprite_read(const char *file, const fwr_format *format, float opacity,
                           const fwr_log *log, fwr_sprite *sprite) {
    fwr_first_error error = {0};
    fwr_frame *frame = NULL;
    fwr_device *device;

    FWR_TRY(fwr_device_open(fwr_device_params(.kind = FWR_DEVICE_CPU, .threads = 1), &device));

    fwr_pipeline *pipeline = fwr_pipeline_create(device, fwr_pipeline_params(.depth = 1));
    fwr_first_error_keep(&error,
                         pipeline ? pull_first(pipeline, file, log, &frame) : FWR_ERR_MEMORY);
    if (error.status == FWR_OK)
        fwr_first_error_keep(&error,
                             fwr_sprite_make(fwr_frame_image(frame), format, opacity, sprite));

    /* Every frame would show what is missing. */
    if (error.status == FWR_OK)
        fwr_first_error_keep(&error, fwr_pipeline_input_status(pipeline));
    fwr_release(frame);
    fwr_pipeline_destroy(pipeline);
    fwr_device_close(device);
    return fwr_first_error_status(&error);
}
