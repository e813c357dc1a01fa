/* The decoding stage's own struct, for the files that make it up. */
#ifndef FWR_MEDIA_DECODE_STAGE_INTERNAL_H
#define FWR_MEDIA_DECODE_STAGE_INTERNAL_H

#include "media/decode/instance.h"
#include "pipeline/stage.h"

#define FWR_MAX_DECODER_INSTANCES 16

typedef struct fwr_decoder {
    fwr_stage stage;
    fwr_source footage;
    bool nvdec, in_parts;
    int threads;                /* of each way, in software */
    int64_t first, end;         /* job N has frame `first` + N, if that is before `end` */
    const AVFrame *first_frame; /* lent by the first way until the pipeline starts */
    fwr_decoder_instance way[FWR_MAX_DECODER_INSTANCES];
} fwr_decoder;

/* Sets the stage's ways and their memory. `chosen` says that the caller gave `engines`. */
void fwr_decoder_plan_instances(fwr_decoder *decoder, int engines, bool chosen);

#endif
