/* A file or pipe that is being written. Opening does not truncate: an existing file keeps its
 * content until the first write, and a new one that ends up empty is removed. */
#ifndef FWR_BASE_OS_OUTFILE_H
#define FWR_BASE_OS_OUTFILE_H

#include "base/os/path.h"

#include <frameweir/status.h>

#include <stdatomic.h>

/* Starts closed, and zeroed but for the first three fields. One thread at a time may use it; any
 * may set `interrupted`. */
typedef struct fwr_outfile {
    fwr_timeout timeout; /* for a pipe that accepts no data; no limit unless it is above 0 */
    bool live;           /* a pipe's buffer stays small, since it adds latency */
    bool exclusive;      /* opening fails while another process has it open in this way */

    char *name;    /* for messages */
    char *created; /* the real path, if opening made the file */
    int fd;        /* -1 for a named pipe that has no reader yet */
    bool open, prepared, socket;
    bool seekable;           /* a regular file, which can also be read and truncated */
    int64_t size;            /* bytes written */
    atomic_bool interrupted; /* a write to a full pipe gives up with FWR_CANCELLED */
} fwr_outfile;

/* "-" is standard output. A regular file that exists is refused without `overwrite`. It is the
 * first write that waits for a named pipe's reader. */
fwr_status fwr_outfile_open(fwr_outfile *file, const char *path, bool overwrite);

/* Fails as fwr_outfile_open() would on a file that exists, and touches nothing. */
fwr_status fwr_outfile_check_absent(const char *path);

/* Whether `path` is standard output, a pipe or a device. */
bool fwr_outfile_is_stream(const char *path);

/* `at` counts only where the file is seekable. Call it on a thread that blocks SIGPIPE. */
fwr_status fwr_outfile_write(fwr_outfile *file, int64_t at, const void *data, size_t size);

/* For a seekable file. The range lies within what was written. */
fwr_status fwr_outfile_read(fwr_outfile *file, int64_t at, void *data, size_t size);

/* Truncates a seekable file to `size`; does nothing to any other. */
void fwr_outfile_truncate(fwr_outfile *file, int64_t size);

/* Returns once a seekable file's content is on the disk. */
fwr_status fwr_outfile_sync(fwr_outfile *file);

/* Some file systems report a failed write only here. Does nothing to a closed file. */
fwr_status fwr_outfile_close(fwr_outfile *file);

/* A path by which the output can be compared with other files, "-" included. */
const char *fwr_outfile_path(const char *path);

/* Whether `id` is the regular file or the pipe that `file` has open. */
bool fwr_outfile_is(const fwr_outfile *file, fwr_file_id id);

#endif
