/* Passes over what is no recording, and takes out the files that another one leads to. It finds
 * them as a camera does, so a recording has the same files in a batch as by itself. */
#include "api/batch/group.h"

#include "api/camera/related_files.h"
#include "api/camera/string_list.h"
#include "base/log.h"
#include "camera/file_name.h"

#include <stdlib.h>
#include <string.h>

/* Links of different names are different recordings, since they have different outputs. */
typedef struct file_key {
    fwr_file_id id;
    const char *name;
    int index; /* in the scan */
} file_key;

typedef struct grouper {
    const fwr_scan *scan;
    const fwr_group_params *params;
    bool *begins;
    file_key *keys; /* of the files that are taken, sorted, each once */
    size_t key_count;
    int passed[FWR_ROLE_COUNT];
    const char *first_passed[FWR_ROLE_COUNT];
} grouper;

static fwr_status add_other_lens(const char *path, char ***others) {
    char *other;
    const fwr_status found = fwr_find_other_lens(path, &other);
    const fwr_status status = found == FWR_OK ? fwr_string_list_append(others, other) : found;

    free(other);
    return status == FWR_ERR_INPUT ? FWR_OK : status;
}

fwr_status fwr_find_recording_files(const char *path, bool each_lens, char ***then,
                                    char ***others) {
    *others = NULL;
    FWR_TRY(fwr_find_later_files(path, then));
    if (each_lens || !fwr_is_lens_file(path))
        return FWR_OK;

    FWR_TRY(add_other_lens(path, others));
    for (char **later = *then; later && *later; later++)
        FWR_TRY(add_other_lens(*later, others));
    return FWR_OK;
}

/* A shell's * names proxies too, so they count only if nothing else is there. */
static bool is_taken(const grouper *g, const fwr_found_file *file, bool proxies) {
    switch (file->role) {
    case FWR_ROLE_VIDEO:
        return true;
    case FWR_ROLE_PHOTOGRAPH:
        return file->named || g->params->photographs;
    case FWR_ROLE_UNKNOWN:
        return file->named;
    case FWR_ROLE_PROXY:
        return file->named && proxies;
    default:
        return file->named && file->error;
    }
}

static int choose(grouper *g, bool proxies) {
    int taken = 0;

    memset(g->passed, 0, sizeof g->passed);
    for (int i = 0; i < g->scan->count; i++) {
        const fwr_found_file *file = &g->scan->files[i];
        const bool own = fwr_file_set_has(g->params->own_outputs, file->path);

        g->begins[i] = !own && is_taken(g, file, proxies);
        taken += g->begins[i];
        if (!own && !g->begins[i] && !g->passed[file->role]++)
            g->first_passed[file->role] = file->path;
    }
    return taken;
}

static void log_passed(const grouper *g) {
    static const char *const kinds[FWR_ROLE_COUNT] = {
        [FWR_ROLE_UNKNOWN] = "files of no known format, unless they are named",
        [FWR_ROLE_VIDEO] = "videos",
        [FWR_ROLE_PHOTOGRAPH] = "photographs, which need an output such as {name}.jpg",
        [FWR_ROLE_PROXY] = "proxies",
        [FWR_ROLE_RAW] = "raw photographs, which have to be developed first",
        [FWR_ROLE_SIDECAR] = "thumbnails and sidecars"};

    for (int role = 0; role < FWR_ROLE_COUNT; role++) {
        if (g->passed[role] == 1)
            fwr_notice(g->params->log, "passing over %s: %s", kinds[role], g->first_passed[role]);
        else if (g->passed[role])
            fwr_notice(g->params->log, "passing over %s: %s and %d more", kinds[role],
                       g->first_passed[role], g->passed[role] - 1);
    }
}

static int compare_files(const void *left, const void *right) {
    const file_key *a = left, *b = right;
    const int order = fwr_compare_file_ids(&a->id, &b->id);

    return order ? order : strcmp(a->name, b->name);
}

static int compare_entries(const void *left, const void *right) {
    const int order = compare_files(left, right);

    return order ? order : ((const file_key *)left)->index - ((const file_key *)right)->index;
}

static bool make_key(const char *path, int index, file_key *key) {
    *key = (file_key){.name = fwr_path_basename(path), .index = index};
    return fwr_file_identify(path, &key->id);
}

/* A file that was reached twice counts where it was reached first. */
static void index_files(grouper *g) {
    size_t count = 0;

    for (int i = 0; i < g->scan->count; i++)
        count += g->begins[i] && make_key(g->scan->files[i].path, i, &g->keys[count]);
    qsort(g->keys, count, sizeof *g->keys, compare_entries);

    for (size_t i = 0; i < count; i++) {
        if (g->key_count && compare_files(&g->keys[g->key_count - 1], &g->keys[i]) == 0)
            g->begins[g->keys[i].index] = false;
        else
            g->keys[g->key_count++] = g->keys[i];
    }
}

static void take_out(grouper *g, char *const *paths) {
    for (file_key key; paths && *paths; paths++) {
        const file_key *found = make_key(*paths, 0, &key) ? bsearch(&key, g->keys, g->key_count,
                                                                    sizeof key, compare_files)
                                                          : NULL;

        if (found)
            g->begins[found->index] = false;
    }
}

static fwr_status take_out_related(grouper *g, bool second_lenses) {
    for (int i = 0; i < g->scan->count; i++) {
        const fwr_found_file *file = &g->scan->files[i];
        char **then = NULL, **others = NULL;

        if (!g->begins[i] || file->error || fwr_is_second_lens_file(file->path) != second_lenses)
            continue;

        const fwr_status status =
            fwr_find_recording_files(file->path, g->params->each_lens, &then, &others);
        take_out(g, then);
        take_out(g, others);
        fwr_string_list_free(then);
        fwr_string_list_free(others);
        FWR_TRY(status);
    }
    return FWR_OK;
}

fwr_status fwr_group_files(const fwr_scan *scan, const fwr_group_params *params, bool *begins) {
    grouper g = {.scan = scan, .params = params, .begins = begins};
    const bool any = choose(&g, false) || choose(&g, true);

    log_passed(&g);
    if (!any)
        return fwr_fail(
            FWR_ERR_INPUT,
            g.passed[FWR_ROLE_PHOTOGRAPH]
                ? "there are photographs, but no video; write {name}.jpg, or leave "
                  "{name} out to make one video of a folder"
                : "there is no video or photograph among the inputs; check their names");

    g.keys = calloc((size_t)scan->count, sizeof *g.keys);
    if (!g.keys)
        return fwr_out_of_memory();
    index_files(&g);

    /* Either lens's file leads to the other's, and the first is to name the recording. */
    fwr_status status = take_out_related(&g, false);
    if (status == FWR_OK)
        status = take_out_related(&g, true);
    free(g.keys);
    return status;
}
