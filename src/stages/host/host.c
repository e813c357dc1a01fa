/* Hands each step's frames to the user's function. */
#include "stages/host/host.h"

#include "base/error.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct host_stage {
    fwr_stage stage;
    int (*run)(void *user, const fwr_host_step *step);
    int (*finish)(void *user, bool complete);
    void *user;
} host_stage;

/* The function gets copies of the images, so that it cannot alter the pool's own. */
static fwr_status host_run(fwr_stage *stage, const fwr_step *step) {
    const host_stage *host = (host_stage *)stage;
    fwr_image inputs[FWR_MAX_INPUTS];
    fwr_image output = step->output ? step->output->image : (fwr_image){0};

    for (int i = 0; i < step->input_count; i++)
        inputs[i] = step->inputs[i]->image;

    const int result =
        host->run(host->user, &(fwr_host_step){.inputs = inputs,
                                               .input_count = step->input_count,
                                               .output = step->output ? &output : NULL,
                                               .index = step->number});
    if (result == FWR_DROPPED)
        return FWR_DROPPED;
    if (result)
        return fwr_fail(FWR_ERR_CALLBACK, "its .run function returned %d for frame %lld", result,
                        (long long)step->number);
    if (step->output)
        fwr_image_copy_timestamp(&step->output->image, &output);
    return FWR_OK;
}

static fwr_status host_finish(fwr_stage *stage, bool complete) {
    const host_stage *host = (host_stage *)stage;
    const int result = host->finish ? host->finish(host->user, complete) : 0;

    return result ? fwr_fail(FWR_ERR_CALLBACK, "its .finish function returned %d", result) : FWR_OK;
}

static void host_destroy(fwr_stage *stage) {
    free(stage);
}

static const fwr_stage_ops host_ops = {
    .run = host_run, .finish = host_finish, .destroy = host_destroy};

fwr_status fwr_host_stage_create(fwr_device *device, const fwr_host_stage_params *params,
                                 const fwr_video *video, fwr_stage **stage) {
    if (!params->run)
        return fwr_fail(FWR_ERR_USAGE, "a host stage needs a function; set .run");

    host_stage *host = malloc(sizeof *host);
    if (!host)
        return fwr_out_of_memory();

    *host = (host_stage){
        .stage = {.ops = &host_ops,
                  .kind = FWR_STAGE_HOST,
                  .device = device,
                  .sink = params->sink,
                  .video = *video,
                  .memory = FWR_MEMORY_HOST},
        .run = params->run,
        .finish = params->finish,
        .user = params->user,
    };
    snprintf(host->stage.name, sizeof host->stage.name, "%s",
             params->name ? params->name : "host stage");
    *stage = &host->stage;
    return FWR_OK;
}
