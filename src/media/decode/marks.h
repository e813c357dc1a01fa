/* The times at which a decoder is to give a frame. */
#ifndef FWR_MEDIA_DECODE_MARKS_H
#define FWR_MEDIA_DECODE_MARKS_H

#include <frameweir/decoder.h>

/* Set one of the three. Times are seconds on the timeline of the output timestamps. */
typedef struct fwr_marks {
    double interval;     /* from the first frame on */
    const double *times; /* rising */
    int64_t count;
    /* Frames are left out or repeated to give this rate, and get new timestamps in its inverse. */
    fwr_rational rate;
} fwr_marks;

#endif
