/* Makes numbered names, and finds the files that already have one. */
#include "base/numbered.h"

#include "base/error.h"
#include "base/folder.h"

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

typedef struct search {
    const char *pattern;
    fwr_path_fn *visit;
    void *context;
} search;

static fwr_status visit_if_ours(void *context, const char *entry) {
    const search *wanted = context;
    const char *pattern = wanted->pattern;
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
    const fwr_status status = ours ? wanted->visit(wanted->context, path) : FWR_OK;
    free(path);
    return status;
}

fwr_status fwr_numbered_visit(const char *pattern, fwr_path_fn *visit, void *context) {
    const place at = find_place(pattern);
    char *path = at.name == pattern ? strdup(".") : strndup(pattern, (size_t)(at.name - pattern));

    if (!path)
        return fwr_out_of_memory();

    /* A missing folder is reported when its first file is opened. */
    const fwr_status status =
        at.start && fwr_is_folder(path)
            ? fwr_folder_list(path, visit_if_ours, &(search){pattern, visit, context})
            : FWR_OK;
    free(path);
    return status;
}
