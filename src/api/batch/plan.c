/* Names each recording's outputs, refuses those that clash, and picks a part's share. */
#include "api/batch/plan.h"

#include "api/batch/group.h"
#include "api/batch/stamp.h"
#include "api/camera/string_list.h"
#include "base/arith.h"
#include "media/input/image_sequence.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static void free_recording(fwr_planned_recording *r) {
    free(r->name);
    fwr_string_list_free(r->then);
    fwr_string_list_free(r->other_lens);
    fwr_string_list_free(r->outputs);
}

static void add_originals(fwr_plan *plan, fwr_planned_recording *r, char *const *paths) {
    for (; paths && *paths; paths++) {
        fwr_file_set_add(&plan->originals, *paths);
        r->bytes += FWR_MAX(fwr_file_size(*paths), 0);
    }
}

static fwr_status add_recording(fwr_plan *plan, const fwr_found_file *first, bool each_lens) {
    fwr_planned_recording *r = &plan->recordings[plan->count++];
    const char *name = fwr_path_basename(first->path), *dot = strrchr(name, '.');

    r->first = first;
    r->inputs[0] = first->path;
    r->name = strndup(name, dot ? (size_t)(dot - name) : strlen(name));
    if (!r->name)
        return fwr_out_of_memory();
    r->fields = (fwr_path_fields){r->name, dot ? dot + 1 : "", first->folder};
    if (first->error)
        return FWR_OK;

    FWR_TRY(fwr_find_recording_files(first->path, each_lens, &r->then, &r->other_lens));
    r->bytes = FWR_MAX(fwr_file_size(first->path), 1);
    add_originals(plan, r, r->then);
    add_originals(plan, r, r->other_lens);

    for (char **pattern = plan->patterns; *pattern; pattern++) {
        char *path = fwr_template_expand(*pattern, &r->fields);
        const fwr_status status = path ? fwr_string_list_append(&r->outputs, path) : FWR_ERR_MEMORY;

        free(path);
        FWR_TRY(status);
    }
    return FWR_OK;
}

static bool writes_stills(const fwr_plan *plan) {
    bool stills = false;

    for (char **pattern = plan->patterns; *pattern; pattern++)
        stills |= fwr_has_image_extension(*pattern) || strstr(*pattern, ".{ext}");
    return stills;
}

/* Stamps are read after the scan, so they cover what another part has written meanwhile. */
static fwr_status find_recordings(fwr_plan *plan, const fwr_batch_params *params,
                                  fwr_file_set *own_outputs, bool *begins) {
    const fwr_group_params grouping = {.own_outputs = own_outputs,
                                       .photographs = writes_stills(plan),
                                       .each_lens = params->each_lens,
                                       .log = &params->log};

    FWR_TRY(fwr_stamps_add_outputs(plan->patterns[0], own_outputs));
    FWR_TRY(fwr_file_set_sort(own_outputs));
    FWR_TRY(fwr_group_files(&plan->scan, &grouping, begins));

    for (int i = 0; i < plan->scan.count; i++) {
        const fwr_found_file *file = &plan->scan.files[i];

        if (!fwr_file_set_has(own_outputs, file->path))
            fwr_file_set_add(&plan->originals, file->path);
        if (begins[i])
            FWR_TRY(add_recording(plan, file, params->each_lens));
    }
    return fwr_file_set_sort(&plan->originals);
}

fwr_status fwr_plan_check_output(const fwr_plan *plan, const char *path) {
    if (fwr_file_set_has(&plan->originals, path))
        return fwr_fail(FWR_ERR_USAGE,
                        "%s is among the inputs, which are never overwritten; write to another "
                        "folder",
                        path);
    return FWR_OK;
}

typedef struct claim {
    const char *output;
    const fwr_planned_recording *recording;
} claim;

/* A card's file system takes two names that differ in case for one. */
static int compare_claims(const void *left, const void *right) {
    const claim *a = left, *b = right;
    const int order = strcasecmp(a->output, b->output);

    return order ? order : (a->recording > b->recording) - (a->recording < b->recording);
}

