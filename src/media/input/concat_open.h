/* Appends files to an input, after checking that they are compatible with its first. */
#ifndef FWR_MEDIA_INPUT_CONCAT_OPEN_H
#define FWR_MEDIA_INPUT_CONCAT_OPEN_H

#include "media/input/audio_reader.h"
#include "media/input/demuxer.h"
#include "media/input/timing.h"
#include "media/input/video_stream.h"

/* The input that is continued, as probed from its first file. */
typedef struct fwr_concat_target {
    fwr_input_container *container; /* gets the concat, or the further stills, and the total size */
    fwr_input_timing *timing;       /* gets the total duration */
    fwr_video_stream *video;        /* gets the highest temporal layer of any file */
    fwr_tags *tags;                 /* gets the chapters of the further files */
    const fwr_carried_track *audio;
    fwr_demuxer *demuxer; /* the one that probed; NULL for stills */
    const fwr_input_log *log;
} fwr_concat_target;

/* `paths` ends with NULL. Stills are appended to the image sequence, and need no fwr_concat. */
fwr_status fwr_concat_open(const fwr_concat_target *target, const char *const *paths);

#endif
