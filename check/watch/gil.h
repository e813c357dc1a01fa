/* Recognises Python's global interpreter lock, which the probe sees as a condition variable. */
#ifndef CHECK_WATCH_GIL_H
#define CHECK_WATCH_GIL_H

#include "process.h"

/* Turns each wait for a GIL in the state into one for a lock, which its holder gets. */
void gil_find(const process *p, hang_state *state);

#endif
