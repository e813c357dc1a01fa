/* Reads and writes stamps. One is a line "fwrstamp1 STATE INPUTS SETTINGS", then "SIZE PATH" and a
 * NUL for each output, then a newline. A path below ROOT is relative to it, so that the folder may
 * be moved. */
#include "api/batch/stamp.h"

#include "api/batch/file_role.h"
#include "api/batch/path_template.h"
#include "base/os/file.h"
#include "base/os/sequence_name.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FOLDER ".frameweir/"

enum {
    MAX_STAMP_SIZE = 4 << 20,
    TEMPLATE_DIGITS = 8, /* a stamp's name begins with these, of the digest of its template */
};

/* Adds each file to `set`, unless that is NULL. */
static int64_t visit_output(const char *path, fwr_file_set *set) {
    const bool numbered = fwr_is_numbered(path) && !fwr_is_regular_file(path) &&
                          fwr_file_role_of(path) != FWR_ROLE_VIDEO;
    int64_t total = 0;

    for (int64_t number = 1; number == 1 || numbered; number++) {
        char *file = numbered ? fwr_numbered_path(path, number) : strdup(path);
        const int64_t size = file ? fwr_file_size(file) : -1;

        if (size >= 0 && set)
            fwr_file_set_add(set, file);
        free(file);
        if (size < 0)
            break;
        total += size;
    }
    return total;
}

int64_t fwr_output_size(const char *path) {
    return visit_output(path, NULL);
}

/* Adds the folder of the stamps, and how the names of this template's begin. */
static void add_prefix(fwr_bytes *path, const char *pattern) {
    const size_t root = fwr_template_root_length(pattern);
    char digest[FWR_DIGEST_SIZE];

    fwr_digest(pattern + root, strlen(pattern + root), digest);
    fwr_bytes_print(path, "%.*s" FOLDER "%.*s-", (int)root, pattern, TEMPLATE_DIGITS, digest);
}

char *fwr_stamp_path(const char *pattern, const char *output) {
    const char *rest = output + fwr_template_root_length(pattern);
    char digest[FWR_DIGEST_SIZE];
    fwr_bytes path = {0};

    fwr_digest(rest, strlen(rest), digest);
    add_prefix(&path, pattern);
    fwr_bytes_print(&path, "%s", digest);
    if (fwr_bytes_status(&path) != FWR_OK)
        fwr_bytes_free(&path);
    return path.data;
}

static size_t root_length(const char *stamp_path) {
    return (size_t)(fwr_path_basename(stamp_path) - stamp_path) - strlen(FOLDER);
}

static fwr_status add_output(fwr_stamp *stamp, const char *root, size_t root_size, const char *path,
                             int64_t size) {
    fwr_bytes whole = {0};

    fwr_bytes_print(&whole, "%.*s%s", path[0] == '/' ? 0 : (int)root_size, root, path);
    if (!whole.failed)
        fwr_bytes_add(&stamp->outputs, &(fwr_stamped_output){whole.data, size},
                      sizeof(fwr_stamped_output));
    if (!whole.failed && !stamp->outputs.failed)
        return FWR_OK;
    fwr_bytes_free(&whole);
    return fwr_out_of_memory();
}

/* FWR_ERR_INPUT if the text is no whole stamp. */
static fwr_status parse(const char *path, const char *text, size_t size, fwr_stamp *stamp) {
    const char *end = text + size - 1, *at = strchr(text, '\n');
    char state;

    if (size < 2 || *end != '\n' || end[-1] != '\0' || !at ||
        sscanf(text, "fwrstamp1 %c %32s %32s", &state, stamp->inputs, stamp->settings) != 3 ||
        state <= '0' + FWR_STAMP_NONE || state > '0' + FWR_STAMP_DAMAGED)
        return FWR_ERR_INPUT;
    stamp->state = (fwr_stamp_state)(state - '0');

    for (at++; at < end; at += strlen(at) + 1) {
        char *name;
        const int64_t bytes = strtoll(at, &name, 10);

        if (*name != ' ')
            return FWR_ERR_INPUT;
        FWR_TRY(add_output(stamp, path, root_length(path), name + 1, bytes));
    }
    return FWR_OK;
}

