/* Where a job is split, and the digests that identify it. Every process computes the same, as
 * nothing here depends on the machine, the device or a path. The digests are stored in parts, so
 * the text that is hashed must never change. */
#ifndef FWR_MEDIA_PARTS_PLAN_H
#define FWR_MEDIA_PARTS_PLAN_H

#include "media/output/encode_request.h"
#include "media/parts/digest.h"

#include <frameweir/parts.h>

/* In the frame numbers of the whole job. */
typedef struct fwr_part_plan {
    int64_t begin;    /* the first frame of the pre-roll */
    int64_t first;    /* the first frame that is written */
    int64_t end;      /* the next part's first; INT64_MAX for the last */
    int64_t frames;   /* how many are written; an estimate for some inputs */
    int64_t stop;     /* the first frame that is not run; INT64_MAX for the last part */
    bool turns_audio; /* ambisonic audio is rotated with the view */
} fwr_part_plan;

/* Fails unless all the pipeline's sources are decoders that can be cut. */
fwr_status fwr_part_plan_make(const fwr_encode_request *request, fwr_part_plan *plan);

/* Limits the pipeline to the frames from `begin` to before `end`. */
void fwr_part_plan_set_range(const fwr_graph_callbacks *graph, int64_t begin, int64_t end);

fwr_status fwr_part_digest_inputs(const fwr_graph_callbacks *graph, char digest[FWR_DIGEST_SIZE]);

/* The digest of the inputs only samples an image sequence. These are of the size of every still,
 * and of every byte of those that the part and its pre-roll take. */
fwr_status fwr_part_digest_still_sizes(const fwr_graph_callbacks *graph,
                                       char digest[FWR_DIGEST_SIZE]);
fwr_status fwr_part_digest_own_stills(const fwr_graph_callbacks *graph, const fwr_part_plan *plan,
                                      char digest[FWR_DIGEST_SIZE]);

/* The digest of all else that determines the pixels and the audio, except the rig. */
fwr_status fwr_part_digest_options(const fwr_encode_request *request, const fwr_part_plan *plan,
                                   const char *codec, char digest[FWR_DIGEST_SIZE]);

#endif
