/* A file or pipe that is being written. Every file that a user names goes through here.
 *
 * A regular file is locked while it is open. A new one is written in place, so it outlasts a kill,
 * and is removed if it ends up empty. One that has content is replaced: the data goes to a
 * temporary file beside it, which fwr_outfile_close() renames over it. */
#ifndef FWR_BASE_OS_OUTFILE_H
#define FWR_BASE_OS_OUTFILE_H

#include "base/log.h"
#include "base/os/path.h"

#include <frameweir/status.h>

#include <stdatomic.h>

/* A lock that outlasts its fwr_outfile. Starts zeroed. */
typedef struct fwr_file_lock {
    int fd;
    bool held;
} fwr_file_lock;

/* Starts closed, and zeroed but for the first six fields. One thread at a time may use it; any
 * may set `interrupted`. */
typedef struct fwr_outfile {
    fwr_timeout timeout; /* for a pipe that accepts no data; no limit unless it is above 0 */
    bool live;           /* a pipe's buffer stays small, since it adds latency */
    bool keeps_partial;  /* an incomplete replacement is worth keeping, as a video's is */
    bool in_place;       /* the old content is worthless, and goes with the first write */
    /* If set, the file is never opened, and what is written goes here as it would to a pipe. */
    fwr_status (*redirect)(void *context, const void *data, size_t size);
    void *context;

    char *name;    /* for messages */
    char *created; /* the real path, if opening made the file; of a replacement, the temporary */
    char *target;  /* of a replacement, the real path of the old file; else NULL */
    fwr_file_lock old_lock; /* on `target` */
    int fd;                 /* -1 for a named pipe that has no reader yet */
    bool open, prepared, socket, locked;
    bool seekable;           /* a regular file, which can also be read and truncated */
    int64_t size;            /* bytes written */
    atomic_bool interrupted; /* a write to a full pipe gives up with FWR_CANCELLED */
} fwr_outfile;

/* "-" is standard output. A regular file that exists is refused without `overwrite`, and one
 * that is locked always. It is the first write that waits for a named pipe's reader. */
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

/* Ends a complete file, which replaces the old one unless it is empty. Some file systems report a
 * failed write only here; the old file then stays. Does nothing to a closed file. */
fwr_status fwr_outfile_close(fwr_outfile *file);

/* Ends an incomplete file. An old one stays, and `log` is warned of where a partial replacement is
 * kept. Keeps fwr_last_error(), and does nothing to a closed file. */
void fwr_outfile_abandon(fwr_outfile *file, const fwr_log *log);

/* Likewise, but keeps nothing of what was written. */
void fwr_outfile_discard(fwr_outfile *file);

/* Writes all of an open file and closes it, or discards it. */
fwr_status fwr_outfile_commit(fwr_outfile *file, const void *data, size_t size);

/* Writes all of a file, or leaves the path as it was. */
fwr_status fwr_outfile_save(const char *path, bool overwrite, const void *data, size_t size);

/* For a file that several processes may write at once: it appears whole, and is never locked. One
 * that exists by then is left as it is, with no failure, unless `replace` is set. */
fwr_status fwr_outfile_publish(const char *path, bool replace, const void *data, size_t size);

/* Removes a regular file, unless it is locked or cannot be written. */
void fwr_outfile_remove(const char *path);

/* Leaves an open file locked after it is closed, until fwr_outfile_end_lock(). */
void fwr_outfile_keep_lock(fwr_outfile *file, fwr_file_lock *lock);

/* This is the last close of the file, at which some file systems report a failed write. */
fwr_status fwr_outfile_end_lock(fwr_file_lock *lock, const char *name);

/* A path by which the output can be compared with other files, "-" included. */
const char *fwr_outfile_path(const char *path);

/* Whether `id` is the regular file or the pipe that `file` has open, or replaces. */
bool fwr_outfile_is(const fwr_outfile *file, fwr_file_id id);

#endif
