/* Resolves paths, and asks the dynamic loader about addresses. */
#include "base/path.h"

#include "base/arith.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

char *fwr_path_folder(const char *path) {
    const char *slash = strrchr(path, '/');

    return slash ? strndup(path, (size_t)FWR_MAX(slash - path, 1)) : strdup(".");
}

char *fwr_path_of_file(const char *path) {
    const char *slash = strrchr(path, '/');
    struct stat info;

    if (stat(path, &info) != 0 || !S_ISREG(info.st_mode))
        return NULL;

    char *folder = fwr_path_folder(path);
    char *real = folder ? realpath(folder, NULL) : NULL;
    char *result = NULL;

    if (real && asprintf(&result, "%s/%s", real, slash ? slash + 1 : path) < 0)
        result = NULL;
    free(real);
    free(folder);
    return result;
}

static char *real_folder(const char *path) {
    char *folder = fwr_path_folder(path);
    char *real = folder ? realpath(folder, NULL) : NULL;

    free(folder);
    return real;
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

char *fwr_path_of_code(const void *address) {
    Dl_info info;

    return dladdr(address, &info) ? realpath(info.dli_fname, NULL) : NULL;
}

void fwr_name_of_code(const void *address, char *name, size_t size) {
    Dl_info info;

    if (!dladdr(address, &info))
        snprintf(name, size, "%p", address);
    else if (info.dli_sname)
        snprintf(name, size, "%s()", info.dli_sname);
    else
        snprintf(name, size, "%s+%#tx", info.dli_fname,
                 (const char *)address - (const char *)info.dli_fbase);
}
