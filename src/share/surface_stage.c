/* The source and the sink on a ring: a gate, and one copy on the device. */
#include "share/surface_stage.h"

#include "base/error.h"
#include "frame/copy.h"
#include "pipeline/run/stage_calls.h"

#include <stdio.h>
#include <stdlib.h>

/* The surface that has waited longest for it, or -1; it may still await its signal. */
static int oldest_surface(const fwr_surface_stage *s) {
    const int index = fwr_ring_find(s->ring, s->acquire_key, false);

    return index >= 0 && s->input_ended && s->ring->surfaces[index].sequence >= s->end_sequence
               ? -1
               : index;
}

/* The surface that its next step would get, or -1. */
static int next_surface(const fwr_surface_stage *s) {
    const fwr_ring *ring = s->ring;
    const int index = oldest_surface(s);

    if (index >= 0 && ring->surfaces[index].holder == FWR_HELD_BY_NOBODY)
        return index;
    if (!s->newest)
        return -1;

    /* A frame that the display has skipped can be overwritten, as long as a newer one remains. */
    const int stale = fwr_ring_find(ring, s->release_key, false);
    return stale != fwr_ring_find(ring, s->release_key, true) &&
                   ring->surfaces[stale].holder == FWR_HELD_BY_NOBODY
               ? stale
               : -1;
}

static bool gate_open(const fwr_stage *stage) {
    const fwr_surface_stage *s = (const fwr_surface_stage *)stage;

    return next_surface(s) >= 0 || (s->input_ended && oldest_surface(s) < 0);
}

static void gate_end_input(fwr_stage *stage) {
    fwr_surface_stage *s = (fwr_surface_stage *)stage;

    s->input_ended = true;
    s->end_sequence = s->ring->next_sequence;
}

static int gate_claim(fwr_stage *stage) {
    fwr_surface_stage *s = (fwr_surface_stage *)stage;
    const int index = next_surface(s);

    if (index >= 0) {
        s->ring->skipped += s->ring->surfaces[index].key != s->acquire_key;
        s->ring->surfaces[index].holder = FWR_HELD_BY_STAGE;
        fwr_ring_changed(s->ring);
    }
    return index;
}

static void gate_unclaim(fwr_stage *stage, int claim, bool done) {
    fwr_surface_stage *s = (fwr_surface_stage *)stage;

    if (claim < 0)
        return;
    fwr_ring_set_holder(&s->ring->surfaces[claim], done ? s->release_key : s->acquire_key,
                        FWR_HELD_BY_NOBODY);
    fwr_ring_changed(s->ring);
}

static void gate_explain(const fwr_stage *stage, char *text, size_t size) {
    const fwr_surface_stage *s = (const fwr_surface_stage *)stage;

    snprintf(text, size, "key %llu", (unsigned long long)s->acquire_key);
    fwr_ring_explain(s->ring, text, size);
}

static fwr_status exchange(fwr_surface *surface, fwr_stream *stream, const fwr_image *frame,
                           bool into_frame) {
    fwr_ring *ring = surface->ring;
    fwr_device *device = ring->device;
    const fwr_image *mapped = &surface->shared.mapped;

    if (device->interop) {
        FWR_TRY(device->interop->copy(device, stream, surface->import, frame, into_frame,
                                      surface->value));
    } else {
        fwr_image_copy(device->thread_pool, &ring->format, into_frame ? frame : mapped,
                       into_frame ? mapped : frame);
        FWR_TRY(ring->graphics->ops->semaphore_signal(ring->graphics, &surface->shared,
                                                      surface->value + 1));
    }
    surface->value++;
    return FWR_OK;
}

static fwr_status surface_run(fwr_stage *stage, const fwr_step *step) {
    const fwr_surface_stage *s = (const fwr_surface_stage *)stage;

    if (step->claim < 0)
        return FWR_END;

    fwr_surface *surface = &s->ring->surfaces[step->claim];
    if (stage->sink) {
        fwr_image_copy_timestamp(&surface->image, &step->inputs[0]->image);
        return exchange(surface, step->stream, &step->inputs[0]->image, false);
    }

    fwr_image *frame = &step->output->image;
    fwr_image_copy_timestamp(frame, &surface->image);
    if (!s->timestamped) {
        frame->pts = step->index;
        frame->duration = 1;
    }
    return exchange(surface, step->stream, frame, true);
}

static fwr_status surface_prepare(fwr_stage *stage, const fwr_stage_setup *setup) {
    const fwr_ring *ring = ((const fwr_surface_stage *)stage)->ring;
    (void)setup;

    fwr_executor_lock(ring->device->executor);
    const fwr_status status = fwr_first_error_status(&ring->error);
    fwr_executor_unlock(ring->device->executor);
    return status;
}

static fwr_status surface_finish(fwr_stage *stage, bool complete) {
    fwr_surface_stage *s = (fwr_surface_stage *)stage;

    fwr_executor_lock(s->ring->device->executor);
    s->ended = true;
    s->complete = complete;
    snprintf(s->cause, sizeof s->cause, ": %.250s",
             complete ? "" : fwr_stage_pipeline_error(stage));
    fwr_ring_changed(s->ring);
    fwr_executor_unlock(s->ring->device->executor);
    return FWR_OK;
}

static void surface_destroy(fwr_stage *stage) {
    fwr_surface_stage *s = (fwr_surface_stage *)stage;
    fwr_executor *executor = s->ring->device->executor;

    fwr_executor_lock(executor);
    fwr_ring_detach(s);
    fwr_executor_unlock(executor);
    free(s);
}

static const fwr_gate_ops gate_ops = {gate_open, gate_end_input, gate_claim, gate_unclaim,
                                      gate_explain};

static const fwr_stage_ops surface_ops = {.prepare = surface_prepare,
                                          .run = surface_run,
                                          .finish = surface_finish,
                                          .destroy = surface_destroy,
                                          .gate = &gate_ops};

fwr_status fwr_surface_stage_create(const fwr_surface_stage *model, fwr_stage **stage) {
    fwr_ring *ring = model->ring;

    if (model->acquire_key == model->release_key)
        return fwr_fail(FWR_ERR_USAGE,
                        "a stage would acquire the key that it releases; give it two");
    if (model->newest && ring->count < 3)
        return fwr_fail(
            FWR_ERR_USAGE,
            "the ring \"%s\" has %d surfaces, but `newest` needs three: one displayed, one "
            "ready, and one being written",
            ring->name, ring->count);

    fwr_surface_stage *s = malloc(sizeof *s);
    if (!s)
        return fwr_out_of_memory();
    *s = *model;
    s->stage.ops = &surface_ops;
    s->stage.kind = FWR_STAGE_LAUNCH;
    s->stage.memory = FWR_MEMORY_DEVICE;
    snprintf(s->stage.name, sizeof s->stage.name, "%s %s", s->stage.sink ? "write" : "read",
             ring->name);

    fwr_executor_lock(ring->device->executor);
    TAILQ_INSERT_TAIL(&ring->stages, s, link);
    fwr_executor_unlock(ring->device->executor);
    *stage = &s->stage;
    return FWR_OK;
}
