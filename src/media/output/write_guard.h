/* Decides whether a file may be written: the one protection against overwriting, for encoders,
 * fwr_join() and fwr_file_check_writable(). Files are compared by identity, so no other name or
 * link gets past it. */
#ifndef FWR_MEDIA_OUTPUT_WRITE_GUARD_H
#define FWR_MEDIA_OUTPUT_WRITE_GUARD_H

#include "base/os/outfile.h"
#include "media/ffmpeg/source_info.h"
#include "pipeline/graph.h"

/* The files to protect. It borrows all that it points to, and any field may be zero. */
typedef struct fwr_write_guard {
    /* Inputs that are not open yet; see fwr_writable_params. */
    const char *const *inputs;
    const char *own_extension;

    /* Inputs that are open, so that all their files are known. */
    const fwr_source_info *sources[FWR_MAX_PORTS];
    int source_count;

    /* The parts of a join; ends with NULL. */
    const char *const *parts;

    /* The files of encoders; those that are closed are ignored. */
    const fwr_outfile *outputs[FWR_MAX_PORTS];
    int output_count;
} fwr_write_guard;

/* FWR_ERR_USAGE if `path` is a protected file; else, without `overwrite`, FWR_ERR_OUTPUT if it is
 * an existing regular file. "-" is standard output. Changes no file. */
fwr_status fwr_write_guard_check(const fwr_write_guard *guard, const char *path, bool overwrite);

/* FWR_ERR_OUTPUT if opening `path` is bound to fail: it is a folder, its folder is missing, or
 * permission is lacking. For callers that open it much later. */
fwr_status fwr_check_write_access(const char *path);

#endif
