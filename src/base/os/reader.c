/* Reads files by position, and pipes without blocking past an interruption. */
#include "base/os/reader.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum {
    TIMEOUT_MS = 20,  /* between two looks at the flag */
    VIDEO_MAJOR = 81, /* Linux's number for Video4Linux devices */
};

bool fwr_file_identify(const char *path, fwr_file_id *id) {
    struct stat info;

    if (stat(path, &info) != 0)
        return false;
    *id = (fwr_file_id){info.st_dev, info.st_ino};
    return true;
}

fwr_file_kind fwr_file_kind_of(const char *path) {
    struct stat info;

    if (stat(path, &info) != 0 || S_ISREG(info.st_mode) || S_ISDIR(info.st_mode))
        return FWR_FILE_OTHER;
    return S_ISCHR(info.st_mode) && major(info.st_rdev) == VIDEO_MAJOR ? FWR_FILE_CAMERA
                                                                       : FWR_FILE_PIPE;
}

/* Without O_NONBLOCK, to open a named pipe would wait for its writer. */
fwr_status fwr_reader_open(fwr_reader *reader, const char *path) {
    const int fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK)
                        : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    struct stat info;

    if (fd < 0)
        return fwr_fail(FWR_ERR_INPUT, "%s", strerror(errno));
    if (fstat(fd, &info) != 0) {
        fwr_set_error("%s", strerror(errno));
        close(fd);
        return FWR_ERR_INPUT;
    }

    const bool seekable = path && S_ISREG(info.st_mode);
    *reader = (fwr_reader){.fd = fd,
                           .open = true,
                           .seekable = seekable,
                           .terminal = !S_ISREG(info.st_mode) && isatty(fd),
                           .size = seekable ? info.st_size : 0,
                           .id = {info.st_dev, info.st_ino}};
    return FWR_OK;
}

void fwr_reader_close(fwr_reader *reader) {
    if (reader->open)
        close(reader->fd);
    reader->open = false;
}

bool fwr_reader_is_ready(const fwr_reader *reader) {
    struct pollfd watch = {.fd = reader->fd, .events = POLLIN};

    return reader->seekable || poll(&watch, 1, TIMEOUT_MS) > 0;
}

static int64_t read_pipe(const fwr_reader *reader, void *bytes, size_t size,
                         const atomic_bool *interrupted) {
    while (!atomic_load(interrupted)) {
        if (!fwr_reader_is_ready(reader))
            continue;

        const ssize_t got = read(reader->fd, bytes, size);
        if (got >= 0)
            return got;
        if (errno != EINTR && errno != EAGAIN)
            return -errno;
    }
    return -EINTR;
}

int64_t fwr_reader_read(const fwr_reader *reader, int64_t position, void *bytes, size_t size,
                        const atomic_bool *interrupted) {
    size_t done = 0;

    if (!reader->seekable)
        return read_pipe(reader, bytes, size, interrupted);

    while (done < size) {
        if (atomic_load(interrupted))
            return -EINTR;

        const ssize_t got =
            pread(reader->fd, (char *)bytes + done, size - done, position + (int64_t)done);
        if (got == 0)
            break;
        if (got < 0 && errno != EINTR)
            return -errno;
        done += got > 0 ? (size_t)got : 0;
    }
    return (int64_t)done;
}
