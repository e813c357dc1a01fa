/* Keeps the rigs and the queue under one lock. */
#include "api/batch/rig_cache.h"

#include "base/os/clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void fwr_rig_cache_init(fwr_rig_cache *cache) {
    fwr_mutex_init(&cache->mutex);
    fwr_cond_init(&cache->turn_ended);
    LIST_INIT(&cache->turns);
    SLIST_INIT(&cache->rigs);
}

void fwr_rig_cache_destroy(fwr_rig_cache *cache) {
    for (fwr_cached_rig *entry = SLIST_FIRST(&cache->rigs), *next; entry; entry = next) {
        next = SLIST_NEXT(entry, link);
        fwr_rig_destroy(entry->rig);
        free(entry);
    }
    fwr_cond_destroy(&cache->turn_ended);
    fwr_mutex_destroy(&cache->mutex);
}

void fwr_rig_cache_join(fwr_rig_cache *cache, fwr_rig_turn *turn, int order) {
    fwr_lock(&cache->mutex);
    turn->order = order;
    turn->queued = true;
    LIST_INSERT_HEAD(&cache->turns, turn, link);
    fwr_unlock(&cache->mutex);
}

void fwr_rig_cache_leave(fwr_rig_cache *cache, fwr_rig_turn *turn) {
    fwr_lock(&cache->mutex);
    if (turn->queued) {
        LIST_REMOVE(turn, link);
        fwr_cond_broadcast(&cache->turn_ended);
    }
    turn->queued = false;
    fwr_unlock(&cache->mutex);
}

static bool is_behind_another(const fwr_rig_cache *cache, const fwr_rig_turn *turn) {
    const fwr_rig_turn *other = LIST_FIRST(&cache->turns);

    while (other && other->order >= turn->order)
        other = LIST_NEXT(other, link);
    return other != NULL;
}

static const fwr_cached_rig *look_up(const fwr_rig_cache *cache, const char *camera) {
    const fwr_cached_rig *entry = SLIST_FIRST(&cache->rigs);

    while (entry && strcmp(entry->camera, camera) != 0)
        entry = SLIST_NEXT(entry, link);
    return entry;
}

const fwr_cached_rig *fwr_rig_cache_find(fwr_rig_cache *cache, const fwr_rig_turn *turn,
                                         const char *camera) {
    const fwr_cached_rig *entry;

    fwr_lock(&cache->mutex);
    while (!(entry = look_up(cache, camera)) && is_behind_another(cache, turn))
        fwr_cond_wait(&cache->turn_ended, &cache->mutex, FWR_NEVER);
    fwr_unlock(&cache->mutex);
    return entry;
}

fwr_status fwr_rig_cache_add(fwr_rig_cache *cache, const char *camera, fwr_rig *rig,
                             const char *source) {
    fwr_cached_rig *entry = calloc(1, sizeof *entry);

    if (!entry) {
        fwr_rig_destroy(rig);
        return fwr_out_of_memory();
    }
    snprintf(entry->camera, sizeof entry->camera, "%s", camera);
    entry->rig = rig;
    entry->source = source;

    fwr_lock(&cache->mutex);
    SLIST_INSERT_HEAD(&cache->rigs, entry, link);
    fwr_unlock(&cache->mutex);
    return FWR_OK;
}
