/* Where an input's bytes come from, and which of its streams are used. All its demuxers share this,
 * and it is constant once the source is open. */
#ifndef FWR_MEDIA_INPUT_INPUT_CONTAINER_H
#define FWR_MEDIA_INPUT_INPUT_CONTAINER_H

#include "base/os/file.h"
#include "media/ffmpeg/source_info.h"
#include "media/input/concat.h"
#include "media/input/image_sequence.h"
#include "media/input/input_interrupt.h"
#include "media/input/live_input.h"

#include <frameweir/decoder.h>

typedef struct fwr_input_container {
    const char *path;           /* of the first file; NULL for standard input and for `bytes` */
    fwr_input_bytes bytes;      /* the caller's, if they are read in place of a file */
    const char *name;           /* for messages */
    const fwr_live_input *live; /* NULL unless it is a live stream */
    fwr_input_interrupt interrupt;
    AVRational default_rate; /* for formats that state no frame rate */
    int track;               /* which of the largest video tracks, from 0 */

    /* Set by fwr_demuxer_probe(). */
    const AVInputFormat *format;
    int video, audio;   /* stream indices; `audio` is -1 if there is none */
    int tracks;         /* how many video tracks have the largest size */
    int earliest_video; /* the stream index of the one among them that starts first */
    /* The stream indices of the tracks that outputs get: all audio, then subtitles. */
    int carried[FWR_MAX_CARRIED], carried_count;
    int unread_audio, unread_subtitles; /* how many others there are */
    bool seekable;
    bool sample_table;  /* MP4 or MOV: a packet is exactly the bytes at its file position */
    bool audio_unknown; /* a live stream has audio whose parameters were not probed in time */
    bool still;         /* the whole file is one packet */
    int64_t size;       /* bytes, over all files of a concat */
    fwr_file_id id;

    /* Owned by the source. At most one of the two is in use. */
    fwr_concat *concat;        /* NULL unless other files continue the first */
    fwr_image_sequence stills; /* empty for a video */
} fwr_input_container;

static inline bool fwr_input_bytes_are_set(const fwr_input_bytes *bytes) {
    return bytes->data || bytes->read;
}

/* Accepts bytes that are not set, too. */
fwr_status fwr_input_bytes_check(const fwr_input_bytes *bytes);

/* Opens the caller's bytes, which `file` then borrows, or else `path` as fwr_infile_open() does. */
fwr_status fwr_input_container_open(const fwr_input_container *container, const char *path,
                                    fwr_infile *file);

/* The `number`th file of the input; NULL past the last, and for a live stream. */
static inline const char *fwr_input_container_file(const fwr_input_container *c, int number) {
    if (c->stills.count)
        return number < c->stills.count ? c->stills.paths[number] : NULL;
    if (c->concat)
        return number < c->concat->count ? c->concat->files[number].path : NULL;
    return number || c->live ? NULL : c->path;
}

#endif
