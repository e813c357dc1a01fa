/* The probe's use of the dynamic loader. A child that is forked while a thread holds the loader's
 * lock can open no library, so the probe and the program's forks take turns. */
#ifndef CHECK_PROBE_LOADER_H
#define CHECK_PROBE_LOADER_H

#include <stdbool.h>

/* Notes the libraries that are loaded, by which sites are named once the process has ended. */
void loader_record_modules(void);

/* Around anything else that takes that lock. While a fork is under way, entering fails. */
bool loader_enter(void);
void loader_leave(void);

/* Around a fork in the parent, and after it in the child. */
void loader_before_fork(void);
void loader_after_fork(void);
void loader_reset_after_fork(void);

#endif
