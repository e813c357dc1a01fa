/* Names of files that are written one per frame, such as "shot%04d.png". */
#ifndef FWR_BASE_NUMBERED_H
#define FWR_BASE_NUMBERED_H

#include <frameweir/status.h>

/* The number's place is the last %d, or %0Nd with one digit N, in the file's own name. Any other
 * percent sign, and any in a folder's name, is an ordinary character. */
bool fwr_is_numbered(const char *pattern);

/* The path for `number`, which the caller frees; NULL if memory ran out. A pattern that is not
 * numbered is its own path. */
char *fwr_numbered_path(const char *pattern, int64_t number);

typedef fwr_status fwr_path_fn(void *context, const char *path);

/* Calls `visit` for each existing file that the pattern gives for some number from 1, until one
 * call fails. */
fwr_status fwr_numbered_visit(const char *pattern, fwr_path_fn *visit, void *context);

#endif
