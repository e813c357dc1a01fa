/* Keeps file identities in a sorted array. */
#include "api/batch/file_set.h"

#include <stdlib.h>
#include <string.h>

int fwr_compare_file_ids(const void *a, const void *b) {
    return memcmp(a, b, sizeof(fwr_file_id));
}

void fwr_file_set_add(fwr_file_set *set, const char *path) {
    fwr_file_id id;

    if (fwr_file_identify(path, &id))
        fwr_bytes_add(&set->ids, &id, sizeof id);
}

static size_t count_of(const fwr_file_set *set) {
    return set->ids.size / sizeof(fwr_file_id);
}

fwr_status fwr_file_set_sort(fwr_file_set *set) {
    if (count_of(set))
        qsort(set->ids.data, count_of(set), sizeof(fwr_file_id), fwr_compare_file_ids);
    return fwr_bytes_status(&set->ids);
}

bool fwr_file_set_has(const fwr_file_set *set, const char *path) {
    fwr_file_id id;

    return count_of(set) && fwr_file_identify(path, &id) &&
           bsearch(&id, set->ids.data, count_of(set), sizeof id, fwr_compare_file_ids);
}

void fwr_file_set_free(fwr_file_set *set) {
    fwr_bytes_free(&set->ids);
}
