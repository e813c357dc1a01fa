/* A set of files by their identity, whatever their names. */
#ifndef FWR_API_BATCH_FILE_SET_H
#define FWR_API_BATCH_FILE_SET_H

#include "base/bytes.h"
#include "base/os/path.h"

/* Starts zeroed. Add every file, then sort, then look up. */
typedef struct fwr_file_set {
    fwr_bytes ids;
} fwr_file_set;

/* Adds nothing if there is nothing at `path`. */
void fwr_file_set_add(fwr_file_set *set, const char *path);

/* Fails if memory ran out in an addition. */
fwr_status fwr_file_set_sort(fwr_file_set *set);

bool fwr_file_set_has(const fwr_file_set *set, const char *path);
void fwr_file_set_free(fwr_file_set *set);

/* For qsort() and bsearch(). */
int fwr_compare_file_ids(const void *a, const void *b);

#endif
