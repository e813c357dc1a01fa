/* Opens stdio streams on POSIX. */
#include "base/os/text_file.h"

#include "base/os/path.h"

FILE *fwr_text_file_create(const char *path, bool overwrite) {
    /* An exclusive open would refuse pipes and devices, which have no content to lose. */
    const bool special = fwr_path_exists(path) && !fwr_is_regular_file(path);

    return fopen(path, overwrite || special ? "we" : "wxe");
}

FILE *fwr_text_file_open(const char *path) {
    return fopen(path, "re");
}
