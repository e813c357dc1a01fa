/* Checks on the files of a job, made before any work starts. */
#ifndef CLI_FILES_H
#define CLI_FILES_H

#include "base/os/path.h"
#include "values.h"

/* Why `path` cannot be read, if that can be told without opening it; else FWR_OS_OK. */
fwr_os_error files_read_error(const char *path);

/* Fails if the values of two options, of which either may be NULL, are one file. */
exit_status files_check_distinct(const char *label, const char *path, const char *other_label,
                                 const char *other);

/* Fails unless `path`, the value of the option `label`, can be written without the loss of one of
 * `inputs`, or without `overwrite` of any file. */
exit_status files_check_target(const char *label, const char *path, const word_list *inputs,
                               bool overwrite);

/* Fails if `path` is an existing file that a folder, pattern or playlist among `inputs` may stand
 * for. One that ends in `own_extension` is no footage. */
exit_status files_check_not_implied(const char *label, const char *path, const char *own_extension,
                                    const word_list *inputs);

#endif
