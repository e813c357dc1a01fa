/* The files of a series of stills, in the order of their numbers. */
#ifndef FWR_MEDIA_INPUT_IMAGE_SEQUENCE_H
#define FWR_MEDIA_INPUT_IMAGE_SEQUENCE_H

#include "base/log.h"

typedef struct fwr_still_list {
    char **paths;
    int count, room;
} fwr_still_list;

/* Fills a zeroed list if `url` is a folder, or a pattern with %d that is no file's name. For
 * anything else the list stays empty. */
fwr_status fwr_still_list_find(fwr_still_list *list, const char *url, const fwr_log *log);

/* Appends a copy of `path`. */
fwr_status fwr_still_list_add(fwr_still_list *list, const char *path);

void fwr_still_list_free(fwr_still_list *list);

/* Whether the extension is that of a format which holds one picture. */
bool fwr_named_as_still(const char *path);

#endif
