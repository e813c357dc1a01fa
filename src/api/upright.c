/* Adds the flip and the rotation that a display matrix describes. */
#include "api/upright.h"

#include "api/graph.h"
#include "base/error.h"
#include "pipeline/graph.h"

#include <frameweir/decoder.h>
#include <frameweir/filters.h>

fwr_status fwr_graph_autorotate(fwr_pipeline *pipeline, const fwr_container *container,
                                fwr_port **port) {
    FWR_TRY(fwr_graph_check(pipeline, port, 1));

    const fwr_orientation orientation = fwr_container_orientation(container, fwr_port_video(*port));
    if (orientation.mirror)
        *port = fwr_add_flip(pipeline, *port, NULL);
    if (orientation.degrees)
        *port = fwr_add_rotate(pipeline, *port, fwr_rotate_params(.degrees = orientation.degrees));
    FWR_TRY(fwr_graph_check(pipeline, port, 1));

    /* Keeps an encoder from applying the matrix again. */
    if (orientation.mirror || orientation.degrees)
        (*port)->stage->video.upright = true;
    return FWR_OK;
}

fwr_port *fwr_add_upright(fwr_pipeline *pipeline, fwr_port *source) {
    const fwr_status status = fwr_graph_autorotate(pipeline, &(fwr_container){0}, &source);

    return fwr_graph_record_error(pipeline, status) ? source : NULL;
}
