/* An open file as the parsers of src/camera see it. */
#ifndef FWR_MEDIA_TELEMETRY_FILE_VIEW_H
#define FWR_MEDIA_TELEMETRY_FILE_VIEW_H

#include "base/first_error.h"
#include "base/os/file.h"
#include "camera/source.h"

/* Starts zeroed, must not move, and must be closed even after a failure. */
typedef struct fwr_file_view {
    const char *path;
    fwr_infile file;
    fwr_byte_source whole;
    fwr_first_error error; /* of any read; all later ones then fail */

    fwr_bytes buffer;
    int64_t buffer_at;
} fwr_file_view;

fwr_status fwr_file_view_open(fwr_file_view *view, const char *path);
void fwr_file_view_close(fwr_file_view *view);

#endif
