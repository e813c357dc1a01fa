/* The identities of the files that an input reads, so that no output overwrites one. */
#ifndef FWR_MEDIA_INPUT_INPUT_FILES_H
#define FWR_MEDIA_INPUT_INPUT_FILES_H

#include "base/bytes.h"
#include "media/input/input_container.h"

/* Fills `files`, which the caller frees, for a probed container: with its own files, those that
 * its playlist names, and `gpx` unless that is NULL. */
fwr_status fwr_input_files_collect(const fwr_input_container *container, const char *gpx,
                                   fwr_bytes *files);

bool fwr_input_files_contain(const fwr_bytes *files, const char *path);

#endif
