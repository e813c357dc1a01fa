/* Links: placeholders for ports that are added later. They are the only way to write a cycle, so
 * cycles are refused here. */
#include "api/graph.h"
#include "api/lut.h"
#include "api/pairing.h"
#include "base/error.h"
#include "base/params.h"

#include <stdio.h>
#include <stdlib.h>

static void link_destroy(fwr_stage *stage) {
    free(stage);
}

static const fwr_stage_ops link_ops = {.destroy = link_destroy};

static fwr_status add_link(fwr_pipeline *p, const fwr_link_params *given, fwr_port **port) {
    fwr_link_params params;

    FWR_TRY(fwr_graph_check(p, NULL, 0));
    FWR_TRY(FWR_READ_PARAMS(&params, given));

    fwr_video video = {.format = {params.width, params.height, params.format, params.color},
                       .frame_rate = params.frame_rate,
                       .time_base = params.time_base};
    FWR_TRY(fwr_video_complete(&video));

    fwr_stage *stage = calloc(1, sizeof *stage);
    if (!stage)
        return fwr_out_of_memory();
    *stage = (fwr_stage){
        .ops = &link_ops, .kind = FWR_STAGE_LINK, .video = video, .memory = FWR_MEMORY_DEVICE};
    snprintf(stage->name, sizeof stage->name, "link %d", fwr_graph_count(p, FWR_STAGE_LINK) + 1);
    return fwr_graph_add(p, stage, NULL, 0, port);
}

fwr_port *fwr_add_link(fwr_pipeline *p, const fwr_link_params *params) {
    fwr_port *port = NULL;

    return fwr_graph_record_error(p, add_link(p, params, &port)) ? port : NULL;
}

/* If `port` takes frames from `link`, leaves the path between them in fwr_last_error(). */
static bool depends_on(const fwr_port *port, const fwr_port *link, bool *seen) {
    if (port == link) {
        fwr_set_error("%s", link->stage->name);
        return true;
    }
    if (seen[port->index])
        return false;
    seen[port->index] = true;

    for (int i = 0; i < port->input_count; i++) {
        if (depends_on(port->inputs[i], link, seen)) {
            fwr_set_error("%s -> %s", fwr_last_error(), port->stage->name);
            return true;
        }
    }
    return false;
}

static fwr_status connect_link(fwr_pipeline *p, fwr_port *source, fwr_port *link) {
    bool seen[FWR_MAX_PORTS] = {false};

    FWR_TRY(fwr_graph_check(p, (fwr_port *[]){source, link}, 2));
    if (link->stage->kind != FWR_STAGE_LINK || link->input_count > 0)
        return fwr_fail(FWR_ERR_USAGE, "%s is not an open link; make one with fwr_add_link()",
                        link->stage->name);
    if (depends_on(source, link, seen))
        return fwr_fail(
            FWR_ERR_USAGE,
            "the graph would have a cycle: %s -> %s; to use an earlier frame, keep it in "
            "a kernel's scratch memory",
            fwr_last_error(), link->stage->name);

    const fwr_video *from = &source->stage->video, *to = &link->stage->video;
    if (from->format.width != to->format.width || from->format.height != to->format.height ||
        (int64_t)from->time_base.num * to->time_base.den !=
            (int64_t)to->time_base.num * from->time_base.den)
        return fwr_fail(
            FWR_ERR_USAGE,
            "%s is %dx%d with the time base %d/%d, but %s is %dx%d with %d/%d; declare the "
            "link like its source",
            source->stage->name, from->format.width, from->format.height, from->time_base.num,
            from->time_base.den, link->stage->name, to->format.width, to->format.height,
            to->time_base.num, to->time_base.den);

    FWR_TRY(fwr_graph_tone_map_for(p, &source, to->format.pixel, &to->format.color));
    FWR_TRY(fwr_graph_adapt(p, &source, &to->format, link->stage->memory));
    link->inputs[link->input_count++] = source;

    const fwr_port *port;
    for (int i = 0; (port = fwr_graph_port(p, i)); i++)
        FWR_TRY(fwr_graph_pair_inputs(p, port->inputs, port->input_count));
    return FWR_OK;
}

fwr_status fwr_connect(fwr_pipeline *p, fwr_port *source, fwr_port *link) {
    const fwr_status status = connect_link(p, source, link);

    fwr_graph_record_error(p, status);
    return status;
}
