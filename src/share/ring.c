/* Hands surfaces over by key, and detects a holder that has exited. */
#include "share/ring.h"

#include "base/os/handle.h"
#include "pipeline/run/stage_calls.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void free_ring(fwr_ring *ring) {
    for (int i = 0; i < ring->count; i++) {
        fwr_surface *surface = &ring->surfaces[i];

        fwr_exit_hook_remove(&surface->exit_hook);
        if (surface->import)
            ring->device->interop->destroy(ring->device, surface->import);
        ring->graphics->ops->image_destroy(ring->graphics, &surface->shared);
    }
    ring->graphics->ops->destroy(ring->graphics);
    fwr_cond_destroy(&ring->changed);
    fwr_device_release(ring->device);
    free(ring);
}

static fwr_status add_surface(fwr_ring *ring) {
    const fwr_interop_ops *interop = ring->device->interop;
    const fwr_format *format = &ring->format;
    fwr_surface *surface = &ring->surfaces[ring->count++];
    fwr_export *exported = &surface->shared.exported;

    surface->ring = ring;
    surface->sequence = ring->next_sequence++;
    surface->image =
        (fwr_image){.width = format->width, .height = format->height, .format = format->pixel};
    exported->memory = exported->semaphore = -1;

    fwr_status status = ring->graphics->ops->image_create(ring->graphics, format, &surface->shared);
    if (status == FWR_OK && interop)
        status = interop->import(ring->device, format, exported, &surface->import);
    fwr_handle_close(&exported->memory);
    fwr_handle_close(&exported->semaphore);
    return status;
}

static fwr_status fill_ring(fwr_ring *ring, const fwr_ring_params *params) {
    const int count = params->count ? params->count : 1;

    ring->format = (fwr_format){.width = params->width,
                                .height = params->height,
                                .pixel = params->format ? params->format : FWR_RGBA};
    FWR_TRY(fwr_format_complete(&ring->format));
    if (ring->format.pixel != FWR_RGBA && ring->format.pixel != FWR_BGRA &&
        ring->format.pixel != FWR_GRAY8)
        return fwr_fail(FWR_ERR_USAGE,
                        "a surface cannot be %s; use rgba, bgra or gray8, and the "
                        "pipeline converts",
                        fwr_format_name(ring->format.pixel));
    if (count < 1 || count > FWR_MAX_SURFACES)
        return fwr_fail(FWR_ERR_USAGE, "a ring has 1 to %d surfaces, not %d", FWR_MAX_SURFACES,
                        count);

    while (ring->count < count)
        FWR_TRY(add_surface(ring));
    return FWR_OK;
}

fwr_status fwr_ring_open(fwr_device *device, fwr_graphics *graphics, const fwr_ring_params *params,
                         fwr_ring **result) {
    fwr_ring *ring = calloc(1, sizeof *ring);
    if (!ring) {
        graphics->ops->destroy(graphics);
        return fwr_out_of_memory();
    }

    fwr_device_retain(device);
    ring->device = device;
    ring->graphics = graphics;
    snprintf(ring->name, sizeof ring->name, "%s", params->name ? params->name : "surfaces");
    fwr_cond_init(&ring->changed);
    TAILQ_INIT(&ring->stages);

    const fwr_status status = fill_ring(ring, params);
    if (status != FWR_OK) {
        free_ring(ring);
        return status;
    }
    *result = ring;
    return FWR_OK;
}

fwr_status fwr_ring_close(fwr_ring *ring) {
    FWR_TRY(fwr_device_check_process(ring->device));

    fwr_executor *executor = ring->device->executor;

    fwr_executor_lock(executor);
    const bool in_use = !TAILQ_EMPTY(&ring->stages);
    atomic_store(&ring->closing, !in_use);
    for (int i = 0; !in_use && i < ring->count; i++) {
        while (ring->surfaces[i].holder == FWR_HELD_BY_GRAPHICS)
            fwr_executor_sleep(executor, &ring->changed, INT64_MAX);
    }
    fwr_executor_unlock(executor);

    if (in_use)
        return fwr_fail(FWR_ERR_USAGE, "a pipeline still uses the ring \"%s\"; destroy that first",
                        ring->name);
    free_ring(ring);
    return FWR_OK;
}

