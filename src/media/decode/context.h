/* All that a video decoder or a frame copier knows of the input that it works for. */
#ifndef FWR_MEDIA_DECODE_CONTEXT_H
#define FWR_MEDIA_DECODE_CONTEXT_H

#include "media/input/input_log.h"

/* Summed over all the decoder instances of one input. */
typedef struct fwr_decode_counts {
    atomic_llong packets;          /* sent to a decoder */
    atomic_llong copies;           /* frames copied into the pool */
    atomic_llong mapped, unmapped; /* NVDEC surfaces */
    atomic_llong flushes;          /* of a decoder, for a seek or a new SPS */
} fwr_decode_counts;

/* Passed by value. Both are borrowed, and are used from FFmpeg's threads too. */
typedef struct fwr_decode_context {
    fwr_input_log *log;
    fwr_decode_counts *counts;
} fwr_decode_context;

#endif
