/* Hands surfaces over by key, and notices when a holder has gone. */
#include "share/ring.h"

#include "base/os/handle.h"
#include "pipeline/run/pipeline.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void free_ring(fwr_ring *ring) {
    for (int i = 0; i < ring->count; i++) {
        fwr_surface *surface = &ring->surfaces[i];

        fwr_exit_hook_remove(&surface->will);
        if (surface->import)
            ring->device->interop->forget(ring->device, surface->import);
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
    surface->turn = ring->turns++;
    surface->picture =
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
            (found < 0 || (surface->turn > ring->surfaces[found].turn) == last))
            found = i;
    }
    return found;
}

void fwr_ring_hand_on(fwr_surface *surface, uint64_t key, fwr_holder holder) {
    surface->key = key;
    surface->holder = holder;
    surface->turn = surface->ring->turns++;
}

void fwr_ring_changed(fwr_ring *ring) {
    fwr_surface_stage *stage;

    TAILQ_FOREACH(stage, &ring->stages, link) {
        fwr_stage_recheck(&stage->stage);
    }
    fwr_wake_all(&ring->changed);
}

void fwr_ring_detach(fwr_surface_stage *stage) {
    fwr_ring *ring = stage->ring;

    TAILQ_REMOVE(&ring->stages, stage, link);
    stage->ended = true;
    ring->departed[stage->stage.sink] = *stage;
    fwr_ring_changed(ring);
}

void fwr_ring_explain(const fwr_ring *ring, char *text, size_t size) {
    static const char *const places[] = {"free with key", "held by the caller, who acquired key",
                                         "awaiting its signal, with key",
                                         "held by a stage, with key"};

    for (int i = 0; i < ring->count; i++) {
        const size_t length = strlen(text);

        snprintf(text + length, size - length, "; surface %d is %s %llu", i,
                 places[ring->surfaces[i].holder], (unsigned long long)ring->surfaces[i].key);
    }
}

/* With the lock. The reason is in fwr_last_error(). */
static void abandon(fwr_surface *surface) {
    fwr_ring *ring = surface->ring;
    fwr_surface_stage *stage;

    if (!*ring->abandoned)
        snprintf(ring->abandoned, sizeof ring->abandoned,
                 "surface %d of \"%s\" was abandoned: %.140s", (int)(surface - ring->surfaces),
                 ring->name, fwr_last_error());
    TAILQ_FOREACH(stage, &ring->stages, link) {
        fwr_stage_fail(&stage->stage, fwr_fail(FWR_ERR_ABANDONED, "%s", ring->abandoned));
    }
    fwr_ring_changed(ring);
}

static void holder_ended(fwr_exit_hook *will) {
    fwr_surface *surface = FWR_CONTAINER_OF(will, fwr_surface, will);
    fwr_executor *executor = surface->ring->device->executor;

    fwr_set_error("the thread that held it ended without releasing it");
    fwr_executor_lock(executor);
    abandon(surface);
    fwr_executor_unlock(executor);
}

/* The stage that gives `key`: one that still runs, if there is one. */
static const fwr_surface_stage *giver_of(const fwr_ring *ring, uint64_t key) {
    const fwr_surface_stage *stage, *found = NULL;

    TAILQ_FOREACH(stage, &ring->stages, link) {
        if (stage->release_key == key && (!found || found->ended))
            found = stage;
    }
    for (int i = 0; !found && i < 2; i++) {
        if (ring->departed[i].ended && ring->departed[i].release_key == key)
            found = &ring->departed[i];
    }
    return found;
}

/* With the lock. */
static fwr_surface *take(fwr_ring *ring, uint64_t key) {
    const fwr_surface_stage *giver = giver_of(ring, key);
    const bool newest = giver && giver->newest;
    const int index = fwr_ring_find(ring, key, newest);

    if (index < 0 || ring->surfaces[index].holder != FWR_HELD_BY_NOBODY)
        return NULL;
    ring->surfaces[index].holder = FWR_HELD_BY_CALLER;

    for (int stale; newest && (stale = fwr_ring_find(ring, key, false)) >= 0; ring->skipped++)
        fwr_ring_hand_on(&ring->surfaces[stale], giver->acquire_key, ring->surfaces[stale].holder);
    fwr_ring_changed(ring);
    return &ring->surfaces[index];
}

