/* Lists folders. */
#include "base/os/folder.h"

#include "base/error.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

bool fwr_is_folder(const char *path) {
    struct stat info;

    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

fwr_status fwr_folder_list(const char *path, fwr_status (*visit)(void *context, const char *name),
                           void *context) {
    DIR *folder = opendir(path);
    fwr_status status = FWR_OK;

    if (!folder)
        return fwr_fail(FWR_ERR_INPUT, "cannot open the folder %s: %s; check its name and rights",
                        path, strerror(errno));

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
