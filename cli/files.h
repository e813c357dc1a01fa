/* Checks on the paths of a command line, made before any work starts. */
#ifndef CLI_FILES_H
#define CLI_FILES_H

#include "base/os/path.h"
#include "values.h"

/* Why `path` cannot be read, if that can be told without opening it; else FWR_OS_OK. */
fwr_os_error files_read_error(const char *path);

/* Fails if the values of two options, of which either may be NULL, are one file. */
exit_status files_check_distinct(const char *label, const char *path, const char *other_label,
                                 const char *other);

/* Reports a refusal by fwr_file_check_writable(). Passes a NULL `path`. */
exit_status files_check_writable(const char *path, const fwr_writable_params *params);

#endif
