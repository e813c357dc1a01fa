/* Reads the records of the files to join, and reports every error in the set at once. */
#include "media/parts/set.h"

#include <frameweir/parts.h>

#include <stdlib.h>
#include <string.h>

enum {
    MAX_ERRORS = 12 /* lines; what follows is only counted */
};

typedef struct error_list {
    fwr_bytes text;
    int count;
} error_list;

#define ADD_ERROR(errors, ...)                             \
    do {                                                   \
        if ((errors)->count++ < MAX_ERRORS) {              \
            fwr_bytes_print(&(errors)->text, "\n  ");      \
            fwr_bytes_print(&(errors)->text, __VA_ARGS__); \
        }                                                  \
    } while (0)

static bool same_encoding(const fwr_part_record *a, const fwr_part_record *b) {
    return !strcmp(a->encoder, b->encoder) && !strcmp(a->extradata, b->extradata);
}

/* The job is the one that most files belong to; of two such, the one that is named first. */
static const fwr_part_file *find_job(const fwr_part_set *set) {
    const fwr_part_file *best = NULL, *end = set->parts + set->count;
    int most = 0;

    for (const fwr_part_file *a = set->parts; a < end && 2 * most <= set->count; a++) {
        int votes = 0;

        for (const fwr_part_file *b = a; a->state == FWR_PART_FINISHED && b < end; b++)
            votes += b->state == FWR_PART_FINISHED &&
                     !fwr_part_record_differs(&b->record, &a->record) &&
                     same_encoding(&b->record, &a->record);
        if (votes > most) {
            most = votes;
            best = a;
        }
    }
    return best;
}

/* `path_of_part` maps each part number seen so far to its file. */
static void check_part(const fwr_part_file *part, const fwr_part_file *job,
                       const char **path_of_part, error_list *errors) {
    const fwr_part_record *record = &part->record;
    const char *path = part->path;

    /* There is a job if any part is finished. */
    if (part->state == FWR_PART_UNFINISHED && record->count) {
        ADD_ERROR(errors, "%s, part %d of %d, is unfinished; run that part again", path,
                  record->number, record->count);
    } else if (part->state == FWR_PART_UNFINISHED || !job) {
        ADD_ERROR(errors, "%s is empty, and so unfinished; run that part again", path);
    } else if (fwr_part_record_differs(record, &job->record)) {
        ADD_ERROR(errors, "%s, part %d of %d, is of another job than %s: it was made with %s", path,
                  record->number, record->count, job->path,
                  fwr_part_record_differs(record, &job->record));
    } else if (!same_encoding(record, &job->record)) {
        ADD_ERROR(errors,
                  "%s was encoded by %s, and does not fit what %s made for %s; remove it, and run "
                  "that part with --codec %s, on the same kind of device and the same FFmpeg",
                  path, record->encoder, job->record.encoder, job->path, job->record.encoder);
    } else if (path_of_part[record->number]) {
        ADD_ERROR(errors, "%s and %s are both part %d of %d; name one",
                  path_of_part[record->number], path, record->number, record->count);
    }
    if (job && record->count == job->record.count && record->number >= 1 &&
        record->number <= record->count && !path_of_part[record->number])
        path_of_part[record->number] = path;
}

static void find_missing(const fwr_part_set *set, const fwr_part_record *job,
                         const char *const *path_of_part, error_list *errors) {
    int last = job->count;

    /* An input whose length was only an estimate may end before the last part. */
    for (const fwr_part_file *part = set->parts; part < set->parts + set->count; part++) {
        if (part->state == FWR_PART_FINISHED && part->record.ends_job &&
            part->record.number < last && !fwr_part_record_differs(&part->record, job))
            last = part->record.number;
    }
    for (int number = 1; number <= last; number++) {
        const int first = number;

        while (number <= last && !path_of_part[number])
            number++;
        if (number - first == 1)
            ADD_ERROR(errors, "part %d of %d is missing; make it with --part %d/%d", first,
                      job->count, first, job->count);
        else if (number > first)
            ADD_ERROR(errors, "parts %d to %d of %d are missing", first, number - 1, job->count);
    }
}

static fwr_status check_parts(fwr_part_set *set, error_list *errors) {
    for (fwr_part_file *part = set->parts; part < set->parts + set->count; part++) {
        const fwr_status status = fwr_part_record_read(part->path, &part->record, &part->state);

        if (status == FWR_ERR_MEMORY)
            return status;
        if (status != FWR_OK)
            ADD_ERROR(errors, "%s", fwr_last_error());
        else if (part->state == FWR_PART_NONE)
            ADD_ERROR(errors, "%s is no part; only what --part wrote can be joined", part->path);
    }

    const fwr_part_file *job = find_job(set);
    const char **path_of_part = calloc(FWR_MAX_PARTS + 1, sizeof *path_of_part);
    if (!path_of_part)
        return fwr_out_of_memory();

    for (const fwr_part_file *part = set->parts; part < set->parts + set->count; part++) {
        if (part->state != FWR_PART_NONE)
            check_part(part, job, path_of_part, errors);
    }
    if (job)
        find_missing(set, &job->record, path_of_part, errors);
    free(path_of_part);
    return fwr_bytes_status(&errors->text);
}

static int by_number(const void *a, const void *b) {
    return ((const fwr_part_file *)a)->record.number - ((const fwr_part_file *)b)->record.number;
}

fwr_status fwr_part_set_read(fwr_part_set *set, const char *const *paths) {
    error_list errors = {0};
    int count = 0;

    while (paths && paths[count] && count <= FWR_MAX_PARTS)
        count++;
    if (count == 0 || count > FWR_MAX_PARTS)
        return fwr_fail(FWR_ERR_USAGE, "name the parts to join, 1 to %d of them", FWR_MAX_PARTS);

    set->parts = calloc((size_t)count, sizeof *set->parts);
    if (!set->parts)
        return fwr_out_of_memory();
    for (; set->count < count; set->count++)
        set->parts[set->count].path = paths[set->count];

    fwr_status status = check_parts(set, &errors);
    if (errors.count > MAX_ERRORS)
        fwr_bytes_print(&errors.text, "\n  and %d more", errors.count - MAX_ERRORS);
    if (status == FWR_OK && errors.count)
        status = fwr_fail(FWR_ERR_INPUT, "cannot join the parts:%s", errors.text.data);
    fwr_bytes_free(&errors.text);
    qsort(set->parts, (size_t)count, sizeof *set->parts, by_number);
    return status;
}

void fwr_part_set_free(fwr_part_set *set) {
    for (int i = 0; i < set->count; i++)
        fwr_part_record_free(&set->parts[i].record);
    free(set->parts);
}
