/* A recording that was split into several files, which demuxers present as one.
 *
 * Positions count through all the files' bytes. A broadcast or raw stream may be cut at any byte,
 * so its files are joined as bytes. Any other file has a clock of its own: its video is shifted to
 * begin where that of the file before ends, and its sound with it. */
#ifndef FWR_MEDIA_INPUT_CONCAT_H
#define FWR_MEDIA_INPUT_CONCAT_H

#include "media/input/demuxer.h"

struct fwr_source;

typedef struct fwr_concat_part {
    char *path;
    int64_t position;         /* of its first byte */
    int video, audio;         /* stream numbers; no sound is -1 */
    AVCodecParameters *codec; /* of its video */

    /* In the first file's time base. A sample table's shift is measured at once. Another's is
     * AV_NOPTS_VALUE until a demuxer has come through the file before. */
    int64_t start;
    _Atomic int64_t shift;
} fwr_concat_part;

typedef struct fwr_concat {
    bool joins_bytes;
    bool headers_differ; /* so each key packet must bring its file's parameter sets */
    AVRational video_base, audio_base, period;
    int64_t frame_ticks;
    int count;
    fwr_concat_part parts[]; /* the first file too */
} fwr_concat;

/* Continues described footage with these files, after checking that they fit. The list ends with
 * NULL. Stills are simply appended to the footage's own. */
fwr_status fwr_concat_open(struct fwr_source *footage, const char *const *paths);
void fwr_concat_free(fwr_concat **chain);

/* The file with this byte; and of a sample table, that with this stamp. */
int fwr_concat_part_at(const fwr_concat *chain, int64_t position);
int fwr_concat_part_shown_at(const fwr_concat *chain, int64_t pts);

/* As fwr_infile_read(), from the file that has `position`, and at most to that file's end. `reader`
 * has file number `*part` open, or none; both are moved on as needed. */
int64_t fwr_concat_read(const fwr_input_container *container, fwr_infile *reader, int *part,
                        int64_t position, void *bytes, size_t size);

/* For a packet of that file at which decoding may begin. `chain` may be NULL. */
fwr_status fwr_concat_attach_header(const fwr_concat *chain, int part, AVPacket *packet);

/* For a demuxer that has just opened another file. */
void fwr_splice_begin(fwr_demuxer *demuxer);

/* Makes a packet of the open file one of the whole; false if it is sound that overlaps. */
bool fwr_splice_take(fwr_demuxer *demuxer, AVPacket *packet);

#endif
