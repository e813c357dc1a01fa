/* --sync and --offset: when each of a camera's inputs began. */
#ifndef CLI_TIMING_H
#define CLI_TIMING_H

#include "options.h"

typedef struct input_offsets {
    bool given[FWR_MAX_INPUTS];
    double seconds[FWR_MAX_INPUTS]; /* after the first input */
} input_offsets;

typedef struct timing {
    bool by_audio;
    input_offsets offsets;
} timing;

extern const option timing_options[];

/* Gives the offsets to a camera of `count` inputs, and prints those that it finds from the audio.
 */
exit_status timing_apply(const timing *t, fwr_camera *handle, int count);

#endif
