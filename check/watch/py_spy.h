/* The Python line of each thread, from the program py-spy. */
#ifndef CHECK_WATCH_PY_SPY_H
#define CHECK_WATCH_PY_SPY_H

#include "process.h"

/* Sets `python` in the state's threads, if the process runs Python and py-spy can read it. The
 * process owns the strings, until the next call. */
void py_spy_locate(process *p, hang_state *state);

#endif
