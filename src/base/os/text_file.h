/* Files that are read through <stdio.h>. */
#ifndef FWR_BASE_OS_TEXT_FILE_H
#define FWR_BASE_OS_TEXT_FILE_H

#include "base/os/os_error.h"

#include <stdio.h>

/* Opens a file or a pipe, which the caller closes with fclose(). NULL on failure, with the reason
 * in fwr_os_last_error(). */
FILE *fwr_text_file_open(const char *path);

#endif
