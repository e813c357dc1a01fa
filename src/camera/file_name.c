/* Matches the file names of Insta360's and GoPro's cameras, and those of other makers' proxies. */
#include "camera/file_name.h"

#include "base/arith.h"
#include "base/os/path.h"

#include <stdio.h>
#include <string.h>

/* In a pattern, # is a digit, and a letter matches in either case. */
#define INSTA360_TAIL "_########_######_##_###" /* date, time, lens and proxy, counter */

enum {
    INSTA360_LENS = 17, /* in the tail */
    INSTA360_COUNTER = 20,
    MAX_NAME = 256,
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

bool fwr_is_lens_file(const char *path) {
    const char *tail = insta360_tail(path);

    return tail ? matches(tail + INSTA360_LENS, "00") || matches(tail + INSTA360_LENS, "10")
                : fwr_is_fusion_file(path);
}

/* If the text begins with one of two words of a length, puts the other there, in the same case. */
static bool swap_words(char *text, const char *a, const char *b) {
    const char *word = matches(text, a) ? b : matches(text, b) ? a : NULL;

    for (size_t i = 0; word && word[i]; i++)
        text[i] = (char)(text[i] >= 'A' && text[i] <= 'Z' && word[i] >= 'a' ? word[i] - 'a' + 'A'
                                                                            : word[i]);
    return word != NULL;
}

bool fwr_rename_to_other_lens(char *path) {
    const char *tail = insta360_tail(path);
    char *name = path + (fwr_path_basename(path) - path);

    if (tail)
        return swap_words(path + (tail - path) + INSTA360_LENS, "00", "10");
    return fwr_is_fusion_file(path) &&
           (swap_words(name, "gpfr", "gpbk") || swap_words(name, "gf", "gb"));
}

bool fwr_rename_to_other_folder(char *path) {
    const long at = fwr_path_basename(path) - path - (long)strlen("GFRNT/");

    return at >= 0 && fwr_is_fusion_file(path) && swap_words(path + at, "gfrnt", "gback");
}

bool fwr_may_be_pair(const char *first, const char *second) {
    char other[MAX_NAME];

    snprintf(other, sizeof other, "%s", fwr_path_basename(first));
    return !fwr_is_lens_file(second) || !fwr_rename_to_other_lens(other) ||
           !strcmp(other, fwr_path_basename(second));
}

/* False if all the digits are nines. */
static bool increment(char *digits, size_t count) {
    if (strspn(digits, "9") >= count)
        return false;

    char *digit = digits + count - 1;
    for (; *digit == '9'; digit--)
        *digit = '0';
    ++*digit;
    return true;
}

/* A GoPro's name has two letters, the chapter and the recording's number. Up to the HERO5 and on
 * the Fusion, the first file has four letters instead, and chapter 01 is the second. Photographs
 * have such names too, in which the two digits number a burst. */
static bool rename_to_next_chapter(char *name) {
    static const struct {
        const char *first, *second;
    } starts[] = {{"gopr", "gp01"}, {"gpfr", "gf01"}, {"gpbk", "gb01"}};

    if (strlen(name) != strlen("gs010001.360") || !matches(name + 4, "####.") ||
        !(fwr_has_extension(name, ".mp4") || fwr_has_extension(name, ".360")))
        return false;

    for (int i = 0; i < FWR_COUNT(starts); i++) {
        if (matches(name, starts[i].first))
            return swap_words(name, starts[i].first, starts[i].second);
    }
    return matches(name, "g") && strchr("shxpfbSHXPFB", name[1]) && matches(name + 2, "##") &&
           increment(name + 2, 2);
}

/* All files of an Insta360's recording have the time of its start, and the counter goes on. */
bool fwr_rename_to_next_file(char *path) {
    const char *tail = insta360_tail(path);

    return tail ? increment(path + (tail - path) + INSTA360_COUNTER, 3)
                : rename_to_next_chapter(path + (fwr_path_basename(path) - path));
}

/* .lrf is DJI's, .glv Garmin's, and C0001S03.MP4 Sony's. */
bool fwr_is_proxy_file(const char *path) {
    const char *tail = insta360_tail(path);

    return (tail && tail[INSTA360_LENS + 1] == '1') || fwr_has_extension(path, ".lrv") ||
           fwr_has_extension(path, ".lrf") || fwr_has_extension(path, ".glv") ||
           matches(fwr_path_basename(path), "c####s##.mp4");
}