/* With the lock: FWR_OK if it is worth waiting for `key`. */
static fwr_status check_prospects(const fwr_ring *ring, uint64_t key, int64_t deadline) {
    const fwr_surface_stage *giver = giver_of(ring, key);
    char text[1024];

    if (giver && giver->ended && fwr_ring_find(ring, key, false) < 0)
        return giver->complete
                   ? fwr_fail(FWR_END, "the pipeline of \"%s\" has ended", ring->name)
                   : fwr_fail(FWR_ERR_ABANDONED, "the pipeline of \"%s\" failed or was aborted%s",
                              ring->name, giver->cause);

    if (deadline <= ring->device->executor->sched.now) {
        snprintf(text, sizeof text, "timed out waiting for key %llu of \"%s\"",
                 (unsigned long long)key, ring->name);
        fwr_ring_explain(ring, text, sizeof text);
        return fwr_fail(FWR_TIMEOUT, "%s", text);
    }
    return FWR_OK;
}

/* With the lock. */
static fwr_status await_key(fwr_ring *ring, uint64_t key, int64_t deadline, fwr_surface **surface) {
    while (!*ring->abandoned && !(*surface = take(ring, key))) {
        const fwr_surface_stage *giver = giver_of(ring, key);

        FWR_TRY(check_prospects(ring, key, deadline));
        if (giver && giver->stage.unit && giver->stage.unit->pipeline == fwr_this_thread_serves())
            return fwr_fail(FWR_ERR_DEADLOCK,
                            "a stage would wait for a surface that its own pipeline "
                            "gives; acquire it on another thread");
        fwr_executor_sleep(ring->device->executor, &ring->changed, deadline);
    }
    return *ring->abandoned ? fwr_fail(FWR_ERR_ABANDONED, "%s", ring->abandoned) : FWR_OK;
}

fwr_status fwr_ring_acquire(fwr_ring *ring, uint64_t key, int64_t deadline, fwr_surface **surface) {
    fwr_executor_lock(ring->device->executor);
    const fwr_status status = await_key(ring, key, deadline, surface);
    fwr_executor_unlock(ring->device->executor);

    if (status == FWR_OK)
        fwr_exit_hook_add(&(*surface)->will, holder_ended);
    return status;
}

static fwr_status poll_signal(fwr_fence_poll *watch) {
    const fwr_surface *surface = FWR_CONTAINER_OF(watch, fwr_surface, watch);
    fwr_graphics *graphics = surface->ring->graphics;
    uint64_t value;

    if (atomic_load(&surface->ring->closing))
        return FWR_OK;
    FWR_TRY(graphics->ops->semaphore_read(graphics, &surface->shared, &value));
    return value >= surface->value ? FWR_OK : FWR_TIMEOUT;
}

static void signal_came(fwr_fence_poll *watch) {
    fwr_surface *surface = FWR_CONTAINER_OF(watch, fwr_surface, watch);

    surface->holder = FWR_HELD_BY_NOBODY;
    if (watch->status != FWR_OK)
        abandon(surface);
    fwr_ring_changed(surface->ring);
}

fwr_status fwr_ring_release(fwr_surface *surface, uint64_t key, bool signalled) {
    fwr_ring *ring = surface->ring;
    fwr_executor *executor = ring->device->executor;

    fwr_exit_hook_remove(&surface->will);
    fwr_executor_lock(executor);
    const bool held = surface->holder == FWR_HELD_BY_CALLER;
    if (held) {
        fwr_ring_hand_on(surface, key, signalled ? FWR_HELD_BY_GRAPHICS : FWR_HELD_BY_NOBODY);
        fwr_ring_changed(ring);
    }
    if (held && signalled) {
        surface->value++;
        surface->watch = (fwr_fence_poll){.poll = poll_signal, .done = signal_came};
        fwr_executor_poll_fence(executor, &surface->watch);
    }
    fwr_executor_unlock(executor);

    return held ? FWR_OK
                : fwr_fail(FWR_ERR_USAGE, "the surface of \"%s\" was released already", ring->name);
}
