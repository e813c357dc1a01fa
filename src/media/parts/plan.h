/* Where a job is cut, and what tells it from other jobs. Every process finds the same, as nothing
 * here depends on the machine, the device or a path. */
#ifndef FWR_MEDIA_PARTS_PLAN_H
#define FWR_MEDIA_PARTS_PLAN_H

#include "media/output/encode_request.h"
#include "media/parts/digest.h"

#include <frameweir/parts.h>

/* In the frame numbers of the whole job. */
typedef struct fwr_part_plan {
    int64_t begin;  /* of the run-in */
    int64_t first;  /* that is written */
    int64_t end;    /* the next part's first; INT64_MAX for the last */
    int64_t frames; /* that are written; an estimate for some inputs */
} fwr_part_plan;

/* Fails unless all the pipeline's sources are decoders that can be cut. */
fwr_status fwr_part_plan_make(const fwr_graph_callbacks *graph, const fwr_part_params *params,
                              fwr_part_plan *plan);

/* Gives the pipeline the frames from `begin` to before `end`. */
void fwr_part_plan_set_range(const fwr_graph_callbacks *graph, int64_t begin, int64_t end);

fwr_status fwr_part_digest_inputs(const fwr_graph_callbacks *graph, char digest[FWR_DIGEST_SIZE]);

/* Of all else that decides the pictures, but for the rig. */
fwr_status fwr_part_digest_options(const fwr_graph_callbacks *graph, const fwr_part_params *params,
                                   const fwr_encoder_params *encoder, const fwr_video *source,
                                   const char *codec, char digest[FWR_DIGEST_SIZE]);

#endif
