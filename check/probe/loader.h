/* The probe's use of the dynamic loader. A child that is forked while a thread holds the loader's
 * lock can open no library, so the probe's use of that lock and fork() exclude each other. */
#ifndef CHECK_PROBE_LOADER_H
#define CHECK_PROBE_LOADER_H

#include <stdbool.h>

/* Records the loaded libraries, so that call sites can be symbolized after the process has
 * exited. */
void loader_record_modules(void);

/* Around anything else that takes that lock. While a fork is under way, entering fails. */
bool loader_enter(void);
void loader_leave(void);

/* Around a fork in the parent, and after it in the child. */
void loader_before_fork(void);
void loader_after_fork(void);
void loader_reset_after_fork(void);

#endif
