/* Reads whole files. */
#include "base/os/file.h"

#include "base/arith.h"
#include "base/error.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static fwr_status too_large(const char *path, size_t limit) {
    return fwr_fail(FWR_ERR_INPUT, "%s is larger than the limit of %zu MB", path, limit >> 20);
}

static fwr_status read_all(FILE *file, const char *path, size_t limit, char **data, size_t *size) {
    struct stat info;

    /* A pipe has no size, and is refused once it has given too much. */
    if (fstat(fileno(file), &info) == 0 && (uint64_t)info.st_size > limit)
        return too_large(path, limit);

    for (size_t room = 1 << 16;; room *= 2) {
        room = FWR_MIN(room, limit + 1);
        char *larger = realloc(*data, room + 1);
        if (!larger)
            return fwr_out_of_memory();
        *data = larger;

        *size += fread(*data + *size, 1, room - *size, file);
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
