/* Lists the files that a batch's inputs stand for. */
#ifndef FWR_API_BATCH_SCAN_H
#define FWR_API_BATCH_SCAN_H

#include "api/batch/file_role.h"
#include "base/os/path.h"

#include <frameweir/status.h>

typedef struct fwr_found_file {
    char *path;
    char *folder; /* for {folder} */
    char *error;  /* why this file or folder cannot be read; else NULL */
    fwr_file_role role;
    bool named; /* it is an input itself, and was not found in one */
} fwr_found_file;

typedef struct fwr_scan {
    fwr_found_file *files;
    int count, capacity;
} fwr_scan;

/* Fills a zeroed scan, in the order of the inputs and, within a folder, of the names' bytes. Links
 * are followed. What is hidden in a folder is left out. */
fwr_status fwr_scan_inputs(const char *const *inputs, fwr_scan *scan);

void fwr_scan_free(fwr_scan *scan);

#endif