int fwr_ring_find(const fwr_ring *ring, uint64_t key, bool last) {
    int found = -1;

    for (int i = 0; i < ring->count; i++) {
        const fwr_surface *surface = &ring->surfaces[i];

        if ((surface->holder == FWR_HELD_BY_NOBODY || surface->holder == FWR_HELD_BY_GRAPHICS) &&
            surface->key == key &&
            (found < 0 || (surface->sequence > ring->surfaces[found].sequence) == last))
            found = i;
    }
    return found;
}

void fwr_ring_set_holder(fwr_surface *surface, uint64_t key, fwr_holder holder) {
    surface->key = key;
    surface->holder = holder;
    surface->sequence = surface->ring->next_sequence++;
}

void fwr_ring_changed(fwr_ring *ring) {
    fwr_surface_stage *stage;

    TAILQ_FOREACH(stage, &ring->stages, link) {
        fwr_stage_update_gate(&stage->stage);
    }
    fwr_cond_broadcast(&ring->changed);
}

void fwr_ring_detach(fwr_surface_stage *stage) {
    fwr_ring *ring = stage->ring;

    TAILQ_REMOVE(&ring->stages, stage, link);
    stage->ended = true;
    ring->destroyed[stage->stage.sink] = *stage;
    fwr_ring_changed(ring);
}

void fwr_ring_explain(const fwr_ring *ring, char *text, size_t size) {
    static const char *const states[] = {"free with key", "held by the caller, who acquired key",
                                         "awaiting its signal, with key",
                                         "held by a stage, with key"};

    for (int i = 0; i < ring->count; i++) {
        const size_t length = strlen(text);

        snprintf(text + length, size - length, "; surface %d is %s %llu", i,
                 states[ring->surfaces[i].holder], (unsigned long long)ring->surfaces[i].key);
    }
}

/* With the lock. The reason is in fwr_last_error(). */
static void abandon(fwr_surface *surface) {
    fwr_ring *ring = surface->ring;
    fwr_surface_stage *stage;

    fwr_set_error("surface %d of \"%s\" was abandoned: %.140s", (int)(surface - ring->surfaces),
                  ring->name, fwr_last_error());
    fwr_first_error_keep(&ring->error, FWR_ERR_ABANDONED);
    TAILQ_FOREACH(stage, &ring->stages, link) {
        fwr_stage_fail(&stage->stage, fwr_first_error_status(&ring->error));
    }
    fwr_ring_changed(ring);
}

static void holder_exited(fwr_exit_hook *exit_hook) {
    fwr_surface *surface = FWR_CONTAINER_OF(exit_hook, fwr_surface, exit_hook);
    fwr_executor *executor = surface->ring->device->executor;

    fwr_set_error("the thread that held it ended without releasing it");
    fwr_executor_lock(executor);
    abandon(surface);
    fwr_executor_unlock(executor);
}

/* The stage that releases surfaces with `key`; one that still runs, if there is one. */
static const fwr_surface_stage *releaser_of(const fwr_ring *ring, uint64_t key) {
    const fwr_surface_stage *stage, *found = NULL;

    TAILQ_FOREACH(stage, &ring->stages, link) {
        if (stage->release_key == key && (!found || found->ended))
            found = stage;
    }
    for (int i = 0; !found && i < 2; i++) {
        if (ring->destroyed[i].ended && ring->destroyed[i].release_key == key)
            found = &ring->destroyed[i];
    }
    return found;
}

/* With the lock. */
static fwr_surface *take(fwr_ring *ring, uint64_t key) {
    const fwr_surface_stage *releaser = releaser_of(ring, key);
    const bool newest = releaser && releaser->newest;
    const int index = fwr_ring_find(ring, key, newest);

    if (index < 0 || ring->surfaces[index].holder != FWR_HELD_BY_NOBODY)
        return NULL;
    ring->surfaces[index].holder = FWR_HELD_BY_CALLER;

    for (int stale; newest && (stale = fwr_ring_find(ring, key, false)) >= 0; ring->skipped++)
        fwr_ring_set_holder(&ring->surfaces[stale], releaser->acquire_key,
                            ring->surfaces[stale].holder);
    fwr_ring_changed(ring);
    return &ring->surfaces[index];
}

