/* Decides which of the files that were found begin a recording. */
#ifndef FWR_API_BATCH_GROUP_H
#define FWR_API_BATCH_GROUP_H

#include "api/batch/file_set.h"
#include "api/batch/scan.h"

typedef struct fwr_group_params {
    const fwr_file_set *own_outputs; /* what earlier runs of the batch wrote */
    bool photographs;                /* those in folders are taken */
    bool each_lens;
    const fwr_log *log; /* is told what is passed over */
} fwr_group_params;

/* Sets `begins` for each file of the scan. FWR_ERR_INPUT if none does. */
fwr_status fwr_group_files(const fwr_scan *scan, const fwr_group_params *params, bool *begins);

/* Two lists for fwr_string_list_free(), of the files that exist: those that continue `path`, and
 * all others of its recording, which are the other lens's. */
fwr_status fwr_find_recording_files(const char *path, bool each_lens, char ***then, char ***others);

#endif
