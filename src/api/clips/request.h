/* One clip inside the loader: what was asked for, and what came of it. */
#ifndef FWR_API_CLIPS_REQUEST_H
#define FWR_API_CLIPS_REQUEST_H

#include <frameweir/clips.h>

typedef struct fwr_clip_request {
    char *url;
    fwr_input_bytes bytes;
    fwr_tensor_crop crop;
    uint64_t tag;
    int count;
    int64_t *frames; /* in rising order */
    int *places;     /* of each of those in the clip */

    /* The result. */
    fwr_status status;
    char *error;     /* NULL if it was loaded, or if memory ran out */
    double *seconds; /* by place */
    int width, height;
} fwr_clip_request;

/* Checks and copies the caller's clip. `params` are complete. Free it even after a failure. */
fwr_status fwr_clip_request_init(fwr_clip_request *request, const fwr_clip *given,
                                 const fwr_clip_loader_params *params);
void fwr_clip_request_free(fwr_clip_request *request);

/* Records a failure, with this thread's message. */
void fwr_clip_request_fail(fwr_clip_request *request, fwr_status status);

/* The body of fwr_clip_batch_result(). */
fwr_status fwr_clip_request_result(const fwr_clip_request *request, fwr_clip_info *info);

#endif
