/* Folders that are made for a job's files, and removed again if it writes none there. */
#ifndef FWR_BASE_OS_NEW_FOLDERS_H
#define FWR_BASE_OS_NEW_FOLDERS_H

#include "base/bytes.h"

/* Starts zeroed. */
typedef struct fwr_new_folders {
    fwr_bytes paths; /* in the order in which they were made, each with its NUL */
} fwr_new_folders;

/* Makes each missing folder of `path`, up to its last slash. */
fwr_status fwr_new_folders_make(fwr_new_folders *folders, const char *path);

/* Removes those that are empty, and forgets all. */
void fwr_new_folders_remove_empty(fwr_new_folders *folders);

#endif
