/* Creates the folders of a file, and removes them again if it is not written. */
#ifndef FWR_BASE_OS_NEW_FOLDERS_H
#define FWR_BASE_OS_NEW_FOLDERS_H

#include "base/bytes.h"

/* Starts zeroed. */
typedef struct fwr_new_folders {
    fwr_bytes paths; /* in the order in which they were made, each with its NUL */
} fwr_new_folders;

typedef enum fwr_folder_access {
    FWR_USUAL_FOLDERS,
    FWR_PRIVATE_FOLDERS /* for their owner alone */
} fwr_folder_access;

/* Creates each missing folder of `path`, up to its last slash. `created` may be NULL. */
fwr_status fwr_create_folders_for(const char *path, fwr_folder_access access,
                                  fwr_new_folders *created);

/* Removes those that are empty, and forgets all. */
void fwr_new_folders_remove_empty(fwr_new_folders *folders);

#endif