static fwr_status refuse_clash(const claim *a, const claim *b) {
    const fwr_path_fields *first = &a->recording->fields, *second = &b->recording->fields;

    if (a->recording == b->recording)
        return fwr_fail(FWR_ERR_USAGE, "two outputs would both be %s; give each its own name",
                        a->output);
    return fwr_fail(FWR_ERR_USAGE, "%s and %s would both be written to %s; %s",
                    a->recording->inputs[0], b->recording->inputs[0], a->output,
                    strcasecmp(first->folder, second->folder) ? "add {folder} to the output"
                    : strcasecmp(first->extension, second->extension)
                        ? "add {ext} to the output"
                        : "rename one, or give each its own batch");
}

static fwr_status check_outputs(const fwr_plan *plan) {
    const size_t each = (size_t)fwr_string_list_count((const char *const *)plan->patterns);
    claim *claims = calloc((size_t)plan->count * each + 1, sizeof *claims);
    fwr_status status = FWR_OK;
    size_t count = 0;

    if (!claims)
        return fwr_out_of_memory();
    for (int i = 0; i < plan->count; i++) {
        for (char **output = plan->recordings[i].outputs; output && *output; output++)
            claims[count++] = (claim){*output, &plan->recordings[i]};
    }
    qsort(claims, count, sizeof *claims, compare_claims);

    for (size_t i = 0; status == FWR_OK && i < count; i++)
        status = i && strcasecmp(claims[i - 1].output, claims[i].output) == 0
                     ? refuse_clash(&claims[i - 1], &claims[i])
                     : fwr_plan_check_output(plan, claims[i].output);
    free(claims);
    return status;
}

static int compare_order(const void *left, const void *right) {
    const fwr_planned_recording *a = left, *b = right;

    return (a->first > b->first) - (a->first < b->first);
}

static int compare_largest_first(const void *left, const void *right) {
    const fwr_planned_recording *a = left, *b = right;

    return a->bytes == b->bytes ? compare_order(a, b) : a->bytes < b->bytes ? 1 : -1;
}

/* The recordings are dealt out from the largest down, to parts 1 to N and back again. */
static void keep_share(fwr_plan *plan, int part, int parts) {
    int kept = 0;

    qsort(plan->recordings, (size_t)plan->count, sizeof *plan->recordings, compare_largest_first);
    for (int i = 0; i < plan->count; i++) {
        const int owner = i / parts % 2 ? parts - i % parts : i % parts + 1;

        if (owner == part)
            plan->recordings[kept++] = plan->recordings[i];
        else
            free_recording(&plan->recordings[i]);
    }
    plan->count = kept;
    qsort(plan->recordings, (size_t)plan->count, sizeof *plan->recordings, compare_order);
}

fwr_status fwr_plan_make(const fwr_batch_params *params, fwr_plan *plan) {
    const char *settings = params->settings ? params->settings : "";
    fwr_file_set own_outputs = {0};

    plan->overwrite = params->overwrite;
    fwr_digest(settings, strlen(settings), plan->settings);
    for (const char *const *pattern = params->outputs; *pattern; pattern++)
        FWR_TRY(fwr_template_check(*pattern));
    FWR_TRY(fwr_string_list_copy(params->outputs, &plan->patterns));
    FWR_TRY(fwr_scan_inputs(params->inputs, &plan->scan));

    plan->recordings = calloc((size_t)plan->scan.count + 1, sizeof *plan->recordings);
    bool *begins = calloc((size_t)plan->scan.count + 1, sizeof *begins);
    const fwr_status status = plan->recordings && begins
                                  ? find_recordings(plan, params, &own_outputs, begins)
                                  : fwr_out_of_memory();
    free(begins);
    fwr_file_set_free(&own_outputs);
    FWR_TRY(status);

    FWR_TRY(check_outputs(plan));
    if (params->parts)
        keep_share(plan, params->part, params->parts);
    return FWR_OK;
}

void fwr_plan_free(fwr_plan *plan) {
    for (int i = 0; i < plan->count; i++)
        free_recording(&plan->recordings[i]);
    free(plan->recordings);
    fwr_string_list_free(plan->patterns);
    fwr_file_set_free(&plan->originals);
    fwr_scan_free(&plan->scan);
}
