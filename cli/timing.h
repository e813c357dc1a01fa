/* --sync and --offset: when each of a camera's inputs began. */
#ifndef CLI_TIMING_H
#define CLI_TIMING_H

#include "options.h"

typedef struct input_offsets {
    bool given[FWR_MAX_INPUTS];
    double seconds[FWR_MAX_INPUTS]; /* after the first input */
} input_offsets;

typedef struct timing {
    bool by_sound;
    input_offsets offsets;
} timing;

extern const option timing_options[];

/* Sets when each lens's `footage` began, in seconds on a clock that is zero once all have. `inputs`
 * are those that were typed; without any, the different files are numbered instead. */
exit_status timing_find(const timing *t, const word_list *inputs, const char *const *footage,
                        int lens_count, double *began);

#endif
