/* What fwr_add_camera() shares with fwr_add_stitch(). */
#ifndef FWR_API_STITCH_H
#define FWR_API_STITCH_H

#include "motion/stabilizer.h"

#include <frameweir/stitch.h>

/* What the outputs that will take a picture hold. It decides the format where none is asked for. */
typedef struct fwr_stitch_outputs {
    bool deep;        /* one keeps more than 8 bits */
    bool transparent; /* all want alpha where no lens sees, even if the lenses have none */
} fwr_stitch_outputs;

/* As fwr_add_stitch(). `outputs` is NULL if they are not known. `stabilizer` may be NULL or empty;
 * a stitcher that is created takes what it holds, and leaves it empty. */
fwr_status fwr_graph_add_stitch(fwr_pipeline *pipeline, fwr_port *const *ports, int count,
                                const fwr_stitch_params *given, const fwr_stitch_outputs *outputs,
                                fwr_stabilizer *stabilizer, fwr_port **port);

#endif
