/* Opens, locks, writes and replaces output files and pipes. */
#include "base/os/outfile.h"

#include "base/arith.h"
#include "base/error.h"
#include "base/os/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PIPE_BYTES = 1 << 20, /* the most that Linux grants by default */
    MAX_EXTENSION = 16,   /* bytes that a temporary name keeps as one */
    MAX_STEM = NAME_MAX - MAX_EXTENSION - 24,
    POLL_INTERVAL_MS = 50 /* between checks of `interrupted` */
};

static fwr_status cannot_write(const char *name, int error) {
    const char *remedy = "";

    if (error == ENOSPC || error == EDQUOT)
        remedy = "; free some space or write to another disk";
    else if (error == EPIPE)
        remedy = "; the program that read it has ended";
    else if (error == ENOENT)
        remedy = "; create its folder first";
    return fwr_fail(FWR_ERR_OUTPUT, "cannot write %s: %s%s", name, strerror(error), remedy);
}

static fwr_status already_exists(const char *path) {
    return fwr_fail(FWR_ERR_OUTPUT,
                    "%s already exists; choose another name, or replace it with --overwrite", path);
}

fwr_status fwr_outfile_check_absent(const char *path) {
    return fwr_is_regular_file(path) ? already_exists(path) : FWR_OK;
}

bool fwr_outfile_is_stream(const char *path) {
    return fwr_path_is_pipe(path) || fwr_is_folder(path);
}

