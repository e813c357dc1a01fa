/* Files that are read or written through <stdio.h>, such as reports. */
#ifndef FWR_BASE_OS_TEXT_FILE_H
#define FWR_BASE_OS_TEXT_FILE_H

#include "base/os/os_error.h"

#include <stdbool.h>
#include <stdio.h>

/* Creates or truncates a file, which the caller closes with fclose(). Without `overwrite`, an
 * existing regular file is refused. NULL on failure, with the reason in fwr_os_last_error(). */
FILE *fwr_text_file_create(const char *path, bool overwrite);

/* Opens a file or a pipe for reading; otherwise the same. */
FILE *fwr_text_file_open(const char *path);

#endif
