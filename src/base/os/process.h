/* The command's own process: its start, its terminal, its executable and its end. This unit is not
 * in the library, which leaves the process to the application. */
#ifndef FWR_BASE_OS_PROCESS_H
#define FWR_BASE_OS_PROCESS_H

#include "base/os/os_error.h"

#include <stdbool.h>
#include <stdio.h>

/* Call it first in main(). Afterwards a closed pipe or a file size limit fails a write instead of
 * ending the process, and no file that is opened can take the place of a closed standard stream. */
void fwr_process_init(void);

bool fwr_is_terminal(FILE *stream);

/* Whether `stream` is a terminal that takes ANSI escape sequences. */
bool fwr_is_ansi_terminal(FILE *stream);

/* The real path of the running executable, which the caller frees. NULL on failure, with the reason
 * in fwr_os_last_error(). */
char *fwr_process_executable(void);

/* Replaces this process with the program `argv[0]`, which inherits nothing of fwr_process_init().
 * `argv` ends with NULL. Returns only on failure. */
fwr_os_error fwr_process_exec(const char *const *argv);

/* Whether a leak checker or a profiler may be watching, so that the process should free all that it
 * has and run its exit handlers. */
bool fwr_process_is_inspected(void);

/* Ends the process without running exit handlers, which could wait for a blocked thread. */
_Noreturn void fwr_process_exit_now(int status);

#endif
