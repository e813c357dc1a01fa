/* Lists of strings that end with NULL. A NULL list is empty. */
#ifndef FWR_API_CAMERA_STRING_LIST_H
#define FWR_API_CAMERA_STRING_LIST_H

#include <frameweir/status.h>

int fwr_string_list_count(const char *const *list);

/* A deep copy, which is NULL if the list is empty or this fails. */
fwr_status fwr_string_list_copy(const char *const *list, char ***copy);

/* Adds a copy of `text`. The list is unchanged if this fails. */
fwr_status fwr_string_list_append(char ***list, const char *text);

void fwr_string_list_free(char **list);

#endif
