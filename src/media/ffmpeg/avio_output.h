/* An AVIOContext that reads or writes an output file. */
#ifndef FWR_MEDIA_FFMPEG_AVIO_OUTPUT_H
#define FWR_MEDIA_FFMPEG_AVIO_OUTPUT_H

#include "base/first_error.h"
#include "base/os/outfile.h"

#include <libavformat/avio.h>

/* Starts zeroed; the owner sets the first fields, and does not move it while it is open. */
typedef struct fwr_avio_output {
    /* NULL discards writes, except that bytes from offset `buffer_from` on go to `buffered`. */
    fwr_outfile *file;
    int64_t buffer_from;
    bool read_zeros; /* reads return zeros without touching the disk */

    AVIOContext *io;
    uint8_t *buffered;
    size_t buffered_size;
    int64_t position;

    fwr_first_error error; /* the file's error in full; FFmpeg passes on only a code */
} fwr_avio_output;

fwr_status fwr_avio_output_open(fwr_avio_output *output, bool writing, bool seekable);

/* Drops whatever was not flushed. */
void fwr_avio_output_close(fwr_avio_output *output);

#endif
