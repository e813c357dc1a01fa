/* Formats the file names of an image sequence, and finds those that exist. */
#include "base/os/sequence_name.h"

#include "base/arith.h"
#include "base/error.h"
#include "base/os/file.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

/* The length of the %d or %0Nd that `at` begins with; 0 if there is none. */
static size_t specifier_length(const char *at) {
    const size_t digits = at[0] == '%' ? strspn(at + 1, DIGITS) : 0;

    if (at[0] != '%' || at[1 + digits] != 'd' || digits > 3 || (digits && at[1] != '0'))
        return 0;
    return digits + 2;
}

static size_t character_length(const char *at) {
    return at[0] == '%' && at[1] == '%' ? 2 : 1;
}

static void copy_unescaped(char to[FWR_MAX_FILE_NAME + 1], const char *from, const char *end) {
    for (; from < end; from += character_length(from))
        *to++ = *from;
    *to = '\0';
}

bool fwr_pattern_parse(const char *path, fwr_pattern *pattern) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path, *specifier = NULL;

    for (const char *at = name; *at; at += character_length(at))
        specifier = specifier_length(at) ? at : specifier;
    if (!specifier || strlen(name) > FWR_MAX_FILE_NAME)
        return false;

    pattern->folder = (int)(name - path);
    pattern->digits = (int)strtol(specifier + 1, NULL, 10);
    copy_unescaped(pattern->before, name, specifier);
    copy_unescaped(pattern->after, specifier + specifier_length(specifier), name + strlen(name));
    return true;
}

bool fwr_is_numbered(const char *path) {
    return fwr_pattern_parse(path, &(fwr_pattern){0});
}

char *fwr_numbered_path(const char *pattern, int64_t number) {
    fwr_pattern parts;
    char *path;

    if (!fwr_pattern_parse(pattern, &parts))
        return strdup(pattern);
    if (asprintf(&path, "%.*s%s%0*" PRId64 "%s", parts.folder, pattern, parts.before, parts.digits,
                 number, parts.after) < 0)
        return NULL;
    return path;
}

typedef struct search {
    const char *pattern;
    fwr_pattern parts;
    fwr_path_fn *visit;
    void *context;
} search;

static fwr_status visit_if_matching(void *context, const char *entry) {
    const search *wanted = context;
    const size_t before = strlen(wanted->parts.before), after = strlen(wanted->parts.after);
    char digits[20];

    if (strlen(entry) <= before + after)
        return FWR_OK;

    const size_t length = strlen(entry) - before - after;
    const size_t zeros = FWR_MIN(strspn(entry + before, "0"), length);
    snprintf(digits, sizeof digits, "%.*s", (int)(length - zeros), entry + before + zeros);

    const int64_t number = strtoll(digits, NULL, 10);
    char *path = fwr_numbered_path(wanted->pattern, number);
    if (!path)
        return fwr_out_of_memory();

    const bool matches = number >= 0 && !strcmp(path + wanted->parts.folder, entry);
    const fwr_status status = matches ? wanted->visit(wanted->context, path, number) : FWR_OK;
    free(path);
    return status;
}

fwr_status fwr_numbered_visit(const char *pattern, fwr_path_fn *visit, void *context) {
    search wanted = {.pattern = pattern, .visit = visit, .context = context};

    if (!fwr_pattern_parse(pattern, &wanted.parts))
        return FWR_OK;

    char *folder =
        wanted.parts.folder ? strndup(pattern, (size_t)wanted.parts.folder) : strdup(".");
    if (!folder)
        return fwr_out_of_memory();

    /* A missing folder is reported when its first file is opened. */
    const fwr_status status =
        fwr_is_folder(folder) ? fwr_folder_list(folder, visit_if_matching, &wanted) : FWR_OK;
    free(folder);
    return status;
}
