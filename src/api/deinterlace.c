/* Adds the deinterlace stage, for the caller or for another stage. */
#include "api/deinterlace.h"

#include "api/graph.h"
#include "base/error.h"
#include "base/params.h"
#include "stages/deinterlace/deinterlace.h"

#include <frameweir/filters.h>

static fwr_status add_stage(fwr_pipeline *p, fwr_port **port) {
    fwr_stage *stage;

    FWR_TRY(fwr_graph_adapt(p, port, NULL, FWR_MEMORY_DEVICE));
    FWR_TRY(fwr_deinterlace_create(fwr_graph_device(p), fwr_port_video(*port), &stage));
    return fwr_graph_add(p, stage, (fwr_port *[]){*port}, 1, port);
}

fwr_status fwr_graph_deinterlace(fwr_pipeline *p, fwr_port **port) {
    return fwr_port_video(*port)->field_order == FWR_PROGRESSIVE ? FWR_OK : add_stage(p, port);
}

static fwr_status add_deinterlace(fwr_pipeline *p, fwr_port **port,
                                  const fwr_deinterlace_params *given) {
    fwr_deinterlace_params params;

    FWR_TRY(fwr_graph_check(p, port, 1));
    FWR_TRY(FWR_READ_PARAMS(&params, given));
    FWR_TRY(FWR_CHECK_RESERVED(params.reserved));
    if (params.only_tagged || fwr_port_video(*port)->deinterlaced)
        return fwr_graph_deinterlace(p, port);
    return add_stage(p, port);
}

fwr_port *fwr_add_deinterlace(fwr_pipeline *p, fwr_port *source,
                              const fwr_deinterlace_params *params) {
    return fwr_graph_record_error(p, add_deinterlace(p, &source, params)) ? source : NULL;
}
