/* Patterns for the file names of an image sequence, such as "shot%04d.png". */
#ifndef FWR_BASE_OS_SEQUENCE_NAME_H
#define FWR_BASE_OS_SEQUENCE_NAME_H

#include <frameweir/status.h>

/* Bytes in a base name, the limit of common file systems. */
#define FWR_MAX_FILE_NAME 255

typedef struct fwr_pattern {
    int folder; /* bytes of the path, with the last slash */
    char before[FWR_MAX_FILE_NAME + 1],
        after[FWR_MAX_FILE_NAME + 1]; /* the specifier, in the base name */
    int digits;                       /* that zeros pad it to; 0 for a plain %d */
} fwr_pattern;

/* False if `path` has no specifier for the frame number. That is the last %d or %0Nd in the base
 * name, in which %% is then a percent sign. Any other, and any in a folder's name, is an ordinary
 * character; so are those of "my%20dog%5b1%5d.png", which a browser saved. */
bool fwr_pattern_parse(const char *path, fwr_pattern *pattern);

bool fwr_is_numbered(const char *path);

/* The path for `number`, which the caller frees; NULL if memory ran out. A pattern that is not
 * numbered is its own path. */
char *fwr_numbered_path(const char *pattern, int64_t number);

typedef fwr_status fwr_path_fn(void *context, const char *path, int64_t number);

/* Calls `visit` for each existing file that the pattern gives for some number from 0, until one
 * call fails. */
fwr_status fwr_numbered_visit(const char *pattern, fwr_path_fn *visit, void *context);

#endif
