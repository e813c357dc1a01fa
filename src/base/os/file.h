/* Whole files. */
#ifndef FWR_BASE_OS_FILE_H
#define FWR_BASE_OS_FILE_H

#include <frameweir/status.h>

/* Reads a file or pipe into memory that the caller frees, with a NUL after its last byte. One of
 * more than `limit` bytes is refused. The message names the file. */
fwr_status fwr_file_read(const char *path, size_t limit, char **data, size_t *size);

#endif
