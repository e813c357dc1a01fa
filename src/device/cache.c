/* Stands between a device's users and its back end, for blocks and modules. */
#include "device/cache.h"

#include "base/arith.h"
#include "base/error.h"
#include "base/os/thread.h"

#include <stdlib.h>
#include <sys/queue.h>

enum {
    MEMORIES = 2
};

typedef struct cached_block {
    void *start;
    size_t size;
    TAILQ_ENTRY(cached_block) link;
} cached_block;

typedef struct block_lists {
    TAILQ_HEAD(, cached_block) used, idle; /* the longest idle is first */
    size_t used_bytes, idle_bytes, peak_bytes;
} block_lists;

typedef struct cached_module {
    const void *image;
    fwr_module *module;
    SLIST_ENTRY(cached_module) link;
} cached_module;

typedef struct fwr_device_cache {
    fwr_mutex block_mutex; /* never held in the driver */
    block_lists blocks[MEMORIES];
    size_t limit;
    fwr_mutex module_mutex;
    SLIST_HEAD(, cached_module) modules;
} fwr_device_cache;

static block_lists *lists_of(const fwr_device *device, fwr_memory memory) {
    return &device->cache->blocks[memory == FWR_MEMORY_HOST];
}

static cached_block *take_idle(const fwr_device *device, fwr_memory memory, size_t size) {
    block_lists *lists = lists_of(device, memory);

    fwr_lock(&device->cache->block_mutex);
    cached_block *block = TAILQ_FIRST(&lists->idle);
    while (block && block->size != size)
        block = TAILQ_NEXT(block, link);
    if (block) {
        TAILQ_REMOVE(&lists->idle, block, link);
        lists->idle_bytes -= size;
    }
    fwr_unlock(&device->cache->block_mutex);
    return block;
}

/* Frees the blocks that have been idle longest: `all`, or those beyond the peak or the limit. */
static void trim(fwr_device *device, fwr_memory memory, bool all) {
    block_lists *lists = lists_of(device, memory);

    for (;;) {
        fwr_lock(&device->cache->block_mutex);
        const size_t most = FWR_MIN(lists->peak_bytes, device->cache->limit);
        cached_block *block = all || lists->idle_bytes > most ? TAILQ_FIRST(&lists->idle) : NULL;
        if (block) {
            TAILQ_REMOVE(&lists->idle, block, link);
            lists->idle_bytes -= block->size;
        }
        fwr_unlock(&device->cache->block_mutex);

        if (!block)
            return;
        device->uncached_ops->free(device, memory, block->start);
        free(block);
    }
}

static fwr_status create_block(fwr_device *device, fwr_memory memory, size_t size,
                               cached_block **block) {
    void *start;
    fwr_status status = device->uncached_ops->alloc(device, memory, size, &start);

    if (status == FWR_ERR_MEMORY) {
        trim(device, memory, true);
        status = device->uncached_ops->alloc(device, memory, size, &start);
    }
    FWR_TRY(status);

    *block = malloc(sizeof **block);
    if (!*block) {
        device->uncached_ops->free(device, memory, start);
        return fwr_out_of_memory();
    }
    **block = (cached_block){.start = start, .size = size};
    return FWR_OK;
}

static fwr_status cached_alloc(fwr_device *device, fwr_memory memory, size_t size, void **start) {
    block_lists *lists = lists_of(device, memory);
    cached_block *block = take_idle(device, memory, size);

    *start = NULL;
    if (!block)
        FWR_TRY(create_block(device, memory, size, &block));
    *start = block->start;

    fwr_lock(&device->cache->block_mutex);
    TAILQ_INSERT_HEAD(&lists->used, block, link);
    lists->used_bytes += size;
    lists->peak_bytes = FWR_MAX(lists->peak_bytes, lists->used_bytes);
    fwr_unlock(&device->cache->block_mutex);
    return FWR_OK;
}

