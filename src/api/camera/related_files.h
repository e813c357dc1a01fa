/* Finds the other files of a recording, by the names that cameras give them. */
#ifndef FWR_API_CAMERA_RELATED_FILES_H
#define FWR_API_CAMERA_RELATED_FILES_H

#include <frameweir/status.h>

/* The path of the other lens's file, for the caller to free. FWR_ERR_INPUT if there is none. */
fwr_status fwr_find_other_lens(const char *path, char **other);

/* Each gives a list for fwr_string_list_free(), which is NULL if it is empty: the files that
 * continue a split recording, and the other lens's file for each of `paths`. */
fwr_status fwr_find_later_files(const char *path, char ***later);
fwr_status fwr_find_other_lenses(const char *const *paths, char ***others);

#endif
