/* Walks folders depth first. What cannot be read becomes an entry with an error, so that the batch
 * goes on and reports it. */
#include "api/batch/scan.h"

#include "base/os/file.h"

#include <frameweir/address.h>

#include <stdlib.h>
#include <string.h>

/* A folder that is being walked. */
typedef struct level {
    const struct level *parent;
    const char *path;
    const char *label; /* for {folder} */
    fwr_file_id id;
} level;

/* `failure` is FWR_OK, or else its message is in fwr_last_error(). */
static fwr_status add_entry(fwr_scan *scan, const char *path, const char *folder, bool named,
                            fwr_status failure) {
    if (scan->count == scan->capacity) {
        const int capacity = 2 * scan->capacity + 64;
        fwr_found_file *larger = realloc(scan->files, (size_t)capacity * sizeof *larger);

        if (!larger)
            return fwr_out_of_memory();
        scan->files = larger;
        scan->capacity = capacity;
    }

    fwr_found_file *file = &scan->files[scan->count++];
    *file = (fwr_found_file){.path = strdup(path),
                             .folder = strdup(folder),
                             .error = failure == FWR_OK ? NULL : strdup(fwr_last_error()),
                             .role = fwr_file_role_of(path),
                             .named = named};
    return file->path && file->folder && (failure == FWR_OK || file->error) ? FWR_OK
                                                                            : fwr_out_of_memory();
}

static fwr_status check_readable(const char *path) {
    const fwr_os_error error = fwr_path_access(path, FWR_MAY_READ);

    if (error)
        return fwr_fail(
            FWR_ERR_INPUT, "cannot open %s: %s; check its %s", path, fwr_os_error_text(error),
            error == FWR_OS_ACCESS_DENIED ? "permissions" : "name, or where it links to");
    if (!fwr_is_regular_file(path))
        return fwr_fail(FWR_ERR_INPUT, "%s is a pipe or a device; a batch reads only files", path);
    return FWR_OK;
}

static fwr_status keep_name(void *names, const char *name) {
    if (name[0] == '.')
        return FWR_OK;

    char *copy = strdup(name);
    char *slot = copy ? fwr_bytes_extend(names, sizeof copy) : NULL;
    if (!slot) {
        free(copy);
        return fwr_out_of_memory();
    }
    memcpy(slot, &copy, sizeof copy);
    return FWR_OK;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static fwr_status walk(fwr_scan *scan, level *folder);

static void join(fwr_bytes *path, const char *folder, const char *name) {
    const bool has_slash = !*folder || folder[strlen(folder) - 1] == '/';

    fwr_bytes_print(path, "%s%s%s", folder, has_slash ? "" : "/", name);
}

static fwr_status visit(fwr_scan *scan, const level *folder, const char *name) {
    fwr_bytes path = {0}, label = {0};
    fwr_status status = FWR_OK;

    join(&path, folder->path, name);
    join(&label, folder->label, name);
    if (path.failed || label.failed)
        status = fwr_out_of_memory();
    else if (!fwr_is_folder(path.data))
        status = add_entry(scan, path.data, folder->label, false, check_readable(path.data));
    else if (!fwr_is_system_folder(name))
        status = walk(scan, &(level){.parent = folder, .path = path.data, .label = label.data});
    fwr_bytes_free(&path);
    fwr_bytes_free(&label);
    return status;
}

static bool closes_loop(const level *folder) {
    for (const level *outer = folder->parent; outer; outer = outer->parent) {
        if (fwr_file_id_equal(outer->id, folder->id))
            return true;
    }
    return false;
}

static fwr_status walk(fwr_scan *scan, level *folder) {
    fwr_bytes list = {0};

    if (fwr_file_identify(folder->path, &folder->id) && closes_loop(folder))
        return FWR_OK;

    /* Such a folder is to fail the batch, as a file that is named does. */
    fwr_status status = fwr_folder_list(folder->path, keep_name, &list);
    if (status == FWR_ERR_INPUT)
        status = add_entry(scan, folder->path, folder->label, true, status);

    char **names = (char **)(void *)list.data;
    const size_t count = list.size / sizeof *names;
    if (count)
        qsort(names, count, sizeof *names, compare_names);
    for (size_t i = 0; i < count; i++) {
        if (status == FWR_OK)
            status = visit(scan, folder, names[i]);
        free(names[i]);
    }
    fwr_bytes_free(&list);
    return status;
}

static fwr_status scan_input(fwr_scan *scan, const char *input) {
    if (fwr_path_is_standard(input) || (fwr_is_address(input) && !fwr_path_exists(input)))
        return fwr_fail(FWR_ERR_USAGE, "a batch reads files and folders, and no %s; name those",
                        fwr_path_is_standard(input) ? "standard input" : "URL");

    const bool is_folder = fwr_is_folder(input);
    char *folder = is_folder ? strdup(input) : fwr_path_folder(input);
    char *label = folder ? fwr_folder_name(folder) : NULL;
    fwr_status status;

    if (!label)
        status = fwr_out_of_memory();
    else if (is_folder)
        status = walk(scan, &(level){.path = input, .label = label});
    else
        status = add_entry(scan, input, label, true, check_readable(input));
    free(folder);
    free(label);
    return status;
}

fwr_status fwr_scan_inputs(const char *const *inputs, fwr_scan *scan) {
    for (; *inputs; inputs++)
        FWR_TRY(scan_input(scan, *inputs));
    return FWR_OK;
}

void fwr_scan_free(fwr_scan *scan) {
    for (int i = 0; i < scan->count; i++) {
        free(scan->files[i].path);
        free(scan->files[i].folder);
        free(scan->files[i].error);
    }
    free(scan->files);
    *scan = (fwr_scan){0};
}
