/* Reads files, pipes and folders, and replaces small files atomically. For files that are written
 * incrementally, see base/os/outfile.h. */
#ifndef FWR_BASE_OS_FILE_H
#define FWR_BASE_OS_FILE_H

#include "base/bytes.h"
#include "base/os/path.h"

#include <stdatomic.h>

/* A file or pipe that is open for reading. Starts zeroed and closed. */
typedef struct fwr_infile {
    intptr_t handle;
    bool open;
    bool seekable; /* else `size` is zero, and it is read once from its start */
    bool terminal;
    int64_t size; /* when it was opened */
    fwr_file_id id;

    /* Set in place of `handle` for bytes that are in no file. It is not asked for any past `size`,
     * may give fewer than asked for, and fails with minus an fwr_os_error. */
    int64_t (*read)(const void *context, int64_t position, void *bytes, size_t size);
    const void *context;
} fwr_infile;

/* A NULL `path` is standard input. On failure the message is only the system's reason. */
fwr_status fwr_infile_open(fwr_infile *file, const char *path);
void fwr_infile_close(fwr_infile *file);

/* Whether a read would return at once. For a pipe, it waits a few milliseconds for that. */
bool fwr_infile_is_ready(const fwr_infile *file);

/* Reads `size` bytes at `position`, or fewer at the end. A pipe gives its next bytes, as many as it
 * has. Returns their number, or minus an fwr_os_error: -FWR_OS_INTERRUPTED once `interrupted` is
 * set. */
int64_t fwr_infile_read(const fwr_infile *file, int64_t position, void *bytes, size_t size,
                        const atomic_bool *interrupted);

/* Appends a range that lies within a seekable file. On failure the message is only the reason. */
fwr_status fwr_infile_read_range(const fwr_infile *file, int64_t position, int64_t size,
                                 fwr_bytes *bytes);

/* Reads a file or pipe into memory that the caller frees, with a NUL after its last byte. One of
 * more than `limit` bytes is refused. The message names the file. */
fwr_status fwr_file_read(const char *path, size_t limit, char **data, size_t *size);

/* Creates or replaces a file atomically: readers see the old content or the new. The file, and any
 * folder that has to be created for it, is accessible only to this user. */
fwr_status fwr_file_replace_private(const char *path, const fwr_bytes *content);

/* Calls `visit` with each name in the folder, in no order, until one call fails. */
fwr_status fwr_folder_list(const char *path, fwr_status (*visit)(void *context, const char *name),
                           void *context);

#endif
