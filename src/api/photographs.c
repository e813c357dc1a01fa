/* Turns off smoothing over time in the stitchers between image sequences and numbered stills. */
#include "api/photographs.h"

#include "api/graph.h"
#include "media/decode/stage.h"
#include "media/encode/stage.h"
#include "stages/stitch/stitch.h"

typedef struct visits {
    bool seen[FWR_MAX_PORTS], from_sequence[FWR_MAX_PORTS];
} visits;

static bool visit(fwr_port *port, visits *v) {
    bool *from_sequence = &v->from_sequence[port->index];

    if (v->seen[port->index])
        return *from_sequence;
    v->seen[port->index] = true;

    *from_sequence = fwr_stage_source_info(port->stage) &&
                     fwr_decoder_input_of(port->stage) == FWR_DECODES_SEQUENCE;
    for (int i = 0; i < port->input_count; i++)
        *from_sequence |= visit(port->inputs[i], v);
    if (*from_sequence)
        fwr_stitch_set_independent(port->stage);
    return *from_sequence;
}

void fwr_graph_separate_photographs(fwr_pipeline *pipeline) {
    visits v = {0};
    fwr_port *port;

    for (int i = 0; (port = fwr_graph_port(pipeline, i)); i++) {
        if (fwr_encode_writes_numbered_stills(port->stage))
            visit(port, &v);
    }
}
