/* The description of an output to encode, which the encode stage and the part writer both read. */
#ifndef FWR_MEDIA_OUTPUT_ENCODE_REQUEST_H
#define FWR_MEDIA_OUTPUT_ENCODE_REQUEST_H

#include "base/bytes.h"
#include "base/log.h"
#include "media/ffmpeg/container.h"
#include "pipeline/stage.h"

#include <frameweir/parts.h>

/* What the stage may ask of the pipeline that it is in. */
typedef struct fwr_graph_callbacks {
    void *pipeline;
    const fwr_log *log;
    /* The pipeline's `index`th stage, or NULL past the last. */
    fwr_stage *(*stage_at)(void *pipeline, int index);
    /* Says, on the stage's thread, that it has no use for more frames. */
    void (*on_sink_done)(void *pipeline, const fwr_stage *stage);
    /* Whether the input was ended before its time. */
    bool (*stopped)(void *pipeline);
} fwr_graph_callbacks;

typedef struct fwr_encode_request {
    fwr_device *device;
    const fwr_video *source; /* turned already as fwr_container_orientation() asks */
    const fwr_encoder_params *params;
    const fwr_container *container;
    fwr_graph_callbacks graph;
    const fwr_part_params *part; /* NULL for all of the job */
    const fwr_bytes *rig;        /* of a part: the doubles that stand for its rig */
} fwr_encode_request;

#endif