static fwr_status open_standard_output(fwr_outfile *file) {
    struct stat info;

    if (isatty(STDOUT_FILENO))
        return fwr_fail(FWR_ERR_OUTPUT,
                        "standard output is a terminal; send it to a file or another program");

    /* A pipe is reopened, since making the inherited descriptor non-blocking would affect every
     * process that shares it. */
    file->fd = -1;
    const mode_t mode = fstat(STDOUT_FILENO, &info) == 0 ? info.st_mode : 0;
    file->socket = S_ISSOCK(mode);
    if (S_ISFIFO(mode))
        file->fd = open("/proc/self/fd/1", O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    if (file->fd < 0)
        file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    return file->fd < 0 ? cannot_write(file->name, errno) : FWR_OK;
}

/* A file that has lost its name since it was opened was replaced or removed by the lock's last
 * holder. A file system that has no locks is written without one. */
static fwr_status lock_file(fwr_outfile *file, const char *path, struct stat *info) {
    struct stat named;

    file->locked = flock(file->fd, LOCK_EX | LOCK_NB) == 0;
    if ((file->locked || errno != EWOULDBLOCK) && fstat(file->fd, info) == 0 &&
        stat(path, &named) == 0 && named.st_dev == info->st_dev && named.st_ino == info->st_ino)
        return FWR_OK;
    return fwr_fail(FWR_ERR_OUTPUT, "another process is writing %s; wait for it, or stop it", path);
}

/* One that may be kept has the old extension, so that it plays. Any other is hidden. */
static char *temporary_path(const fwr_outfile *file, const char *target, int attempt) {
    const char *name = fwr_path_basename(target), *dot = strrchr(name, '.');
    const char *extension = dot && strlen(dot) <= MAX_EXTENSION ? dot : "";
    const int folder = (int)(name - target);
    const int stem = (int)FWR_MIN(strlen(name) - strlen(extension), (size_t)MAX_STEM);
    char number[16] = "", *path;

    if (attempt > 1)
        snprintf(number, sizeof number, "-%d", attempt);
    if (asprintf(&path, "%.*s%s%.*s.partial%s%s", folder, target, file->keeps_partial ? "" : ".",
                 stem, name, number, file->keeps_partial ? extension : "") < 0)
        return NULL;
    return path;
}

static fwr_status create_temporary(fwr_outfile *file, const char *target, mode_t mode, int *fd) {
    for (int attempt = 1;; attempt++) {
        char *path = temporary_path(file, target, attempt);
        if (!path)
            return fwr_out_of_memory();

        *fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (*fd >= 0) {
            file->created = path;
            return FWR_OK;
        }

        const int error = errno;
        free(path);
        if (error != EEXIST && error != EINTR)
            return fwr_fail(FWR_ERR_OUTPUT,
                            "cannot replace %s, as no file can be created beside it: %s; write to "
                            "another folder",
                            file->name, strerror(error));
    }
}

/* Only root may give a file away. Another group does not inherit the old one's permissions. */
static void copy_permissions(int fd, const struct stat *old) {
    const bool same_group =
        fchown(fd, old->st_uid, old->st_gid) == 0 || fchown(fd, (uid_t)-1, old->st_gid) == 0;
    const mode_t mode = old->st_mode & 0777;

    fchmod(fd, same_group ? mode : (mode & 0707) | (mode & 07) << 3);
}

/* The old file stays open, for its lock. */
static fwr_status begin_replacement(fwr_outfile *file, const struct stat *old) {
    char *target = realpath(file->name, NULL);
    int fd = -1;

    if (!target)
        return errno == ENOMEM ? fwr_out_of_memory() : cannot_write(file->name, errno);

    const fwr_status status = create_temporary(file, target, 0600, &fd);
    if (status != FWR_OK) {
        free(target);
        return status;
    }
    copy_permissions(fd, old);
    file->target = target;
    file->old_lock = (fwr_file_lock){file->fd, true};
    file->fd = fd;
    file->locked = flock(fd, LOCK_EX | LOCK_NB) == 0;
    return FWR_OK;
}

/* An empty file has nothing to lose, and one without a name (a memfd) nothing to rename over. */
static fwr_status claim_regular_file(fwr_outfile *file, bool found, bool overwrite) {
    struct stat info;

    FWR_TRY(lock_file(file, file->name, &info));
    if (info.st_size > 0 && !overwrite)
        return already_exists(file->name);
    if (info.st_size > 0 && info.st_nlink > 0 && !file->in_place)
        return begin_replacement(file, &info);
    if (!found && info.st_size == 0)
        file->created = realpath(file->name, NULL);
    return FWR_OK;
}

static fwr_status open_path(fwr_outfile *file, const char *path, bool overwrite) {
    struct stat info;
    const bool found = stat(path, &info) == 0;

    file->seekable = !found || S_ISREG(info.st_mode);
    if (found && file->seekable && !overwrite)
        return already_exists(path);

    int flags = O_CLOEXEC | O_NOCTTY | (file->seekable ? O_RDWR : O_WRONLY | O_NONBLOCK);
    if (!found) /* O_EXCL would refuse a link to a file that is yet to be made */
        flags |= lstat(path, &info) == 0 ? O_CREAT : O_CREAT | O_EXCL;

    do
        file->fd = open(path, flags, 0666);
    while (file->fd < 0 && errno == EINTR);
    if (file->fd < 0 && errno == ENXIO && found && S_ISFIFO(info.st_mode))
        return FWR_OK;
    if (file->fd < 0)
        return errno == EEXIST ? already_exists(path) : cannot_write(path, errno);

    const fwr_status status = file->seekable ? claim_regular_file(file, found, overwrite) : FWR_OK;
    if (status != FWR_OK)
        close(file->fd);
    return status;
}

fwr_status fwr_outfile_open(fwr_outfile *file, const char *path, bool overwrite) {
    const bool standard = fwr_path_is_standard(path);

    file->name = strdup(standard ? "standard output" : path);
    if (!file->name)
        return fwr_out_of_memory();
    file->prepared = file->seekable = file->socket = file->locked = false;
    file->size = 0;

    const fwr_status status =
        standard ? open_standard_output(file) : open_path(file, path, overwrite);
    if (status != FWR_OK) {
        free(file->name);
        file->name = NULL;
        return status;
    }

    file->open = true;
    return FWR_OK;
}

static fwr_status check_wait(const fwr_outfile *file, int64_t since) {
    if (file->interrupted)
        return fwr_fail(FWR_CANCELLED, "nothing was reading %s", file->name);
    if (file->timeout > 0 && fwr_now() - since >= file->timeout)
        return fwr_fail(FWR_ERR_OUTPUT,
                        "cannot write %s: nothing read it for %.3g s; check the program at its "
                        "other end",
                        file->name, 1e-9 * (double)file->timeout);
    return FWR_OK;
}

static fwr_status wait_until_writable(const fwr_outfile *file) {
    struct pollfd request = {.fd = file->fd, .events = POLLOUT};

    for (const int64_t since = fwr_now(); poll(&request, 1, POLL_INTERVAL_MS) == 0;)
        FWR_TRY(check_wait(file, since));
    return FWR_OK;
}

static int open_pipe(const fwr_outfile *file) {
    return open(file->name, O_WRONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
}

static fwr_status prepare_first_write(fwr_outfile *file) {
    for (const int64_t since = fwr_now(); file->fd < 0 && (file->fd = open_pipe(file)) < 0;) {
        if (errno != ENXIO)
            return cannot_write(file->name, errno);
        FWR_TRY(check_wait(file, since));
        fwr_sleep(FWR_MS(POLL_INTERVAL_MS));
    }

    /* ext4 takes even an empty file that is truncated for a replacement, and writes it to the disk
     * when it is closed. A sequence of stills would then go at the disk's pace. */
    if (file->seekable && !file->created && ftruncate(file->fd, 0) != 0)
        return cannot_write(file->name, errno);

    /* With the default of 64 kB, reader and writer switch hundreds of times for one frame. */
    if (!file->seekable && !file->live)
        fcntl(file->fd, F_SETPIPE_SZ, PIPE_BYTES);
    file->prepared = true;
    return FWR_OK;
}

static ssize_t write_some(const fwr_outfile *file, int64_t at, const void *data, size_t size) {
    if (file->socket)
        return send(file->fd, data, size, MSG_DONTWAIT);
    return file->seekable ? pwrite(file->fd, data, size, at) : write(file->fd, data, size);
}

fwr_status fwr_outfile_write(fwr_outfile *file, int64_t at, const void *data, size_t size) {
    const char *next = data;

    if (file->redirect) {
        file->size += (int64_t)size;
        return file->redirect(file->context, data, size);
    }
    if (!file->prepared)
        FWR_TRY(prepare_first_write(file));

    while (size > 0) {
        const ssize_t done = write_some(file, at, next, size);

        if (done >= 0) {
            next += done;
            size -= (size_t)done;
            at += done;
            file->size = FWR_MAX(file->size, at);
        } else if (errno == EAGAIN) {
            FWR_TRY(wait_until_writable(file));
        } else if (errno != EINTR) {
            return cannot_write(file->name, errno);
        }
    }
    return FWR_OK;
}

fwr_status fwr_outfile_read(fwr_outfile *file, int64_t at, void *data, size_t size) {
    const ssize_t done = pread(file->fd, data, size, at);

    if (done == (ssize_t)size)
        return FWR_OK;
    return fwr_fail(FWR_ERR_OUTPUT, "cannot read %s back: %s", file->name,
                    done < 0 ? strerror(errno) : "another program has truncated it");
}

void fwr_outfile_truncate(fwr_outfile *file, int64_t size) {
    if (file->seekable && size < file->size && ftruncate(file->fd, size) == 0)
        file->size = size;
}

fwr_status fwr_outfile_sync(fwr_outfile *file) {
    return fdatasync(file->fd) == 0 || errno == EINVAL ? FWR_OK : cannot_write(file->name, errno);
}

void fwr_outfile_keep_lock(fwr_outfile *file, fwr_file_lock *lock) {
    if (!file->locked)
        return;
    lock->fd = fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
    lock->held = lock->fd >= 0;
    file->locked = !lock->held;
}

/* Returns errno, or 0. Closing alone would leave the lock with a child forked meanwhile. */
static int release_lock(fwr_file_lock *lock) {
    if (!lock->held)
        return 0;
    lock->held = false;
    flock(lock->fd, LOCK_UN);
    return close(lock->fd) == 0 ? 0 : errno;
}

fwr_status fwr_outfile_end_lock(fwr_file_lock *lock, const char *name) {
    const int error = release_lock(lock);

    return error ? cannot_write(name, error) : FWR_OK;
}

/* Returns errno, or 0. */
static int close_descriptor(fwr_outfile *file) {
    /* A reader that came meanwhile would wait for ever if the pipe was never opened. */
    if (file->fd < 0)
        file->fd = open_pipe(file);
    if (file->created && file->size == 0)
        unlink(file->created);
    if (file->locked)
        flock(file->fd, LOCK_UN);
    return file->fd < 0 || close(file->fd) == 0 ? 0 : errno;
}

static void release(fwr_outfile *file) {
    release_lock(&file->old_lock);
    free(file->name);
    free(file->created);
    free(file->target);
    file->name = file->created = file->target = NULL;
    file->open = false;
}

/* The data reaches the disk first, so that a power cut leaves one of the two files whole. */
static fwr_status complete_replacement(fwr_outfile *file) {
    const int synced = fdatasync(file->fd) == 0 || errno == EINVAL ? 0 : errno;
    const int closed = close_descriptor(file);

    if (!synced && !closed && rename(file->created, file->target) == 0)
        return FWR_OK;

    const int error = synced ? synced : closed ? closed : errno;
    if (file->keeps_partial)
        return fwr_fail(FWR_ERR_OUTPUT, "cannot replace %s: %s; what was encoded is in %s",
                        file->name, strerror(error), file->created);
    unlink(file->created);
    return cannot_write(file->name, error);
}

fwr_status fwr_outfile_close(fwr_outfile *file) {
    fwr_status status;

    if (!file->open)
        return FWR_OK;

    if (file->target && file->size > 0) {
        status = complete_replacement(file);
    } else {
        const int error = close_descriptor(file);

        status = error ? cannot_write(file->name, error) : FWR_OK;
    }
    release(file);
    return status;
}

void fwr_outfile_abandon(fwr_outfile *file, const fwr_log *log) {
    if (!file->open)
        return;

    if (file->target && !file->keeps_partial)
        file->size = 0;
    close_descriptor(file);
    if (file->target && file->size > 0)
        fwr_warn(log,
                 "%s is not replaced, as the new file is incomplete; what was encoded is in %s",
                 file->name, file->created);
    release(file);
}

void fwr_outfile_discard(fwr_outfile *file) {
    if (!file->open)
        return;

    if (file->created)
        file->size = 0;
    fwr_outfile_truncate(file, 0);
    close_descriptor(file);
    release(file);
}

fwr_status fwr_outfile_commit(fwr_outfile *file, const void *data, size_t size) {
    const fwr_status status = fwr_outfile_write(file, 0, data, size);

    if (status == FWR_OK)
        return fwr_outfile_close(file);
    fwr_outfile_discard(file);
    return status;
}

fwr_status fwr_outfile_save(const char *path, bool overwrite, const void *data, size_t size) {
    fwr_outfile file = {0};

    FWR_TRY(fwr_outfile_open(&file, path, overwrite));
    return fwr_outfile_commit(&file, data, size);
}

/* Takes the temporary name away, unless it fails. FAT has no links, and must look first. */
static fwr_status move_into_place(const char *temporary, const char *path, bool replace) {
    if (!replace && (link(temporary, path) == 0 || fwr_path_exists(path))) {
        unlink(temporary);
        return FWR_OK;
    }
    return rename(temporary, path) == 0 ? FWR_OK : cannot_write(path, errno);
}

fwr_status fwr_outfile_publish(const char *path, bool replace, const void *data, size_t size) {
    fwr_outfile file = {.name = strdup(path), .seekable = true};
    fwr_status status =
        file.name ? create_temporary(&file, path, 0666, &file.fd) : fwr_out_of_memory();

    if (status == FWR_OK) {
        status = fwr_outfile_write(&file, 0, data, size);
        if (close(file.fd) != 0 && status == FWR_OK)
            status = cannot_write(path, errno);
        if (status == FWR_OK)
            status = move_into_place(file.created, path, replace);
        if (status != FWR_OK)
            unlink(file.created);
    }
    release(&file);
    return status;
}

void fwr_outfile_remove(const char *path) {
    fwr_outfile file = {.in_place = true};

    if (!fwr_is_regular_file(path) || fwr_outfile_open(&file, path, true) != FWR_OK)
        return;
    unlink(path);
    fwr_outfile_discard(&file);
}

const char *fwr_outfile_path(const char *path) {
    return fwr_path_is_standard(path) ? "/dev/stdout" : path;
}

static bool has_id(const struct stat *info, fwr_file_id id) {
    return !S_ISCHR(info->st_mode) &&
           fwr_file_id_equal(id, (fwr_file_id){info->st_dev, info->st_ino});
}

bool fwr_outfile_is(const fwr_outfile *file, fwr_file_id id) {
    struct stat info;

    if (file->old_lock.held && fstat(file->old_lock.fd, &info) == 0 && has_id(&info, id))
        return true;
    return file->open && (file->fd < 0 ? stat(file->name, &info) : fstat(file->fd, &info)) == 0 &&
           has_id(&info, id);
}
