/* An AVFormatContext on one file or connection, with the I/O beneath it.
 *
 * FFmpeg opens by name only the URL or device of a live input. Everything else it reads through our
 * own AVIOContext, so no file name is mistaken for a protocol or a pattern. A playlist file may
 * then refer to other files only, and a network stream to its own server only, unless the user
 * gives a protocol_whitelist. */
#ifndef FWR_MEDIA_INPUT_DEMUXER_IO_H
#define FWR_MEDIA_INPUT_DEMUXER_IO_H

#include "media/input/input_container.h"

/* Starts zeroed but for `container` and `deadline`, and must not move. */
typedef struct fwr_demuxer_io {
    const fwr_input_container *container;
    int file; /* its number in the concat; set it before opening */
    AVFormatContext *format;

    /* A live stream's wait ends here, on the clock of fwr_now(), and `timed_out` is then set. */
    int64_t deadline;
    bool timed_out;

    /* Unless FFmpeg opened the input by name. */
    fwr_infile reader;
    AVIOContext *avio;
    int64_t position;
    int read_error;                /* minus an fwr_os_error; 0 if no read failed */
    int64_t skip_from, skip_until; /* these bytes are reported as read, and left undefined */

    /* Of a network stream. */
    int64_t connected_at;
    bool other_server; /* it referred to another server, which was refused */
    int (*default_io_open)(AVFormatContext *, AVIOContext **, const char *, int, AVDictionary **);
} fwr_demuxer_io;

/* Reads the header. `flags` are AVFMT_FLAG_*. Must be closed even after a failure, and may then be
 * opened again. */
fwr_status fwr_demuxer_io_open(fwr_demuxer_io *io, int flags);
void fwr_demuxer_io_close(fwr_demuxer_io *io);

/* Whether a wait should end: the input was interrupted or stopped, or the deadline has passed. */
bool fwr_demuxer_io_should_stop(fwr_demuxer_io *io);

/* The status and message for an AVERROR code while opening or probing. A network stream that may
 * yet appear gives FWR_TIMEOUT. */
fwr_status fwr_demuxer_io_open_error(const fwr_demuxer_io *io, int code);

#endif
