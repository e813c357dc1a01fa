/* A batch's recordings and their outputs. Nothing changes a plan once it is made. */
#ifndef FWR_API_BATCH_PLAN_H
#define FWR_API_BATCH_PLAN_H

#include "api/batch/file_set.h"
#include "api/batch/path_template.h"
#include "api/batch/scan.h"
#include "media/parts/digest.h"

#include <frameweir/batch.h>

/* Its lists end with NULL, and are NULL if empty. */
typedef struct fwr_planned_recording {
    const fwr_found_file *first; /* if that has an `error`, there are no outputs */
    const char *inputs[2];       /* its path */
    char *name;
    fwr_path_fields fields;
    char **then, **other_lens;
    char **outputs;
    int64_t bytes; /* of all its files */
} fwr_planned_recording;

typedef struct fwr_plan {
    fwr_planned_recording *recordings; /* of this part, in order */
    int count;
    char **patterns; /* of the outputs */
    char settings[FWR_DIGEST_SIZE];
    bool overwrite;
    fwr_file_set originals; /* every file among the inputs that the batch has not written */
    fwr_scan scan;
} fwr_plan;

/* Fills a zeroed plan, in O(n log n) for n files. Free it even after a failure. */
fwr_status fwr_plan_make(const fwr_batch_params *params, fwr_plan *plan);

/* FWR_ERR_USAGE if the file is one of the originals. */
fwr_status fwr_plan_check_output(const fwr_plan *plan, const char *path);

void fwr_plan_free(fwr_plan *plan);

#endif
