/* A ring of surfaces, and the holder of each. Its state is under the executor's lock. */
#ifndef FWR_SHARE_RING_H
#define FWR_SHARE_RING_H

#include "base/first_error.h"
#include "base/os/thread_exit_hook.h"
#include "pipeline/run/executor.h"
#include "pipeline/stage.h"
#include "share/graphics.h"

#include <frameweir/surface.h>

typedef enum fwr_holder {
    FWR_HELD_BY_NOBODY,
    FWR_HELD_BY_CALLER,
    FWR_HELD_BY_GRAPHICS, /* released, but the caller's work has not signalled yet */
    FWR_HELD_BY_STAGE,
} fwr_holder;

struct fwr_surface {
    fwr_ring *ring;
    fwr_holder holder;
    uint64_t key;
    int64_t sequence; /* of its last release, counted over the ring */

    /* Only its holder uses these. */
    uint64_t value; /* that its semaphore has reached */
    fwr_image image;

    fwr_shared_image shared;
    fwr_import *import;
    fwr_fence_poll poll;
    fwr_exit_hook exit_hook;
};

/* A stage that acquires and releases a ring's surfaces. */
typedef struct fwr_surface_stage {
    fwr_stage stage;
    fwr_ring *ring;
    uint64_t acquire_key, release_key;
    bool newest, timestamped;
    bool input_ended;
    int64_t end_sequence; /* then a source takes only surfaces released before this */
    bool ended, complete;
    char cause[256]; /* of an end that was not complete, after a colon */
    TAILQ_ENTRY(fwr_surface_stage) link;
} fwr_surface_stage;

struct fwr_ring {
    fwr_device *device;
    fwr_graphics *graphics;
    char name[64];
    fwr_format format;

    fwr_cond changed;
    TAILQ_HEAD(, fwr_surface_stage) stages;
    /* The last source and sink that were destroyed, for callers that acquire afterwards. */
    fwr_surface_stage destroyed[2];
    int64_t next_sequence, skipped;
    fwr_first_error error; /* FWR_ERR_ABANDONED once a holder has gone */
    atomic_bool closing;

    int count;
    fwr_surface surfaces[FWR_MAX_SURFACES];
};

/* These take the lock themselves. */

/* Takes ownership of `graphics`, even on failure. */
fwr_status fwr_ring_open(fwr_device *device, fwr_graphics *graphics, const fwr_ring_params *params,
                         fwr_ring **ring);
fwr_status fwr_ring_close(fwr_ring *ring);

fwr_status fwr_ring_acquire(fwr_ring *ring, uint64_t key, int64_t deadline, fwr_surface **surface);
fwr_status fwr_ring_release(fwr_surface *surface, uint64_t key, bool signalled);

int64_t fwr_ring_skipped_count(fwr_ring *ring);

/* The rest need the lock. */

/* The first or the last that was released with `key`, or -1; it may still await its signal. */
int fwr_ring_find(const fwr_ring *ring, uint64_t key, bool last);

void fwr_ring_set_holder(fwr_surface *surface, uint64_t key, fwr_holder holder);

void fwr_ring_detach(fwr_surface_stage *stage);

/* Wakes callers, and updates the stages' gates. */
void fwr_ring_changed(fwr_ring *ring);

/* Appends each surface's holder to `text`. */
void fwr_ring_explain(const fwr_ring *ring, char *text, size_t size);

#endif
