/* Adds the deinterlace stage, for the caller or for another stage. */
#include "api/deinterlace.h"

#include "api/graph.h"
#include "base/error.h"
#include "media/decode/stage.h"
#include "stages/deinterlace/deinterlace.h"

static fwr_status add_stage(fwr_pipeline *p, fwr_port **port, bool only_tagged) {
    fwr_stage *stage;

    FWR_TRY(fwr_graph_adapt(p, port, NULL, FWR_MEMORY_DEVICE));
    FWR_TRY(
        fwr_deinterlace_create(fwr_graph_device(p), fwr_port_video(*port), only_tagged, &stage));
    return fwr_graph_add(p, stage, (fwr_port *[]){*port}, 1, port);
}

static bool keep_progressive(fwr_port *port) {
    if (fwr_stage_source_info(port->stage))
        fwr_decoder_keep_progressive(port->stage);
    return !fwr_port_video(port)->deinterlaced;
}

fwr_status fwr_graph_deinterlace(fwr_pipeline *p, fwr_port **port) {
    if (fwr_port_video(*port)->field_order != FWR_PROGRESSIVE)
        return add_stage(p, port, true);

    /* Few videos turn interlaced, and a stage in case they do would cost all the others a copy. */
    fwr_graph_visit_upstream(*port, keep_progressive);
    return FWR_OK;
}

fwr_status fwr_graph_deinterlace_all(fwr_pipeline *p, fwr_port **port) {
    return add_stage(p, port, false);
}
