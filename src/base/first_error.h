/* Keeps a first failure and its message, which later work would replace. */
#ifndef FWR_BASE_FIRST_ERROR_H
#define FWR_BASE_FIRST_ERROR_H

#include "base/error.h"

#include <stdio.h>

/* Starts zeroed. */
typedef struct fwr_first_error {
    fwr_status status;
    char message[FWR_MESSAGE_SIZE];
} fwr_first_error;

static inline void fwr_first_error_keep(fwr_first_error *first, fwr_status status) {
    if (first->status != FWR_OK || status == FWR_OK)
        return;
    first->status = status;
    snprintf(first->message, sizeof first->message, "%s", fwr_last_error());
}

/* FWR_OK, or the kept failure, whose message is restored to fwr_last_error(). */
static inline fwr_status fwr_first_error_status(const fwr_first_error *first) {
    return first->status == FWR_OK ? FWR_OK : fwr_fail(first->status, "%s", first->message);
}

#endif
