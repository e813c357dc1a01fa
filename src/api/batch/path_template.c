/* Checks and fills in the fields of an output's path. */
#include "api/batch/path_template.h"

#include "base/arith.h"
#include "base/os/file.h"
#include "base/os/new_folders.h"
#include "base/os/sequence_name.h"

#include <frameweir/address.h>

#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

static const char *const field_names[] = {"{name}", "{ext}", "{folder}"};

/* The index of the field that the text begins with; -1 for none. */
static int field_at(const char *text) {
    for (int i = 0; i < FWR_COUNT(field_names); i++) {
        if (strncmp(text, field_names[i], strlen(field_names[i])) == 0)
            return i;
    }
    return -1;
}

/* Still 11 of "a" would be still 1 of "a1". */
static bool number_touches_field(const char *pattern) {
    fwr_pattern parts;

    if (!fwr_pattern_parse(pattern, &parts))
        return false;

    const char *brace = strrchr(parts.before, '{');
    const int last = brace ? field_at(brace) : -1;
    const char *rest = last < 0 ? NULL : brace + strlen(field_names[last]);
    return (rest && !rest[strspn(rest, DIGITS)]) ||
           field_at(parts.after + strspn(parts.after, DIGITS)) >= 0;
}

fwr_status fwr_template_check(const char *pattern) {
    if (fwr_is_address(pattern))
        return fwr_fail(FWR_ERR_USAGE, "a batch writes files, and no URL; name a folder");
    if (!strstr(pattern, "{name}"))
        return fwr_fail(FWR_ERR_USAGE,
                        "every recording would be written to %s; put {name} in each output",
                        pattern);
    if (number_touches_field(pattern))
        return fwr_fail(FWR_ERR_USAGE,
                        "in %s, the stills' numbers could run into a name's digits; put _ or / "
                        "between them",
                        pattern);
    return FWR_OK;
}

size_t fwr_template_root_length(const char *pattern) {
    size_t length = 0;

    for (size_t i = 0; pattern[i] && field_at(pattern + i) < 0; i++)
        length = pattern[i] == '/' ? i + 1 : length;
    return length;
}

/* In a file's own name a slash cannot stand, and beside a still's number % has to be doubled. */
static void add_value(fwr_bytes *path, const char *value, bool in_basename, bool numbered) {
    for (; *value; value++) {
        fwr_bytes_add(path, in_basename && *value == '/' ? "_" : value, 1);
        if (in_basename && numbered && *value == '%')
            fwr_bytes_add(path, value, 1);
    }
}

static char *expand(const char *pattern, const char *end, const fwr_path_fields *fields) {
    const char *const values[] = {fields->name, fields->extension, fields->folder};
    const char *basename = fwr_path_basename(pattern);
    const bool numbered = fwr_is_numbered(pattern);
    fwr_bytes path = {0};

    fwr_bytes_add(&path, "", 0);
    for (const char *at = pattern; at < end;) {
        const int field = field_at(at);

        if (field < 0)
            fwr_bytes_add(&path, at, 1);
        else
            add_value(&path, values[field], at >= basename, numbered);
        at += field < 0 ? 1 : strlen(field_names[field]);
    }
    if (fwr_bytes_status(&path) != FWR_OK)
        fwr_bytes_free(&path);
    return path.data;
}

char *fwr_template_expand(const char *pattern, const fwr_path_fields *fields) {
    return expand(pattern, pattern + strlen(pattern), fields);
}

fwr_status fwr_template_create_folders(const char *pattern, const fwr_path_fields *fields) {
    const char *end = pattern + fwr_template_root_length(pattern);

    while (*end && (*end != '{' || field_at(end) >= 0))
        end++;

    char *path = expand(pattern, end, fields);
    const fwr_status status =
        path ? fwr_create_folders_for(path, FWR_USUAL_FOLDERS, NULL) : FWR_ERR_MEMORY;
    free(path);
    return status;
}
