/* The decoding stage's own struct, for the files that make it up. */
#ifndef FWR_MEDIA_DECODE_STAGE_INTERNAL_H
#define FWR_MEDIA_DECODE_STAGE_INTERNAL_H

#include "media/decode/instance.h"

#define FWR_MOST_WAYS 16

typedef struct fwr_decoder {
    fwr_stage stage;
    fwr_footage footage;
    bool nvdec, in_parts;
    int threads;                /* of each way, in software */
    int64_t first, end;         /* job N has frame `first` + N, if that is before `end` */
    const AVFrame *first_frame; /* lent by the first way until the pipeline starts */
    fwr_decode_way way[FWR_MOST_WAYS];
} fwr_decoder;

/* Sets the stage's ways and their memory. `chosen` says that the caller gave `engines`. */
void fwr_decoder_plan_ways(fwr_decoder *decoder, int engines, bool chosen);

#endif
