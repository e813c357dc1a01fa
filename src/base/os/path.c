/* Splits, resolves and compares paths, and queries the file system about them. */
#include "base/os/path.h"

#include "base/arith.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum {
    VIDEO_MAJOR = 81 /* Linux's major number for Video4Linux devices */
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

bool fwr_path_exists(const char *path) {
    return access(path, F_OK) == 0;
}

bool fwr_is_folder(const char *path) {
    struct stat info;

    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

bool fwr_is_regular_file(const char *path) {
    struct stat info;

    return stat(path, &info) == 0 && S_ISREG(info.st_mode);
}

int64_t fwr_file_size(const char *path) {
    struct stat info;

    return stat(path, &info) == 0 && S_ISREG(info.st_mode) ? info.st_size : -1;
}

bool fwr_path_is_standard(const char *path) {
    return strcmp(path, "-") == 0;
}

bool fwr_path_is_pipe(const char *path) {
    return fwr_path_is_standard(path) || fwr_file_kind_of(path) != FWR_FILE_OTHER;
}

bool fwr_path_is_null_device(const char *path) {
    return strcmp(path, "/dev/null") == 0;
}

static bool same_inode(const char *a, const char *b) {
    fwr_file_id first, second;

    return fwr_file_identify(a, &first) && fwr_file_identify(b, &second) &&
           fwr_file_id_equal(first, second);
}

/* Does not allocate, so that a comparison cannot fail. */
static const char *folder_of(const char *path, char buffer[PATH_MAX]) {
    const int length = (int)(fwr_path_basename(path) - path);

    snprintf(buffer, PATH_MAX, "%.*s", length, path);
    return length ? buffer : ".";
}

bool fwr_paths_are_same(const char *a, const char *b) {
    const char *name = fwr_path_basename(a);
    char first[PATH_MAX], second[PATH_MAX];

    if (strcmp(a, b) == 0 || fwr_path_is_standard(a) || fwr_path_is_standard(b))
        return strcmp(a, b) == 0;
    return same_inode(a, b) || (*name && strcmp(name, fwr_path_basename(b)) == 0 &&
                                same_inode(folder_of(a, first), folder_of(b, second)));
}

fwr_os_error fwr_path_access(const char *path, fwr_permission permission) {
    static const int modes[] = {[FWR_MAY_READ] = R_OK,
                                [FWR_MAY_WRITE] = W_OK,
                                [FWR_MAY_EXECUTE] = X_OK,
                                [FWR_MAY_CREATE_IN] = W_OK | X_OK};

    return access(path, modes[permission]) == 0 ? FWR_OS_OK : fwr_os_last_error();
}

const char *fwr_path_basename(const char *path) {
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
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

char *fwr_folder_name(const char *path) {
    char *real = realpath(path, NULL);
    char *name = strdup(fwr_path_basename(real ? real : path));

    free(real);
    return name;
}

char *fwr_path_canonical(const char *path) {
    if (!fwr_is_regular_file(path))
        return NULL;

    char *real = real_folder(path), *result = NULL;

    if (real && asprintf(&result, "%s/%s", real, fwr_path_basename(path)) < 0)
        result = NULL;
    free(real);
    return result;
}

char *fwr_path_relative(const char *origin, const char *path) {
    char *base = real_folder(origin), *folder = real_folder(path), *result = NULL;

    if (!folder)
        result = strdup(path);
    else if (asprintf(&result, "%s/%s", folder[1] ? folder : "", fwr_path_basename(path)) < 0)
        result = NULL;

    const size_t length = base ? strlen(base) : 0;
    if (result && base && strncmp(result, base, length) == 0 && result[length] == '/' &&
        result[length + 1])
        memmove(result, result + length + 1, strlen(result + length));
    free(base);
    free(folder);
    return result;
}
