/* Where files are. The caller frees each path, and NULL means that there is none. */
#ifndef FWR_BASE_OS_PATH_H
#define FWR_BASE_OS_PATH_H

#include <stdbool.h>

/* True for a file or folder, even one that may not be read. */
bool fwr_path_exists(const char *path);

/* The folder part of a path; "." for a bare name. */
char *fwr_path_folder(const char *path);

/* The regular file at `path`, with its folder spelled in the one way that has no links or dots. */
char *fwr_path_of_file(const char *path);

/* What the file `origin` should call `path`: its name from that file's folder if it lies there or
 * below, else its full path. Neither file need exist. NULL only if memory ran out. */
char *fwr_path_seen_from(const char *origin, const char *path);

#endif
