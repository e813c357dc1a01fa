/* Reads files by position, and pipes without blocking past an interruption. */
#include "base/reader.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PATIENCE_MS = 50 /* between two looks at the flag */
};

bool fwr_file_identify(const char *path, fwr_file_id *id) {
    struct stat info;

    if (stat(path, &info) != 0)
        return false;
    *id = (fwr_file_id){info.st_dev, info.st_ino};
    return true;
}

fwr_status fwr_reader_open(fwr_reader *reader, const char *path) {
    const int fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY)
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

static int64_t read_pipe(int fd, void *bytes, size_t size, const atomic_bool *interrupted) {
    while (!atomic_load(interrupted)) {
        struct pollfd watch = {.fd = fd, .events = POLLIN};
        const int ready = poll(&watch, 1, PATIENCE_MS);

        if (ready == 0)
            continue;

        const ssize_t got = ready < 0 ? -1 : read(fd, bytes, size);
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
        return read_pipe(reader->fd, bytes, size, interrupted);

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
