/* The stage that uploads, downloads, or copies to and from the caller's buffers. */
#include "pipeline/build/transfer.h"

#include "base/error.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct transfer {
    fwr_stage stage;
    fwr_memory from;
    bool pooled;
} transfer;

static fwr_status transfer_run(fwr_stage *stage, const fwr_step *step) {
    const transfer *t = (const transfer *)stage;
    const fwr_image_transfer copy = {.format = &stage->video.format,
                                     .to = &step->output->image,
                                     .from = &step->inputs[0]->image,
                                     .to_memory = stage->memory,
                                     .from_memory = t->from,
                                     .pooled = t->pooled,
                                     .piece = step->piece,
                                     .pieces = step->pieces};

    return fwr_device_transfer(stage->device, step->stream, &copy);
}

static void transfer_destroy(fwr_stage *stage) {
    free(stage);
}

static const fwr_stage_ops transfer_ops = {.run = transfer_run, .destroy = transfer_destroy};

fwr_status fwr_transfer_create(fwr_device *device, const fwr_video *video, fwr_memory from,
                               fwr_memory to, bool pooled, fwr_stage **stage) {
    transfer *t = calloc(1, sizeof *t);
    if (!t)
        return fwr_out_of_memory();

    *t = (transfer){.stage = {.ops = &transfer_ops,
                              .kind = FWR_STAGE_COPY,
                              .device = device,
                              .video = *video,
                              .memory = to,
                              .pure = true},
                    .from = from,
                    .pooled = pooled};

    const char *name = to == FWR_MEMORY_DEVICE ? "upload" : "download";
    snprintf(t->stage.name, sizeof t->stage.name, "%s",
             from == to || !fwr_device_is_cuda(device) ? "copy" : name);
    *stage = &t->stage;
    return FWR_OK;
}
