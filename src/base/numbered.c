/* Makes numbered names, and finds the files that already have one. */
#include "base/numbered.h"

#include "base/error.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct place {
    const char *name;        /* after the folder */
    const char *start, *end; /* of the %d; NULL if there is none */
    int digits;
} place;

static place find_place(const char *pattern) {
    const char *slash = strrchr(pattern, '/');
    place found = {.name = slash ? slash + 1 : pattern};

    for (const char *at = found.name; (at = strchr(at, '%')); at++) {
        if (at[1] == 'd')
            found = (place){found.name, at, at + 2, 1};
        else if (at[1] == '0' && at[2] >= '1' && at[2] <= '9' && at[3] == 'd')
            found = (place){found.name, at, at + 4, at[2] - '0'};
    }
    return found;
}

bool fwr_is_numbered(const char *pattern) {
    return find_place(pattern).start != NULL;
}

char *fwr_numbered_path(const char *pattern, int64_t number) {
    const place at = find_place(pattern);
    char *path;

    if (!at.start)
        return strdup(pattern);
    if (asprintf(&path, "%.*s%0*" PRId64 "%s", (int)(at.start - pattern), pattern, at.digits,
                 number, at.end) < 0)
        return NULL;
    return path;
}

static fwr_status visit_if_ours(const char *pattern, const char *entry, fwr_path_fn *visit,
                                void *context) {
    const place at = find_place(pattern);
    const size_t before = (size_t)(at.start - at.name), after = strlen(at.end);
    char digits[20];

    if (strlen(entry) <= before + after)
        return FWR_OK;
    snprintf(digits, sizeof digits, "%.*s", (int)(strlen(entry) - before - after), entry + before);

    const int64_t number = strtoll(digits, NULL, 10);
    char *path = fwr_numbered_path(pattern, number);
    if (!path)
        return fwr_out_of_memory();

    const bool ours = number >= 1 && !strcmp(path + (at.name - pattern), entry);
    const fwr_status status = ours ? visit(context, path) : FWR_OK;
    free(path);
    return status;
}

fwr_status fwr_numbered_visit(const char *pattern, fwr_path_fn *visit, void *context) {
    const place at = find_place(pattern);
    char *path = at.name == pattern ? strdup(".") : strndup(pattern, (size_t)(at.name - pattern));

    if (!path)
        return fwr_out_of_memory();

    /* What is wrong with a folder that cannot be listed shows when its first file is opened. */
    DIR *folder = at.start ? opendir(path) : NULL;
    fwr_status status = FWR_OK;

    free(path);
    if (!folder)
        return FWR_OK;
    for (const struct dirent *entry; status == FWR_OK && (entry = readdir(folder));)
        status = visit_if_ours(pattern, entry->d_name, visit, context);
    closedir(folder);
    return status;
}