static void cached_free(fwr_device *device, fwr_memory memory, void *start) {
    block_lists *lists = lists_of(device, memory);

    fwr_lock(&device->cache->block_mutex);
    cached_block *block = TAILQ_FIRST(&lists->used);
    while (block && block->start != start)
        block = TAILQ_NEXT(block, link);
    if (block) {
        TAILQ_REMOVE(&lists->used, block, link);
        TAILQ_INSERT_TAIL(&lists->idle, block, link);
        lists->used_bytes -= block->size;
        lists->idle_bytes += block->size;
    }
    fwr_unlock(&device->cache->block_mutex);

    if (block)
        trim(device, memory, false);
    else
        device->uncached_ops->free(device, memory, start);
}

static fwr_status cached_free_memory(fwr_device *device, size_t *bytes) {
    FWR_TRY(device->uncached_ops->free_memory(device, bytes));
    fwr_lock(&device->cache->block_mutex);
    *bytes += lists_of(device, FWR_MEMORY_DEVICE)->idle_bytes;
    fwr_unlock(&device->cache->block_mutex);
    return FWR_OK;
}

static fwr_status find_or_load(fwr_device *device, const void *image, fwr_module **module) {
    cached_module *entry = SLIST_FIRST(&device->cache->modules);

    while (entry && entry->image != image)
        entry = SLIST_NEXT(entry, link);
    if (entry) {
        *module = entry->module;
        return FWR_OK;
    }

    /* One that cannot be listed is unloaded as any other is. */
    FWR_TRY(device->uncached_ops->module_load(device, image, module));
    entry = malloc(sizeof *entry);
    if (entry) {
        *entry = (cached_module){.image = image, .module = *module};
        SLIST_INSERT_HEAD(&device->cache->modules, entry, link);
    }
    return FWR_OK;
}

static fwr_status cached_module_load(fwr_device *device, const void *image, fwr_module **module) {
    fwr_lock(&device->cache->module_mutex);
    const fwr_status status = find_or_load(device, image, module);
    fwr_unlock(&device->cache->module_mutex);
    return status;
}

static void cached_module_unload(fwr_device *device, fwr_module *module) {
    fwr_lock(&device->cache->module_mutex);
    const cached_module *entry = SLIST_FIRST(&device->cache->modules);
    while (entry && entry->module != module)
        entry = SLIST_NEXT(entry, link);
    fwr_unlock(&device->cache->module_mutex);

    if (!entry)
        device->uncached_ops->module_unload(device, module);
}

fwr_status fwr_device_cache_enable(fwr_device *device, size_t limit) {
    if (device->cache) {
        device->cache->limit = limit;
        return FWR_OK;
    }

    fwr_device_cache *cache = device->cache = calloc(1, sizeof *cache);
    if (!cache)
        return fwr_out_of_memory();
    cache->limit = limit;
    fwr_mutex_init(&cache->block_mutex);
    fwr_mutex_init(&cache->module_mutex);
    for (int i = 0; i < MEMORIES; i++) {
        TAILQ_INIT(&cache->blocks[i].used);
        TAILQ_INIT(&cache->blocks[i].idle);
    }

    device->own_ops.alloc = cached_alloc;
    device->own_ops.free = cached_free;
    device->own_ops.free_memory = cached_free_memory;
    if (fwr_device_is_cuda(device)) {
        device->own_ops.module_load = cached_module_load;
        device->own_ops.module_unload = cached_module_unload;
    }
    return FWR_OK;
}

void fwr_device_cache_destroy(fwr_device *device) {
    fwr_device_cache *cache = device->cache;

    if (!cache)
        return;
    trim(device, FWR_MEMORY_DEVICE, true);
    trim(device, FWR_MEMORY_HOST, true);
    for (cached_module *entry = SLIST_FIRST(&cache->modules), *next; entry; entry = next) {
        next = SLIST_NEXT(entry, link);
        device->uncached_ops->module_unload(device, entry->module);
        free(entry);
    }
    fwr_mutex_destroy(&cache->block_mutex);
    fwr_mutex_destroy(&cache->module_mutex);
    free(cache);
}
