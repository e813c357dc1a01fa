/* Writes the track of the whole range with the first frame, so that no other need be decoded. */
#include "media/encode/gpx_stage.h"

#include "media/decode/stage.h"
#include "media/metadata/gpx.h"
#include "media/output/write_guard.h"

#include <libavutil/avstring.h>

#include <stdlib.h>
#include <string.h>

typedef struct gpx_stage {
    fwr_stage stage;
    fwr_graph_callbacks graph;
    char *path;
    bool overwrite;
    fwr_bytes text;
    fwr_outfile file;
} gpx_stage;

static fwr_status prepare(fwr_stage *stage, const fwr_stage_setup *setup) {
    gpx_stage *self = (gpx_stage *)stage;
    fwr_write_guard guard = {0};
    const fwr_stage *other;
    (void)setup;

    for (int i = 0; (other = self->graph.stage_at(self->graph.pipeline, i)); i++) {
        if (fwr_stage_source_info(other))
            guard.sources[guard.source_count++] = fwr_stage_source_info(other);
    }
    FWR_TRY(fwr_write_guard_check(&guard, self->path, self->overwrite));
    return fwr_outfile_open(&self->file, self->path, self->overwrite);
}

static fwr_status run(fwr_stage *stage, const fwr_step *step) {
    gpx_stage *self = (gpx_stage *)stage;
    (void)step;

    if (!self->file.open)
        return FWR_DROPPED;
    FWR_TRY(fwr_outfile_commit(&self->file, self->text.data, self->text.size));
    self->graph.on_sink_done(self->graph.pipeline, stage);
    return FWR_OK;
}

static fwr_status finish(fwr_stage *stage, bool complete) {
    (void)complete;
    fwr_outfile_discard(&((gpx_stage *)stage)->file);
    return FWR_OK;
}

static void interrupt(fwr_stage *stage) {
    ((gpx_stage *)stage)->file.interrupted = true;
}

static void destroy(fwr_stage *stage) {
    gpx_stage *self = (gpx_stage *)stage;

    fwr_outfile_discard(&self->file);
    fwr_bytes_free(&self->text);
    free(self->path);
    free(self);
}

static const fwr_stage_ops gpx_ops = {
    .prepare = prepare, .run = run, .finish = finish, .interrupt = interrupt, .destroy = destroy};

const char *fwr_gpx_stage_path(const fwr_stage *stage) {
    return stage->ops == &gpx_ops ? ((const gpx_stage *)stage)->path : NULL;
}

static fwr_status check_request(const fwr_encode_request *request) {
    const fwr_source_info *source = request->source->source_info;
    const char *url = request->params->url;

    if (fwr_is_address(url))
        return fwr_fail(FWR_ERR_USAGE, "a GPX track cannot be sent to a URL; name a file");
    if (request->part)
        return fwr_fail(FWR_ERR_USAGE, "%s cannot be a part; write it in a job of its own", url);
    if (request->params->omit_location)
        return fwr_fail(FWR_ERR_USAGE,
                        "%s would hold nothing but positions, which are to be left out; write it "
                        "in a job of its own",
                        url);
    if (source && source->gps_by_capture_time)
        return fwr_fail(FWR_ERR_USAGE, "%s needs a video, and %s is none; write stills", url,
                        source->name);
    if (!source || !fwr_gps_count(&source->gps))
        return fwr_fail(
            FWR_ERR_INPUT,
            "%s has no GPS track to write to %s; 'frameweir info' shows what a file has",
            source ? source->name : "the source", url);
    return FWR_OK;
}

static fwr_status write_text(gpx_stage *self, const fwr_source_info *source) {
    fwr_gps_track cut = {0};
    fwr_status status = fwr_gps_track_cut(&source->gps, 0, source->gps_end, &cut);

    if (status == FWR_OK && !fwr_gps_count(&cut))
        status = fwr_fail(FWR_ERR_INPUT, "%s has no GPS fix in that range; take a longer one",
                          source->name);
    if (status == FWR_OK)
        status = fwr_gpx_write(&cut, &self->text);
    fwr_bytes_free(&cut.fixes);
    return status;
}

fwr_status fwr_gpx_stage_create(const fwr_encode_request *request, fwr_memory memory,
                                fwr_stage **stage) {
    FWR_TRY(check_request(request));

    gpx_stage *self = calloc(1, sizeof *self);
    if (!self)
        return fwr_out_of_memory();
    self->stage = (fwr_stage){.ops = &gpx_ops,
                              .kind = FWR_STAGE_ENCODE,
                              .detail = "gpx",
                              .device = request->device,
                              .sink = true,
                              .first_frame_only = true,
                              .video = *request->source,
                              .memory = memory};
    av_strlcatf(self->stage.name, sizeof self->stage.name, "write %s",
                av_basename(request->params->url));
    self->graph = request->graph;
    self->overwrite = request->params->overwrite;
    self->path = strdup(request->params->url);

    const fwr_status status =
        self->path ? write_text(self, request->source->source_info) : fwr_out_of_memory();
    if (status == FWR_OK)
        *stage = &self->stage;
    else
        destroy(&self->stage);
    return status;
}
