/* Takes paths apart, and resolves them. */
#include "base/os/path.h"

#include "base/arith.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool fwr_path_exists(const char *path) {
    return access(path, F_OK) == 0;
}

char *fwr_path_folder(const char *path) {
    const char *slash = strrchr(path, '/');

    return slash ? strndup(path, (size_t)FWR_MAX(slash - path, 1)) : strdup(".");
}

static char *real_folder(const char *path) {
    char *folder = fwr_path_folder(path);
    char *real = folder ? realpath(folder, NULL) : NULL;

    free(folder);
    return real;
}

char *fwr_path_of_file(const char *path) {
    const char *slash = strrchr(path, '/');
    struct stat info;

    if (stat(path, &info) != 0 || !S_ISREG(info.st_mode))
        return NULL;

    char *real = real_folder(path), *result = NULL;

    if (real && asprintf(&result, "%s/%s", real, slash ? slash + 1 : path) < 0)
        result = NULL;
    free(real);
    return result;
}

char *fwr_path_seen_from(const char *origin, const char *path) {
    const char *slash = strrchr(path, '/');
    char *base = real_folder(origin), *folder = real_folder(path), *result = NULL;

    if (!folder)
        result = strdup(path);
    else if (asprintf(&result, "%s/%s", folder[1] ? folder : "", slash ? slash + 1 : path) < 0)
        result = NULL;

    const size_t length = base ? strlen(base) : 0;
    if (result && base && strncmp(result, base, length) == 0 && result[length] == '/' &&
        result[length + 1])
        memmove(result, result + length + 1, strlen(result + length));
    free(base);
    free(folder);
    return result;
}
