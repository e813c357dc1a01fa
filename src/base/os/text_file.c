/* Opens stdio streams on POSIX. */
#include "base/os/text_file.h"

FILE *fwr_text_file_open(const char *path) {
    return fopen(path, "re");
}
