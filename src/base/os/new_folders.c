/* Makes and removes folders on POSIX. */
#include "base/os/new_folders.h"

#include "base/os/path.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static fwr_status create_folder(const char *path, mode_t mode, fwr_new_folders *folders) {
    if (mkdir(path, mode) == 0) {
        if (!folders)
            return FWR_OK;
        fwr_bytes_add(&folders->paths, path, strlen(path) + 1);
        if (folders->paths.failed)
            rmdir(path);
        return fwr_bytes_status(&folders->paths);
    }

    const int error = errno;
    if (fwr_is_folder(path))
        return FWR_OK;
    return fwr_fail(FWR_ERR_OUTPUT, "cannot create the folder %s: %s; choose another", path,
                    strerror(error));
}

fwr_status fwr_create_folders_for(const char *path, fwr_folder_access access,
                                  fwr_new_folders *created) {
    char *copy = strdup(path);
    fwr_status status = FWR_OK;

    if (!copy)
        return fwr_out_of_memory();
    for (char *slash = copy + strspn(copy, "/");
         status == FWR_OK && (slash = strchr(slash, '/'));) {
        *slash = '\0';
        status = create_folder(copy, access == FWR_PRIVATE_FOLDERS ? 0700 : 0777, created);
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
