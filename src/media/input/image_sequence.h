/* The files of a series of stills, in the order of their numbers. */
#ifndef FWR_MEDIA_INPUT_IMAGE_SEQUENCE_H
#define FWR_MEDIA_INPUT_IMAGE_SEQUENCE_H

#include "base/log.h"

typedef struct fwr_image_sequence {
    char **paths;
    int count, room;
} fwr_image_sequence;

/* Fills a zeroed list if `url` is a folder, or a pattern with %d that is no file's name. For
 * anything else the list stays empty. */
fwr_status fwr_image_sequence_find(fwr_image_sequence *list, const char *url, const fwr_log *log);

/* Appends a copy of `path`. */
fwr_status fwr_image_sequence_add(fwr_image_sequence *list, const char *path);

void fwr_image_sequence_free(fwr_image_sequence *list);

/* Whether the extension is that of a format which holds one picture. */
bool fwr_named_as_still(const char *path);

#endif