/* With the lock. FWR_OK if `key` may still come, and the deadline has not passed. */
static fwr_status check_can_wait(const fwr_ring *ring, uint64_t key, int64_t deadline) {
    const fwr_surface_stage *releaser = releaser_of(ring, key);
    char text[1024];

    if (releaser && releaser->ended && fwr_ring_find(ring, key, false) < 0)
        return releaser->complete
                   ? fwr_fail(FWR_END, "the pipeline of \"%s\" has ended", ring->name)
                   : fwr_fail(FWR_ERR_ABANDONED, "the pipeline of \"%s\" failed or was aborted%s",
                              ring->name, releaser->cause);

    if (deadline <= fwr_executor_now(ring->device->executor)) {
        snprintf(text, sizeof text, "timed out waiting for key %llu of \"%s\"",
                 (unsigned long long)key, ring->name);
        fwr_ring_explain(ring, text, sizeof text);
        return fwr_fail(FWR_TIMEOUT, "%s", text);
    }
    return FWR_OK;
}

/* With the lock. */
static fwr_status await_key(fwr_ring *ring, uint64_t key, int64_t deadline, fwr_surface **surface) {
    while (ring->error.status == FWR_OK && !(*surface = take(ring, key))) {
        const fwr_surface_stage *releaser = releaser_of(ring, key);

        FWR_TRY(check_can_wait(ring, key, deadline));
        if (releaser && fwr_this_thread_in_pipeline_of(&releaser->stage))
            return fwr_fail(FWR_ERR_DEADLOCK,
                            "a stage would wait for a surface that its own pipeline "
                            "gives; acquire it on another thread");
        fwr_executor_sleep(ring->device->executor, &ring->changed, deadline);
    }
    return fwr_first_error_status(&ring->error);
}

fwr_status fwr_ring_acquire(fwr_ring *ring, uint64_t key, int64_t deadline, fwr_surface **surface) {
    FWR_TRY(fwr_device_check_process(ring->device));
    fwr_executor_lock(ring->device->executor);
    const fwr_status status = await_key(ring, key, deadline, surface);
    fwr_executor_unlock(ring->device->executor);

    if (status == FWR_OK)
        fwr_exit_hook_add(&(*surface)->exit_hook, holder_exited);
    return status;
}

static fwr_status poll_signal(fwr_fence_poll *poll) {
    const fwr_surface *surface = FWR_CONTAINER_OF(poll, fwr_surface, poll);
    fwr_graphics *graphics = surface->ring->graphics;
    uint64_t value;

    if (atomic_load(&surface->ring->closing))
        return FWR_OK;
    FWR_TRY(graphics->ops->semaphore_read(graphics, &surface->shared, &value));
    return value >= surface->value ? FWR_OK : FWR_TIMEOUT;
}

static void signal_done(fwr_fence_poll *poll) {
    fwr_surface *surface = FWR_CONTAINER_OF(poll, fwr_surface, poll);

    surface->holder = FWR_HELD_BY_NOBODY;
    if (poll->status != FWR_OK)
        abandon(surface);
    fwr_ring_changed(surface->ring);
}

fwr_status fwr_ring_release(fwr_surface *surface, uint64_t key, bool signalled) {
    fwr_ring *ring = surface->ring;
    fwr_executor *executor = ring->device->executor;

    FWR_TRY(fwr_device_check_process(ring->device));
    fwr_exit_hook_remove(&surface->exit_hook);
    fwr_executor_lock(executor);
    const bool held = surface->holder == FWR_HELD_BY_CALLER;
    if (held) {
        fwr_ring_set_holder(surface, key, signalled ? FWR_HELD_BY_GRAPHICS : FWR_HELD_BY_NOBODY);
        fwr_ring_changed(ring);
    }
    if (held && signalled) {
        surface->value++;
        surface->poll = (fwr_fence_poll){.query = poll_signal, .done = signal_done};
        fwr_executor_poll_fence(executor, &surface->poll);
    }
    fwr_executor_unlock(executor);

    return held ? FWR_OK
                : fwr_fail(FWR_ERR_USAGE, "the surface of \"%s\" was released already", ring->name);
}

int64_t fwr_ring_skipped_count(fwr_ring *ring) {
    if (fwr_device_check_process(ring->device) != FWR_OK)
        return 0;
    fwr_executor_lock(ring->device->executor);
    const int64_t skipped = ring->skipped;
    fwr_executor_unlock(ring->device->executor);
    return skipped;
}
