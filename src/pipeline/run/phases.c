/* Hands a step from one phase's stream to the next by fences. */
#include "pipeline/run/phases.h"

#include "base/error.h"

#include <stdlib.h>

typedef struct phase {
    int first, count;
    fwr_stream *stream; /* NULL for the remaining launches, which have no fence either */
    fwr_fence *fence;
    fwr_replay **replays; /* by channel; NULL for a single launch */
} phase;

struct fwr_launch_phases {
    fwr_device *device;
    int channels;
    int count; /* with the remaining launches */
    phase phases[];
};

fwr_status fwr_phases_create(fwr_device *device, const fwr_phases_plan *plan,
                             fwr_launch_phases **phases) {
    fwr_launch_phases *s = *phases =
        calloc(1, sizeof *s + (size_t)(plan->count + 1) * sizeof(phase));

    if (!s)
        return fwr_out_of_memory();
    s->device = device;
    s->channels = plan->channels;
    s->count = plan->count + 1;

    for (int i = 0; i < s->count; i++) {
        phase *own = &s->phases[i];

        own->first = i ? plan->ends[i - 1] : 0;
        own->count = (i < plan->count ? plan->ends[i] : plan->launch_count) - own->first;
        if (own->count > 1 && !(own->replays = calloc((size_t)s->channels, sizeof(fwr_replay *))))
            return fwr_out_of_memory();
        if (i == plan->count)
            break;

        /* At the same priority, each short kernel would wait for all blocks of a long one. */
        FWR_TRY(device->ops->stream_create(device, true, &own->stream));
        FWR_TRY(device->ops->fence_create(device, FWR_FENCE_POLLED, &own->fence));
    }
    return FWR_OK;
}

void fwr_phases_destroy(fwr_launch_phases *s) {
    for (int i = 0; s && i < s->count; i++) {
        const phase *own = &s->phases[i];

        for (int channel = 0; own->replays && channel < s->channels; channel++)
            s->device->ops->replay_destroy(s->device, own->replays[channel]);
        s->device->ops->fence_destroy(s->device, own->fence);
        s->device->ops->stream_destroy(s->device, own->stream);
        free(own->replays);
    }
    free(s);
}

fwr_status fwr_phases_build(fwr_launch_phases *s, int channel, const fwr_launch *launches) {
    for (const phase *own = s->phases; own < s->phases + s->count; own++) {
        if (own->replays)
            FWR_TRY(s->device->ops->replay_create(s->device, launches + own->first, own->count,
                                                  &own->replays[channel]));
    }
    return FWR_OK;
}

static fwr_status launch(fwr_device *device, const phase *own, int channel,
                         const fwr_launch *launches, fwr_stream *stream) {
    if (!own->replays)
        return device->ops->launch(device, stream, launches + own->first);
    return device->ops->replay_launch(device, stream, own->replays[channel], launches + own->first);
}

static fwr_status hand_over(fwr_device *device, const phase *from, fwr_stream *to) {
    FWR_TRY(device->ops->fence_record(device, from->fence, from->stream));
    return device->ops->stream_wait_fence(device, to, from->fence);
}

fwr_status fwr_phases_launch(const fwr_launch_phases *s, int channel, const fwr_launch *launches,
                             fwr_stream *stream) {
    const phase *own = s->phases;

    for (; own->stream; own++) {
        fwr_status status = launch(s->device, own, channel, launches, own->stream);

        if (status == FWR_OK)
            status = hand_over(s->device, own, own[1].stream ? own[1].stream : stream);
        if (status != FWR_OK) {
            hand_over(s->device, own, stream);
            return status;
        }
    }
    return launch(s->device, own, channel, launches, stream);
}
