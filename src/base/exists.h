/* Whether a path leads anywhere. */
#ifndef FWR_BASE_EXISTS_H
#define FWR_BASE_EXISTS_H

#include <stdbool.h>

/* True for a file or folder, even one that may not be read. */
bool fwr_path_exists(const char *path);

#endif
