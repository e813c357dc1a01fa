/* One pass through a container.
 *
 * FFmpeg gets the bytes from us and never the name to open, so no name is taken for a protocol or a
 * pattern. A playlist may refer to other files, and to nothing else. */
#ifndef FWR_MEDIA_DEMUXER_H
#define FWR_MEDIA_DEMUXER_H

#include "base/reader.h"

#include <libavformat/avformat.h>

/* What all the demuxers of one input have in common. */
typedef struct fwr_container {
    const char *path; /* NULL for Y4M on standard input */
    const char *name; /* for messages */
    const atomic_bool *interrupted;
    AVRational default_rate;
    int track; /* which of the largest video tracks */

    /* Set by the first demuxer that opens. */
    const AVInputFormat *format;
    int video, sound; /* stream numbers; no sound is -1 */
    int tracks;       /* how many are as large */
    int earliest;     /* the stream number of the one of those that starts first */
    bool seekable;
    bool sample_table; /* MP4 and its kin: a packet is just the bytes at its position */
    bool still;        /* the whole file is one packet */
    int64_t size;
    fwr_file_id id;
} fwr_container;

typedef enum fwr_demuxer_use {
    FWR_DEMUX_VIDEO,  /* the video's packets, and from a pipe the sound's too */
    FWR_DEMUX_SOUND,  /* the sound's packets; those of the video may come too */
    FWR_DEMUX_BYTES,  /* the video's packets, whose stamps nobody reads */
    FWR_DEMUX_STAMPS, /* a sample table's stamps; only the heads of key packets have content */
} fwr_demuxer_use;

/* Bytes of a key packet that FWR_DEMUX_STAMPS reads. */
#define FWR_DEMUX_HEAD 16384

/* A broadcast stream's clock may jump. Each stream's stamps are shifted so that they run on. */
typedef struct fwr_stream_clock {
    bool running;
    int jumps;
    int64_t shift, last_dts, end; /* `end` is where the latest picture or sound ends */
} fwr_stream_clock;

typedef struct fwr_demuxer {
    const fwr_container *container;
    fwr_demuxer_use use;
    AVFormatContext *format;
    bool cut_short; /* it ended in the middle of something */
    bool damaged;   /* parts of the video's packets are lost */

    fwr_reader reader;
    AVIOContext *io;
    int64_t position;
    int read_error;
    int samples_read; /* by FWR_DEMUX_STAMPS; the read that finds the end counts too */
    int doubt;        /* packets of video until a loss counts as damage */
    int64_t unread_from, unread_to;
    fwr_stream_clock video_clock, sound_clock;
} fwr_demuxer;

/* The first demuxer: finds the format and the streams, and completes `container`. */
fwr_status fwr_demuxer_probe(fwr_container *container, fwr_demuxer **demuxer);

/* Another one, of a container that is seekable. */
fwr_status fwr_demuxer_open(const fwr_container *container, fwr_demuxer_use use,
                            fwr_demuxer **demuxer);

/* NULL is ignored. */
void fwr_demuxer_close(fwr_demuxer **demuxer);

/* The next packet of the video or the sound; FWR_END after the last. */
fwr_status fwr_demuxer_read(fwr_demuxer *demuxer, AVPacket *packet);

/* The status and message for what fwr_reader_read() returned. */
fwr_status fwr_read_failure(const char *name, int64_t result);

#endif
