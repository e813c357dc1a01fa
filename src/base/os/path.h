/* Paths, and what is found at them. Nothing here opens a file or sets fwr_last_error(). The caller
 * frees each path that is returned. */
#ifndef FWR_BASE_OS_PATH_H
#define FWR_BASE_OS_PATH_H

#include "base/os/os_error.h"

#include <stdbool.h>
#include <stdint.h>

/* Identifies a file under any of its names: on POSIX, the device and inode numbers. */
typedef struct fwr_file_id {
    uint64_t device, number;
} fwr_file_id;

static inline bool fwr_file_id_equal(fwr_file_id a, fwr_file_id b) {
    return a.device == b.device && a.number == b.number;
}

/* Follows links. False if there is nothing at `path`. */
bool fwr_file_identify(const char *path, fwr_file_id *id);

typedef enum fwr_file_kind {
    FWR_FILE_OTHER, /* a regular file, a folder, or nothing */
    FWR_FILE_PIPE,  /* or anything else that can be read only once */
    FWR_FILE_CAMERA,
} fwr_file_kind;

fwr_file_kind fwr_file_kind_of(const char *path);

/* True for a file or folder, even one that may not be read. */
bool fwr_path_exists(const char *path);

bool fwr_is_folder(const char *path);
bool fwr_is_regular_file(const char *path);

/* Bytes; -1 if it is no regular file. */
int64_t fwr_file_size(const char *path);

/* Whether it is "-", which stands for standard input or output. */
bool fwr_path_is_standard(const char *path);

/* Whether it is "-", a pipe or a device: something that cannot be read twice. */
bool fwr_path_is_pipe(const char *path);

/* Whether it names the device that discards what is written. */
bool fwr_path_is_null_device(const char *path);

/* Whether two paths lead to one file, or would once it is written. "-" matches only itself. */
bool fwr_paths_are_same(const char *a, const char *b);

typedef enum fwr_permission {
    FWR_MAY_READ,
    FWR_MAY_WRITE,
    FWR_MAY_EXECUTE,
    FWR_MAY_CREATE_IN, /* of a folder */
} fwr_permission;

/* FWR_OS_OK if `path` exists and this process has that permission. */
fwr_os_error fwr_path_access(const char *path, fwr_permission permission);

/* The last component, within `path`. Empty if `path` ends in a separator. */
const char *fwr_path_basename(const char *path);

/* The folder part of a path; "." for a bare name. NULL if memory ran out. */
char *fwr_path_folder(const char *path);

/* A folder's own name, even if it is given as "."; empty for the root. NULL if memory ran out. */
char *fwr_folder_name(const char *path);

/* The path of a regular file with its folder in canonical form; NULL if there is no such file. */
char *fwr_path_canonical(const char *path);

/* `path` relative to the folder of the file `origin` if it lies there or below, else its absolute
 * path. Neither file need exist. NULL if memory ran out. */
char *fwr_path_relative(const char *origin, const char *path);

#endif
