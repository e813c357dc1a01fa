/* Which of the process's threads are inside a call that cannot be interrupted, and since when.
 *
 * No lock is taken, so a report can be made whatever is stuck. */
#ifndef FWR_BASE_OS_BLOCKING_CALL_H
#define FWR_BASE_OS_BLOCKING_CALL_H

#include "base/os/thread.h"

/* Calls beyond so many at once go unrecorded. */
#define FWR_MAX_BLOCKING_CALLS 128

typedef struct fwr_blocking_call {
    const char *name;
    int64_t since; /* on the clock of fwr_now() */
    fwr_thread_id thread;
} fwr_blocking_call;

/* `name` is static. Pass the result to fwr_blocking_call_end(), on the same thread. */
int fwr_blocking_call_begin(const char *name);
void fwr_blocking_call_end(int slot);

/* Fills `calls`, an array of FWR_MAX_BLOCKING_CALLS, with those that began by `before`, and
 * returns how many. */
int fwr_blocking_calls(int64_t before, fwr_blocking_call *calls);

#endif
