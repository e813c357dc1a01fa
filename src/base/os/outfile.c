/* Opens, writes and closes output files and pipes. */
#include "base/os/outfile.h"

#include "base/arith.h"
#include "base/error.h"
#include "base/os/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PIPE_BYTES = 1 << 20, /* the most that Linux grants by default */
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

    /* A file system that has no locks is written without one. */
    if (file->exclusive && flock(file->fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        close(file->fd);
        return fwr_fail(FWR_ERR_OUTPUT, "another process is writing %s; wait for it, or stop it",
                        path);
    }
    if (!found)
        file->created = realpath(path, NULL);
    return FWR_OK;
}

fwr_status fwr_outfile_open(fwr_outfile *file, const char *path, bool overwrite) {
    const bool standard = fwr_path_is_standard(path);

    file->name = strdup(standard ? "standard output" : path);
    if (!file->name)
        return fwr_out_of_memory();
    file->prepared = file->seekable = file->socket = false;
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
    if (file->seekable && ftruncate(file->fd, 0) != 0)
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

fwr_status fwr_outfile_close(fwr_outfile *file) {
    if (!file->open)
        return FWR_OK;

    /* A reader that came meanwhile would wait for ever if the pipe was never opened. */
    if (file->fd < 0)
        file->fd = open_pipe(file);

    const fwr_status status =
        file->fd < 0 || close(file->fd) == 0 ? FWR_OK : cannot_write(file->name, errno);
    if (file->created && file->size == 0)
        unlink(file->created);

    free(file->name);
    free(file->created);
    file->name = file->created = NULL;
    file->open = false;
    return status;
}

const char *fwr_outfile_path(const char *path) {
    return fwr_path_is_standard(path) ? "/dev/stdout" : path;
}

bool fwr_outfile_is(const fwr_outfile *file, fwr_file_id id) {
    struct stat info;

    return file->open && (file->fd < 0 ? stat(file->name, &info) : fstat(file->fd, &info)) == 0 &&
           !S_ISCHR(info.st_mode) && fwr_file_id_equal(id, (fwr_file_id){info.st_dev, info.st_ino});
}
