/* Reads and replaces files on POSIX. A read from a pipe polls, so that it can be interrupted. */
#include "base/os/file.h"

#include "base/arith.h"
#include "base/os/new_folders.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    POLL_INTERVAL_MS = 20 /* between checks of `interrupted` */
};

/* Without O_NONBLOCK, opening a named pipe would wait for its writer. */
fwr_status fwr_infile_open(fwr_infile *file, const char *path) {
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
    *file = (fwr_infile){.handle = fd,
                         .open = true,
                         .seekable = seekable,
                         .terminal = !S_ISREG(info.st_mode) && isatty(fd),
                         .size = seekable ? info.st_size : 0,
                         .id = {info.st_dev, info.st_ino}};
    return FWR_OK;
}

void fwr_infile_close(fwr_infile *file) {
    if (file->open)
        close((int)file->handle);
    file->open = false;
}

bool fwr_infile_is_ready(const fwr_infile *file) {
    struct pollfd request = {.fd = (int)file->handle, .events = POLLIN};

    return file->seekable || file->read || poll(&request, 1, POLL_INTERVAL_MS) > 0;
}

static int64_t read_pipe(const fwr_infile *file, void *bytes, size_t size,
                         const atomic_bool *interrupted) {
    while (!atomic_load(interrupted)) {
        if (!fwr_infile_is_ready(file))
            continue;

        const ssize_t got = read((int)file->handle, bytes, size);
        if (got >= 0)
            return got;
        if (errno != EINTR && errno != EAGAIN)
            return -fwr_os_last_error();
    }
    return -FWR_OS_INTERRUPTED;
}

static int64_t read_part(const fwr_infile *file, int64_t position, void *bytes, size_t size) {
    if (file->read) {
        const int64_t left = file->size - position;

        return left > 0 ? file->read(file->context, position, bytes, FWR_MIN(size, (size_t)left))
                        : 0;
    }

    ssize_t got;
    while ((got = pread((int)file->handle, bytes, size, position)) < 0 && errno == EINTR)
        continue;
    return got < 0 ? -fwr_os_last_error() : got;
}

int64_t fwr_infile_read(const fwr_infile *file, int64_t position, void *bytes, size_t size,
                        const atomic_bool *interrupted) {
    size_t done = 0;

    if (!file->seekable && file->read)
        return atomic_load(interrupted) ? -FWR_OS_INTERRUPTED
                                        : file->read(file->context, position, bytes, size);
    if (!file->seekable)
        return read_pipe(file, bytes, size, interrupted);

    while (done < size) {
        if (atomic_load(interrupted))
            return -FWR_OS_INTERRUPTED;

        const int64_t got =
            read_part(file, position + (int64_t)done, (char *)bytes + done, size - done);
        if (got == 0)
            break;
        if (got < 0)
            return got;
        done += (size_t)got;
    }
    return (int64_t)done;
}

fwr_status fwr_infile_read_range(const fwr_infile *file, int64_t position, int64_t size,
                                 fwr_bytes *bytes) {
    const atomic_bool never = false;
    char *target = fwr_bytes_extend(bytes, (size_t)size);

    FWR_TRY(fwr_bytes_status(bytes));

    const int64_t got = fwr_infile_read(file, position, target, (size_t)size, &never);
    if (got == size)
        return FWR_OK;
    return fwr_fail(FWR_ERR_INPUT, "%s",
                    got < 0 ? fwr_os_error_text((fwr_os_error)-got)
                            : "another program has truncated it");
}

static fwr_status too_large(const char *path, size_t limit) {
    return fwr_fail(FWR_ERR_INPUT, "%s is larger than the limit of %zu MB", path, limit >> 20);
}

static fwr_status read_all(FILE *file, const char *path, size_t limit, char **data, size_t *size) {
    struct stat info;

    /* A pipe has no size, and is refused once it has given too much. */
    if (fstat(fileno(file), &info) == 0 && (uint64_t)info.st_size > limit)
        return too_large(path, limit);

    for (size_t capacity = 1 << 16;; capacity *= 2) {
        capacity = FWR_MIN(capacity, limit + 1);
        char *larger = realloc(*data, capacity + 1);
        if (!larger)
            return fwr_out_of_memory();
        *data = larger;

        *size += fread(*data + *size, 1, capacity - *size, file);
        (*data)[*size] = '\0';
        if (ferror(file))
            return fwr_fail(FWR_ERR_INPUT, "cannot read %s: %s", path, strerror(errno));
        if (*size > limit)
            return too_large(path, limit);
        if (feof(file))
            return FWR_OK;
    }
}

fwr_status fwr_file_read(const char *path, size_t limit, char **data, size_t *size) {
    *data = NULL;
    *size = 0;

    FILE *file = fopen(path, "rbe");
    if (!file)
        return fwr_fail(FWR_ERR_INPUT, "cannot open %s: %s", path, strerror(errno));

    const fwr_status status = read_all(file, path, limit, data, size);
    fclose(file);
    if (status != FWR_OK) {
        free(*data);
        *data = NULL;
    }
    return status;
}

static fwr_status write_and_rename(char *temporary, const char *path, const fwr_bytes *content) {
    FWR_TRY(fwr_create_folders_for(temporary, FWR_PRIVATE_FOLDERS, NULL));

    const int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0)
        return fwr_fail(FWR_ERR_OUTPUT, "cannot write %s: %s", path, strerror(errno));

    errno = ENOSPC; /* the reason for a short write */
    const bool complete = write(fd, content->data, content->size) == (ssize_t)content->size;
    if (close(fd) == 0 && complete && rename(temporary, path) == 0)
        return FWR_OK;

    fwr_set_error("cannot write %s: %s", path, strerror(errno));
    unlink(temporary);
    return FWR_ERR_OUTPUT;
}

fwr_status fwr_file_replace_private(const char *path, const fwr_bytes *content) {
    fwr_bytes temporary = {0};

    fwr_bytes_print(&temporary, "%s.XXXXXX", path);

    const fwr_status status =
        temporary.failed ? fwr_out_of_memory() : write_and_rename(temporary.data, path, content);
    fwr_bytes_free(&temporary);
    return status;
}

fwr_status fwr_folder_list(const char *path, fwr_status (*visit)(void *context, const char *name),
                           void *context) {
    DIR *folder = opendir(path);
    fwr_status status = FWR_OK;

    if (!folder)
        return fwr_fail(FWR_ERR_INPUT,
                        "cannot open the folder %s: %s; check its name and permissions", path,
                        strerror(errno));

    while (status == FWR_OK) {
        errno = 0;
        const struct dirent *entry = readdir(folder);

        if (!entry && !errno)
            break;
        status = entry ? visit(context, entry->d_name)
                       : fwr_fail(FWR_ERR_INPUT, "cannot list %s: %s", path, strerror(errno));
    }
    closedir(folder);
    return status;
}