fwr_status fwr_stamp_read(const char *path, fwr_stamp *stamp) {
    char *text;
    size_t size;

    if (fwr_file_size(path) <= 0)
        return FWR_OK;

    fwr_status status = fwr_file_read(path, MAX_STAMP_SIZE, &text, &size);
    if (status == FWR_OK)
        status = size ? parse(path, text, size, stamp) : FWR_ERR_INPUT;
    free(text);
    if (status != FWR_OK)
        fwr_stamp_free(stamp);
    return status == FWR_ERR_MEMORY ? status : FWR_OK;
}

static void print_output(fwr_bytes *text, const char *stamp_path,
                         const fwr_stamped_output *output) {
    const size_t root = root_length(stamp_path);
    const bool below = strncmp(output->path, stamp_path, root) == 0;
    char *absolute = below ? NULL : fwr_path_relative(stamp_path, output->path);

    if (below || absolute)
        fwr_bytes_print(text, "%" PRId64 " %s%c", output->size,
                        below ? output->path + root : absolute, '\0');
    else
        text->failed = true;
    free(absolute);
}

fwr_status fwr_stamp_write(fwr_outfile *file, const fwr_stamp *stamp) {
    fwr_bytes text = {0};
    size_t count;
    const fwr_stamped_output *outputs = fwr_stamp_outputs(stamp, &count);

    if (stamp->state != FWR_STAMP_NONE) {
        fwr_bytes_print(&text, "fwrstamp1 %d %s %s\n", (int)stamp->state, stamp->inputs,
                        stamp->settings);
        for (size_t i = 0; i < count; i++)
            print_output(&text, file->name, &outputs[i]);
        fwr_bytes_add(&text, "\n", 1);
    }

    fwr_status status = fwr_bytes_status(&text);
    if (status == FWR_OK)
        status = fwr_outfile_write(file, 0, text.data, text.size);
    if (status == FWR_OK)
        fwr_outfile_truncate(file, (int64_t)text.size);
    fwr_bytes_free(&text);
    return status;
}

const fwr_stamped_output *fwr_stamp_find(const fwr_stamp *stamp, const char *path) {
    size_t count;
    const fwr_stamped_output *outputs = fwr_stamp_outputs(stamp, &count);

    for (size_t i = 0; i < count; i++) {
        if (fwr_paths_are_same(outputs[i].path, path))
            return &outputs[i];
    }
    return NULL;
}

fwr_status fwr_stamp_add(fwr_stamp *stamp, const char *path) {
    return fwr_stamp_find(stamp, path) ? FWR_OK : add_output(stamp, "", 0, path, 0);
}

void fwr_stamp_free(fwr_stamp *stamp) {
    size_t count;
    fwr_stamped_output *outputs = fwr_stamp_outputs(stamp, &count);

    for (size_t i = 0; i < count; i++)
        free(outputs[i].path);
    fwr_bytes_free(&stamp->outputs);
    *stamp = (fwr_stamp){0};
}

typedef struct stamp_search {
    const char *prefix;
    fwr_file_set *set;
} stamp_search;

static fwr_status visit_stamp(void *context, const char *name) {
    const stamp_search *search = context;
    const char *start = fwr_path_basename(search->prefix);
    fwr_stamp stamp = {0};
    fwr_bytes path = {0};
    size_t count;

    if (strncmp(name, start, strlen(start)) != 0)
        return FWR_OK;
    fwr_bytes_print(&path, "%s%s", search->prefix, name + strlen(start));

    const fwr_status status = path.failed ? fwr_out_of_memory() : fwr_stamp_read(path.data, &stamp);
    const fwr_stamped_output *outputs = fwr_stamp_outputs(&stamp, &count);
    for (size_t i = 0; i < count; i++)
        visit_output(outputs[i].path, search->set);
    fwr_stamp_free(&stamp);
    fwr_bytes_free(&path);
    return status;
}

fwr_status fwr_stamps_add_outputs(const char *pattern, fwr_file_set *set) {
    fwr_bytes prefix = {0};

    add_prefix(&prefix, pattern);

    char *folder = prefix.failed ? NULL : fwr_path_folder(prefix.data);
    fwr_status status = folder ? FWR_OK : fwr_out_of_memory();
    if (folder && fwr_is_folder(folder))
        status = fwr_folder_list(folder, visit_stamp, &(stamp_search){prefix.data, set});
    free(folder);
    fwr_bytes_free(&prefix);
    return status;
}
