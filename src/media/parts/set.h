/* All the parts of one job, in order. */
#ifndef FWR_MEDIA_PARTS_SET_H
#define FWR_MEDIA_PARTS_SET_H

#include "media/parts/record.h"

typedef struct fwr_part_file {
    const char *path;
    fwr_part_state state;
    fwr_part_record record;
} fwr_part_file;

/* Starts zeroed. */
typedef struct fwr_part_set {
    fwr_part_file *parts;
    int count;
} fwr_part_set;

/* `paths` is NULL-terminated, and outlives the set. FWR_ERR_INPUT names each file that does not
 * belong, and each part that is missing. Free the set even after a failure. */
fwr_status fwr_part_set_read(fwr_part_set *set, const char *const *paths);

void fwr_part_set_free(fwr_part_set *set);

#endif
