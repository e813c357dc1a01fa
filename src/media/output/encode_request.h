/* The description of an output to encode, which the encode stage and the part writer both read. */
#ifndef FWR_MEDIA_OUTPUT_ENCODE_REQUEST_H
#define FWR_MEDIA_OUTPUT_ENCODE_REQUEST_H

#include "base/bytes.h"
#include "base/log.h"
#include "media/ffmpeg/container.h"
#include "pipeline/stage.h"

#include <frameweir/parts.h>

/* How the encode stage reaches the pipeline that it is in. */
typedef struct fwr_graph_callbacks {
    void *pipeline;
    const fwr_log *log;
    /* The pipeline's `index`th stage, or NULL past the last. */
    fwr_stage *(*stage_at)(void *pipeline, int index);
    /* Reports, on the stage's thread, that it needs no more frames. */
    void (*on_sink_done)(void *pipeline, const fwr_stage *stage);
    /* Whether the pipeline was stopped before the end of its input. */
    bool (*stopped)(void *pipeline);
} fwr_graph_callbacks;

typedef struct fwr_encode_request {
    fwr_device *device;
    const fwr_video *source; /* already rotated as fwr_container_orientation() requires */
    const fwr_encoder_params *params;
    const fwr_container *container;
    fwr_graph_callbacks graph;
    const fwr_part_params *part; /* NULL for a whole job */
    const fwr_bytes *rig;        /* for a part: its rig's parameters, as doubles */
} fwr_encode_request;

#endif
