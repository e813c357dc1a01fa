/* A recording that was split into several files, presented as one.
 *
 * Byte positions run through all the files. MPEG-TS and raw streams may be cut at any byte, so
 * their files are concatenated as bytes. In any other format each file has its own timestamps, and
 * the files are spliced: the video is shifted to start where that of the previous file ends, and
 * the audio with it. concat_open.h builds the list. */
#ifndef FWR_MEDIA_INPUT_CONCAT_H
#define FWR_MEDIA_INPUT_CONCAT_H

#include "base/os/file.h"

#include <libavformat/avformat.h>

typedef struct fwr_concat_file {
    char *path;
    int64_t position;            /* of its first byte */
    int video, audio;            /* its own stream indices; `audio` is -1 if there is none */
    AVCodecParameters *codecpar; /* of its video */

    /* In `video_time_base`. With a sample table, `shift` is measured at opening. Otherwise it is
     * AV_NOPTS_VALUE until a demuxer has read the previous file to its end. */
    int64_t start;
    _Atomic int64_t shift;
    int64_t stated_end;      /* of its video before the shift, by its header; or AV_NOPTS_VALUE */
    atomic_bool length_lost; /* it is cut short and states no end, so later files come too early */
} fwr_concat_file;

typedef struct fwr_concat {
    bool bytewise;          /* concatenated as bytes, not spliced */
    bool extradata_differs; /* so each keyframe must carry its file's parameter sets */
    AVRational video_time_base, audio_time_base; /* the first file's time bases */
    AVRational frame_period;                     /* seconds */
    int64_t frame_ticks;                         /* the same in `video_time_base` */
    int count;
    fwr_concat_file files[]; /* the first file included */
} fwr_concat;

/* One demuxer's state at the boundaries between files, in the concat's time bases. */
typedef struct fwr_splice {
    int64_t video_end, audio_end; /* so far; AV_NOPTS_VALUE before the first packet */
    int64_t video_shift, audio_shift;
    bool audio_aligned; /* this file's audio has been aligned to the end of the previous file's */

    /* The audio or subtitle track that is read, as the first file has it. */
    int audio_stream;
    AVRational audio_time_base;
} fwr_splice;

#define FWR_SPLICE_INIT ((fwr_splice){AV_NOPTS_VALUE, AV_NOPTS_VALUE, .audio_aligned = true})

void fwr_concat_free(fwr_concat **concat);

/* The number of the file that holds this byte; and, with sample tables, this PTS. */
int fwr_concat_file_at_position(const fwr_concat *concat, int64_t position);
int fwr_concat_file_at_pts(const fwr_concat *concat, int64_t pts);

/* As fwr_infile_read(), from the file that holds `position`, and at most to that file's end.
 * `reader` has file number `*file` open, or none; both are updated as needed. */
int64_t fwr_concat_read(const fwr_concat *concat, fwr_infile *reader, int *file, int64_t position,
                        void *bytes, size_t size, const atomic_bool *interrupted);

/* Gives a random access point its file's extradata, if the files differ. `concat` may be NULL. */
fwr_status fwr_concat_attach_extradata(const fwr_concat *concat, int file, AVPacket *packet);

/* Call it when a demuxer has opened another file. With `publish`, a shift that this demuxer is the
 * first to find is stored for the others; that requires that it has read every video packet. */
void fwr_splice_enter_file(fwr_splice *splice, fwr_concat *concat, int file, bool publish);

/* Call it at the end of a file that is cut short: the next still starts where it would have. */
void fwr_splice_skip_cut(fwr_splice *splice, fwr_concat *concat, int file);

/* The first file found so far with `length_lost` that others follow, or NULL. `concat` may be NULL.
 */
const char *fwr_concat_file_of_lost_length(const fwr_concat *concat);

/* Moves the timestamps and the position of a packet of that file's `stream` into those of the whole
 * concat. False if it is audio that overlaps the previous file's, and must be dropped. */
bool fwr_splice_packet(fwr_splice *splice, const fwr_concat *concat, int file,
                       const AVStream *stream, AVPacket *packet);

#endif
