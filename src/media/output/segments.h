/* The files of a muxer that opens them itself, as those of HLS and DASH do: playlists and segments.
 * Each passes the write guard, and is written through an fwr_outfile. */
#ifndef FWR_MEDIA_OUTPUT_SEGMENTS_H
#define FWR_MEDIA_OUTPUT_SEGMENTS_H

#include "media/output/write_guard.h"

#include <libavformat/avformat.h>

typedef struct fwr_segments fwr_segments;

typedef struct fwr_segments_params {
    const char *playlist;
    const AVOutputFormat *muxer;
    const AVDictionary *options;
    const fwr_write_guard *guard; /* its sources must last until fwr_segments_end() */
    bool overwrite;
} fwr_segments_params;

/* Checks the playlist and each segment whose name can be foreseen, and locks them against other
 * jobs. */
fwr_status fwr_segments_create(const fwr_segments_params *params, fwr_segments **segments);

/* Takes over the `opaque`, `io_open` and `io_close2` of `format`, which must be freed first. */
void fwr_segments_attach(fwr_segments *segments, AVFormatContext *format);

/* The first failure of a file, which muxers do not always pass on. */
fwr_status fwr_segments_status(const fwr_segments *segments);

/* Releases the locks; no file is opened or replaced from now on. Both ignore NULL. */
void fwr_segments_end(fwr_segments *segments);
void fwr_segments_destroy(fwr_segments *segments);

#endif
