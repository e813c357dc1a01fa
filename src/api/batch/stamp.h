/* Stamp files, which tell a recording that is done from one that was cut off, and a batch's own
 * outputs from other files. Each recording has one, in ROOT/.frameweir, where ROOT is the first
 * output's folder before any field. It is written before the outputs are opened, and again once
 * they are closed. One that is torn counts as none, which protects the files. */
#ifndef FWR_API_BATCH_STAMP_H
#define FWR_API_BATCH_STAMP_H

#include "api/batch/file_set.h"
#include "base/os/outfile.h"
#include "media/parts/digest.h"

typedef enum fwr_stamp_state {
    FWR_STAMP_NONE,
    FWR_STAMP_RUNNING, /* or killed, so the outputs' sizes are unknown */
    FWR_STAMP_UNFINISHED,
    FWR_STAMP_DONE,
    FWR_STAMP_DAMAGED, /* done, from an input that is cut short or damaged */
} fwr_stamp_state;

/* Starts zeroed. */
typedef struct fwr_stamp {
    fwr_stamp_state state;
    char inputs[FWR_DIGEST_SIZE], settings[FWR_DIGEST_SIZE];
    fwr_bytes outputs; /* of fwr_stamped_output */
} fwr_stamp;

typedef struct fwr_stamped_output {
    char *path;   /* of a file, or the pattern of numbered stills */
    int64_t size; /* as fwr_output_size() gave it */
} fwr_stamped_output;

static inline fwr_stamped_output *fwr_stamp_outputs(const fwr_stamp *stamp, size_t *count) {
    *count = stamp->outputs.size / sizeof(fwr_stamped_output);
    return (fwr_stamped_output *)(void *)stamp->outputs.data;
}

/* The bytes of a file, or of the stills from number 1 up to the first gap; 0 if there is none. */
int64_t fwr_output_size(const char *path);

/* The stamp of the recording whose first output is `output`, by the template `pattern`. The caller
 * frees the path; NULL with the error set. */
char *fwr_stamp_path(const char *pattern, const char *output);

/* Fills a zeroed stamp, which stays so if there is none. Fails only if memory runs out. */
fwr_status fwr_stamp_read(const char *path, fwr_stamp *stamp);

/* Replaces what the open file holds. A stamp of FWR_STAMP_NONE leaves it empty. */
fwr_status fwr_stamp_write(fwr_outfile *file, const fwr_stamp *stamp);

/* The entry of an output under any spelling of its folder, or NULL. */
const fwr_stamped_output *fwr_stamp_find(const fwr_stamp *stamp, const char *path);

/* Lists an output, unless it is listed. */
fwr_status fwr_stamp_add(fwr_stamp *stamp, const char *path);

void fwr_stamp_free(fwr_stamp *stamp);

/* Adds every file that the stamps of that template list. */
fwr_status fwr_stamps_add_outputs(const char *pattern, fwr_file_set *set);

#endif
