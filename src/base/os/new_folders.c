/* Makes and removes folders on POSIX. */
#include "base/os/new_folders.h"

#include "base/os/path.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static fwr_status make_folder(fwr_new_folders *folders, const char *path) {
    if (mkdir(path, 0777) == 0) {
        fwr_bytes_add(&folders->paths, path, strlen(path) + 1);
        if (folders->paths.failed)
            rmdir(path);
        return fwr_bytes_status(&folders->paths);
    }

    const int error = errno;
    if (fwr_is_folder(path))
        return FWR_OK;
    return fwr_fail(FWR_ERR_OUTPUT, "cannot make the folder %s: %s; choose another name", path,
                    strerror(error));
}

fwr_status fwr_new_folders_make(fwr_new_folders *folders, const char *path) {
    char *copy = strdup(path);
    fwr_status status = FWR_OK;

    if (!copy)
        return fwr_out_of_memory();
    for (char *slash = copy + strspn(copy, "/");
         status == FWR_OK && (slash = strchr(slash, '/'));) {
        *slash = '\0';
        status = make_folder(folders, copy);
        *slash++ = '/';
    }
    free(copy);
    return status;
}

void fwr_new_folders_remove_empty(fwr_new_folders *folders) {
    const char *paths = folders->paths.data;

    for (size_t at = folders->paths.size; at-- > 0;) {
        if (at == 0 || paths[at - 1] == '\0')
            rmdir(paths + at);
    }
    fwr_bytes_free(&folders->paths);
}
