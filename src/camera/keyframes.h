/* Reads a table of keyframes, as people type it and as spreadsheets save it. */
#ifndef FWR_CAMERA_KEYFRAMES_H
#define FWR_CAMERA_KEYFRAMES_H

#include "base/bytes.h"
#include "base/log.h"

typedef enum fwr_keyframe_column {
    FWR_KEY_YAW,
    FWR_KEY_PITCH,
    FWR_KEY_ROLL,
    FWR_KEY_FOV,
    FWR_KEY_TIME,
    FWR_KEY_COLUMNS
} fwr_keyframe_column;

typedef struct fwr_keyframe {
    double values[FWR_KEY_COLUMNS]; /* degrees and seconds; an angle is NaN if its cell is empty */
    long long line;
} fwr_keyframe;

/* Appends one or more fwr_keyframe, with rising times. `name` is for messages. */
fwr_status fwr_keyframes_parse(const char *text, size_t size, const char *name, const fwr_log *log,
                               fwr_bytes *keyframes);

const char *fwr_keyframe_column_name(fwr_keyframe_column column);

#endif
