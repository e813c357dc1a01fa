/* The files that an input reads, known under any name, so that no output replaces one. */
#ifndef FWR_MEDIA_INPUT_INPUT_FILES_H
#define FWR_MEDIA_INPUT_INPUT_FILES_H

#include "base/bytes.h"

struct fwr_source;

/* Notes those of opened footage in `files`, which the caller frees: its own, and those that its
 * playlist names. */
fwr_status fwr_input_files_note(const struct fwr_source *footage, fwr_bytes *files);

bool fwr_input_files_have(const fwr_bytes *files, const char *path);

#endif
