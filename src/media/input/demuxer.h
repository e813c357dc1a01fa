/* One pass through a container: a file, the files of a split recording, or one connection.
 *
 * Except for an address or a device that a live decoder was given, FFmpeg gets the bytes from us
 * and never the name to open, so no name is taken for a protocol or a pattern. A playlist may then
 * refer to other files, and to nothing else. */
#ifndef FWR_MEDIA_INPUT_DEMUXER_H
#define FWR_MEDIA_INPUT_DEMUXER_H

#include "base/os/file.h"
#include "media/ffmpeg/interrupt.h"
#include "media/input/discontinuity.h"

#include <libavformat/avformat.h>

/* How a live input is opened. */
typedef struct fwr_live_access {
    const AVInputFormat *format; /* NULL to find it out */
    AVDictionary *options;       /* the user's */
    bool network, device;
    fwr_timeout timeout;
} fwr_live_access;

/* What all the demuxers of one input have in common. */
typedef struct fwr_input_container {
    const char *path;            /* NULL for standard input */
    const char *name;            /* for messages */
    const fwr_live_access *live; /* NULL unless it is a live stream */
    const atomic_bool *interrupted;
    const atomic_bool *stopped; /* ends an input that is not seekable */
    fwr_interrupt_cb interrupt_cb;
    AVRational default_rate;
    int track; /* which of the largest video tracks */

    /* Set by the first demuxer that opens. */
    const AVInputFormat *format;
    int video, audio; /* stream numbers; no sound is -1 */
    int tracks;       /* how many are as large */
    int earliest;     /* the stream number of the one of those that starts first */
    bool seekable;
    bool sample_table;  /* MP4 and its kin: a packet is just the bytes at its position */
    bool audio_unknown; /* a live stream has sound, which did not show in time what it is */
    bool still;         /* the whole file is one packet */
    int64_t size;
    fwr_file_id id;

    struct fwr_concat *chain; /* NULL unless other files continue this one */
} fwr_input_container;

typedef enum fwr_demuxer_use {
    FWR_DEMUX_VIDEO,      /* the video's packets, and from a pipe the sound's too */
    FWR_DEMUX_AUDIO,      /* the sound's packets; those of the video may come too */
    FWR_DEMUX_BYTES,      /* the video's packets, whose stamps nobody reads */
    FWR_DEMUX_TIMESTAMPS, /* a sample table's stamps; only the heads of key packets have content */
} fwr_demuxer_use;

/* Bytes of a key packet that FWR_DEMUX_TIMESTAMPS reads. */
#define FWR_DEMUX_HEAD 16384

/* Where the files of a chain meet, in the first one's time bases. */
typedef struct fwr_splice {
    int64_t video_end, audio_end; /* so far; AV_NOPTS_VALUE before the first packet */
    int64_t video_shift, audio_shift;
    bool audio_joined; /* this file's sound has been put against the last one's */
} fwr_splice;

typedef struct fwr_demuxer {
    const fwr_input_container *container;
    fwr_demuxer_use use;
    bool cut_short; /* it ended in the middle of something */
    bool damaged;   /* parts of the video's packets are lost */
    /* A live stream's wait ends here, on the clock of fwr_now(), and then `timed_out` is set. */
    int64_t deadline;
    bool timed_out;

    /* The file that is open. */
    int part; /* its number in the chain */
    AVFormatContext *format;
    int video, audio; /* its own stream numbers */
    fwr_infile reader;
    AVIOContext *io;
    int64_t position;
    int read_error;
    int samples_read; /* by FWR_DEMUX_TIMESTAMPS; the read that finds the end counts too */
    int doubt;        /* packets of video until a loss counts as damage */
    int64_t unread_from, unread_to;

    fwr_discontinuity video_clock, audio_clock;
    fwr_splice splice;

    /* Of a network address. */
    int64_t connected_at;
    bool strayed; /* it referred to another server */
    int (*io_open)(AVFormatContext *, AVIOContext **, const char *, int, AVDictionary **);
} fwr_demuxer;

/* The first demuxer: finds the format and the streams, and completes `container`. A live stream
 * that may be there in a moment gives FWR_TIMEOUT, with the reason as the message. */
fwr_status fwr_demuxer_probe(fwr_input_container *container, fwr_demuxer **demuxer);

/* Another one, of a container that is seekable. */
fwr_status fwr_demuxer_open(const fwr_input_container *container, fwr_demuxer_use use,
                            fwr_demuxer **demuxer);

/* NULL is ignored. */
void fwr_demuxer_close(fwr_demuxer **demuxer);

/* The next packet of the video or the sound; FWR_END after the last. In a chain, its stream number,
 * stamps and position are as if all were one file. */
fwr_status fwr_demuxer_read(fwr_demuxer *demuxer, AVPacket *packet);

/* Goes to about the packet with this position and stamp, or before it; false if it cannot. */
bool fwr_demuxer_seek(fwr_demuxer *demuxer, int64_t position, int64_t pts);

/* Skips a sample table's sound up to about this stamp of the video. */
fwr_status fwr_demuxer_skip_audio(fwr_demuxer *demuxer, int64_t pts);

/* Whether a wait should end: the input was interrupted or stopped, or its deadline has passed. */
bool fwr_demuxer_halted(fwr_demuxer *demuxer);

/* Whether its format is among these, which have commas between them. */
bool fwr_demuxer_is(const fwr_demuxer *demuxer, const char *formats);

/* The status and message for what fwr_infile_read() returned. */
fwr_status fwr_read_failure(const char *name, int64_t result);

#endif
