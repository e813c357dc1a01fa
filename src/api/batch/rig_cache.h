/* The rig of each camera of a batch, so that it is calibrated once.
 *
 * Recordings that run together take turns in the batch's order. So it is always a camera's first
 * recording that is calibrated, however the threads are timed. A recording waits only for earlier
 * ones, so the waits form no cycle. */
#ifndef FWR_API_BATCH_RIG_CACHE_H
#define FWR_API_BATCH_RIG_CACHE_H

#include "base/os/thread.h"
#include "media/parts/digest.h"
#include "rig/rig.h"

#include <sys/queue.h>

/* A recording's place in the queue. */
typedef struct fwr_rig_turn {
    int order;
    bool queued;
    LIST_ENTRY(fwr_rig_turn) link;
} fwr_rig_turn;

typedef struct fwr_cached_rig {
    char camera[FWR_DIGEST_SIZE];
    fwr_rig *rig;
    const char *source; /* the file that it was calibrated on */
    SLIST_ENTRY(fwr_cached_rig) link;
} fwr_cached_rig;

typedef struct fwr_rig_cache {
    fwr_mutex mutex;
    fwr_cond turn_ended;
    LIST_HEAD(, fwr_rig_turn) turns;
    SLIST_HEAD(, fwr_cached_rig) rigs;
} fwr_rig_cache;

void fwr_rig_cache_init(fwr_rig_cache *cache);
void fwr_rig_cache_destroy(fwr_rig_cache *cache);

/* A recording joins the queue when it starts, and leaves it, perhaps more than once, as soon as it
 * cannot add a rig any more. */
void fwr_rig_cache_join(fwr_rig_cache *cache, fwr_rig_turn *turn, int order);
void fwr_rig_cache_leave(fwr_rig_cache *cache, fwr_rig_turn *turn);

/* The camera's entry, which never changes and lasts as long as the cache. NULL only once every
 * earlier recording has left the queue; it blocks until then. */
const fwr_cached_rig *fwr_rig_cache_find(fwr_rig_cache *cache, const fwr_rig_turn *turn,
                                         const char *camera);

/* Takes ownership of `rig`, even on failure. `source` must outlive the cache. */
fwr_status fwr_rig_cache_add(fwr_rig_cache *cache, const char *camera, fwr_rig *rig,
                             const char *source);

#endif
