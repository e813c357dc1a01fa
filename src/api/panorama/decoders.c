/* Adds a decoder for each track of a camera that has a lens. */
#include "api/panorama/decoders.h"

#include "api/camera/inputs.h"
#include "api/camera/lenses.h"
#include "api/decoder.h"
#include "api/graph.h"
#include "base/log.h"
#include "media/decode/stage.h"

static fwr_status complete_decoders(fwr_port *const *lenses, int count) {
    fwr_stage *stages[FWR_MAX_INPUTS];

    for (int i = 0; i < count; i++)
        stages[i] = lenses[i]->stage;
    return fwr_decoders_complete(stages, count);
}

static fwr_status add_decoder(fwr_pipeline *pipeline, const fwr_camera *camera, int lens,
                              fwr_port **lenses) {
    /* The first frame of a file tells how lenses share it. */
    if (fwr_camera_first_lens_in_file(camera, lens) != lens)
        FWR_TRY(complete_decoders(lenses, lens));

    const fwr_lens_track where = fwr_camera_lens_track(camera, lens, lenses);
    if (where.owner != lens) {
        lenses[lens] = lenses[where.owner];
        return FWR_OK;
    }

    fwr_decoder_params params = fwr_camera_decoder_params(camera, lens);
    params.track = where.track;
    params.steady = params.live;
    if (lens > 0) {
        params.follow = lenses[0];
        params.start = params.duration = 0;
    }
    return fwr_graph_add_decoder(pipeline, &params, &lenses[lens]);
}

static void log_tracks(const fwr_log *log, const fwr_camera *camera, fwr_port *const *lenses,
                       int lens) {
    fwr_file_info *video = fwr_file_info(.width = 0);
    bool split = false;

    if (fwr_camera_first_lens_in_file(camera, lens) != lens ||
        fwr_decoder_describe(lenses[lens], video) != FWR_OK || video->tracks < 2)
        return;
    for (int later = lens + 1; later < camera->lens_count; later++)
        split |= camera->lens_inputs[later] == camera->lens_inputs[lens] &&
                 lenses[later] != lenses[lens];
    fwr_notice(log, "%s has %d video tracks; %s", fwr_camera_lens_name(camera, lens).text,
               video->tracks, split ? "taking a lens from each" : "taking only the first");
}

static void log_later_files(const fwr_log *log, const fwr_camera *camera) {
    for (char **then = camera->inputs[0].then; camera->found_later_files && *then; then++)
        fwr_notice(log, "the recording goes on in %s", *then);
}

fwr_status fwr_camera_add_lenses(fwr_pipeline *pipeline, const fwr_camera *camera, fwr_port *source,
                                 fwr_port **lenses) {
    if (source) {
        for (int lens = 0; lens < FWR_MAX_INPUTS; lens++)
            lenses[lens] = source;
        return fwr_graph_check(pipeline, &source, 1);
    }

    /* The first lens is the reference input, which the others are synchronised with. */
    FWR_TRY(add_decoder(pipeline, camera, 0, lenses));
    for (int lens = 1; lens < camera->lens_count; lens++)
        FWR_TRY(add_decoder(pipeline, camera, lens, lenses));
    FWR_TRY(complete_decoders(lenses, camera->lens_count));
    for (int lens = 0; lens < camera->lens_count && !camera->stitched; lens++)
        log_tracks(fwr_graph_log(pipeline), camera, lenses, lens);
    log_later_files(fwr_graph_log(pipeline), camera);
    return FWR_OK;
}
