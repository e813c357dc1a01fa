/* Keeps a first failure and its message, which later work would replace. */
#ifndef FWR_BASE_FIRST_ERROR_H
#define FWR_BASE_FIRST_ERROR_H

#include "base/error.h"

#include <stdio.h>

/* Starts zeroed. */
typedef struct fwr_outcome {
    fwr_status status;
    char message[FWR_MESSAGE_SIZE];
} fwr_outcome;

static inline void fwr_outcome_note(fwr_outcome *first, fwr_status status) {
    if (first->status != FWR_OK || status == FWR_OK)
        return;
    first->status = status;
    snprintf(first->message, sizeof first->message, "%s", fwr_last_error());
}

/* FWR_OK, or that failure, whose message is this thread's again. */
static inline fwr_status fwr_outcome_result(const fwr_outcome *first) {
    return first->status == FWR_OK ? FWR_OK : fwr_fail(first->status, "%s", first->message);
}

#endif
