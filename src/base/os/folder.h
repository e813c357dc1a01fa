/* The files in a folder. */
#ifndef FWR_BASE_OS_FOLDER_H
#define FWR_BASE_OS_FOLDER_H

#include <frameweir/status.h>

bool fwr_is_folder(const char *path);

/* Calls `visit` with each name in the folder, in no order, until one call fails. */
fwr_status fwr_folder_list(const char *path, fwr_status (*visit)(void *context, const char *name),
                           void *context);

#endif
