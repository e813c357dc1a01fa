/* What the files and folders of a card are, by their names. */
#ifndef FWR_API_BATCH_FILE_ROLE_H
#define FWR_API_BATCH_FILE_ROLE_H

#include <stdbool.h>

typedef enum fwr_file_role {
    FWR_ROLE_UNKNOWN,
    FWR_ROLE_VIDEO,
    FWR_ROLE_PHOTOGRAPH,
    FWR_ROLE_PROXY,
    FWR_ROLE_RAW,     /* a photograph that has to be developed first */
    FWR_ROLE_SIDECAR, /* or a thumbnail, a hidden file, or an incomplete replacement */
    FWR_ROLE_COUNT,
} fwr_file_role;

fwr_file_role fwr_file_role_of(const char *path);

/* Whether a folder of this name holds only thumbnails, deleted files or the system's own. */
bool fwr_is_system_folder(const char *name);

#endif
