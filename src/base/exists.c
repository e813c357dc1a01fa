/* Asks the file system whether a path leads anywhere. */
#include "base/exists.h"

#include <unistd.h>

bool fwr_path_exists(const char *path) {
    return access(path, F_OK) == 0;
}
