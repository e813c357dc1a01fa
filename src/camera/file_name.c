/* Matches the file names of Insta360's cameras and of the GoPro Fusion. */
#include "camera/file_name.h"

#include "base/os/path.h"

#include <string.h>

/* In a pattern, # is a digit, and a letter matches in either case. */
#define INSTA360_TAIL "_########_######_##_###" /* date, time, lens and proxy, counter */

enum {
    INSTA360_LENS = 17, /* in the tail */
};

/* Whether the text begins as the pattern says. */
static bool matches(const char *text, const char *pattern) {
    for (; *pattern; text++, pattern++) {
        const int c = *text >= 'A' && *text <= 'Z' ? *text - 'A' + 'a' : *text;

        if (*pattern == '#' ? c < '0' || c > '9' : c != *pattern)
            return false;
    }
    return true;
}

bool fwr_has_extension(const char *path, const char *extension) {
    const size_t length = strlen(path), size = strlen(extension);

    return length >= size && matches(path + length - size, extension);
}

/* Where INSTA360_TAIL is in the name of a video or its proxy; NULL for any other name. */
static const char *insta360_tail(const char *path) {
    const char *name = fwr_path_basename(path), *dot = strrchr(name, '.');
    const long length = sizeof INSTA360_TAIL - 1;

    if (!dot || !(fwr_has_extension(name, ".insv") || fwr_has_extension(name, ".lrv")))
        return NULL;
    return dot - name >= length && matches(dot - length, INSTA360_TAIL) ? dot - length : NULL;
}

static bool is_fusion_back(const char *name) {
    return matches(name, "gpbk####.") || matches(name, "gb######.");
}

bool fwr_is_fusion_file(const char *path) {
    const char *name = fwr_path_basename(path);

    return matches(name, "gpfr####.") || matches(name, "gf######.") || is_fusion_back(name);
}

bool fwr_is_second_lens_file(const char *path) {
    const char *tail = insta360_tail(path);

    return tail ? matches(tail + INSTA360_LENS, "10") : is_fusion_back(fwr_path_basename(path));
}
