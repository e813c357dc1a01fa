/* A snapshot of what the threads and streams of a process are waiting for. */
#ifndef CHECK_WATCH_SNAPSHOT_H
#define CHECK_WATCH_SNAPSHOT_H

#include "process.h"

/* With `symbolized` it reads symbols, which may take seconds. Free it with hang_state_free(). */
hang_state snapshot_take(process *p, bool symbolized);

#endif
