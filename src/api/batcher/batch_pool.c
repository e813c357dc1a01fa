/* Lends batches, and reuses each once its holder's stream is done with it. */
#include "api/batcher/batch_pool.h"

#include "base/error.h"
#include "base/os/clock.h"
#include "base/params.h"
#include "pipeline/run/executor.h"
#include "stages/tensor/params.h"

#include <stdlib.h>

enum {
    BATCHES =
        3 /* one being filled, one that the caller's loop still holds, and one on its stream */
};

struct fwr_batch_pool {
    fwr_device *device;
    fwr_tensor_params tensor;
    int frames;

    fwr_mutex lock;
    TAILQ_HEAD(, fwr_frame_batch) idle; /* the one that came back first is first */
    int references;                     /* the owner's, and one for each batch */
    bool closed;
};

static void drop_reference(fwr_batch_pool *pool) {
    fwr_lock(&pool->lock);
    const bool last = --pool->references == 0;
    fwr_unlock(&pool->lock);

    if (last) {
        fwr_device_release(pool->device);
        fwr_mutex_destroy(&pool->lock);
        free(pool);
    }
}

static void destroy_batch(fwr_frame_batch *batch) {
    fwr_batch_pool *pool = batch->pool;

    fwr_batch_memory_free(pool->device, &batch->memory);
    free(batch);
    drop_reference(pool);
}

static fwr_status create_batch(fwr_batch_pool *pool, fwr_frame_batch **result) {
    const size_t bytes = fwr_tensor_bytes(&pool->tensor) * (size_t)pool->frames;
    fwr_frame_batch *batch =
        calloc(1, sizeof *batch + (size_t)pool->frames * sizeof *batch->frames);

    if (!batch)
        return fwr_out_of_memory();
    batch->pool = pool;
    fwr_lock(&pool->lock);
    pool->references++;
    fwr_unlock(&pool->lock);

    const fwr_status status = fwr_batch_memory_alloc(pool->device, bytes, &batch->memory);
    if (status == FWR_OK) {
        *result = batch;
        return FWR_OK;
    }
    destroy_batch(batch);
    return fwr_fail(status, "no room for a batch of %zu MB: %s; use fewer or smaller ones",
                    bytes >> 20, fwr_last_error());
}

static void put_back(fwr_frame_batch *batch) {
    fwr_batch_pool *pool = batch->pool;

    fwr_lock(&pool->lock);
    const bool kept = !pool->closed;
    if (kept)
        TAILQ_INSERT_TAIL(&pool->idle, batch, link);
    fwr_unlock(&pool->lock);

    if (!kept)
        destroy_batch(batch);
}

static fwr_frame_batch *take_idle(fwr_batch_pool *pool) {
    fwr_lock(&pool->lock);
    fwr_frame_batch *batch = TAILQ_FIRST(&pool->idle);
    if (batch)
        TAILQ_REMOVE(&pool->idle, batch, link);
    fwr_unlock(&pool->lock);
    return batch;
}

fwr_status fwr_batch_pool_create(fwr_device *device, const fwr_tensor_params *tensor, int frames,
                                 fwr_batch_pool **result) {
    const size_t bytes = fwr_tensor_bytes(tensor) * (size_t)frames * BATCHES;

    if (bytes > device->info.memory)
        return fwr_fail(FWR_ERR_MEMORY,
                        "the batches need %zu MB, but the device has %zu; use smaller ones",
                        bytes >> 20, device->info.memory >> 20);

    fwr_batch_pool *pool = *result = malloc(sizeof *pool);
    if (!pool)
        return fwr_out_of_memory();
    *pool =
        (fwr_batch_pool){.device = device, .tensor = *tensor, .frames = frames, .references = 1};
    fwr_mutex_init(&pool->lock);
    TAILQ_INIT(&pool->idle);
    fwr_device_retain(device);

    for (int i = 0; i < BATCHES; i++) {
        fwr_frame_batch *batch;

        FWR_TRY(create_batch(pool, &batch));
        put_back(batch);
    }
    return FWR_OK;
}

void fwr_batch_pool_close(fwr_batch_pool *pool) {
    if (!pool)
        return;

    fwr_lock(&pool->lock);
    pool->closed = true;
    fwr_unlock(&pool->lock);
    for (fwr_frame_batch *batch; (batch = take_idle(pool));)
        destroy_batch(batch);
    drop_reference(pool);
}

/* The holder's stream is awaited on the host (rule 1), for each idle batch in turn. */
fwr_status fwr_batch_pool_take(fwr_batch_pool *pool, int64_t deadline, fwr_frame_batch **result) {
    int busy = 0;

    for (fwr_frame_batch *batch; (batch = take_idle(pool));) {
        const fwr_status status = fwr_batch_memory_poll(pool->device, &batch->memory);

        if (status == FWR_OK) {
            *result = batch;
            return FWR_OK;
        }
        put_back(batch);
        if (status != FWR_TIMEOUT)
            return status;

        if (++busy % BATCHES)
            continue;
        if (fwr_now() >= deadline)
            return fwr_fail(FWR_TIMEOUT,
                            "the streams that batches were released on still use them");
        fwr_sleep(FWR_BATCH_POLL);
    }
    return create_batch(pool, result);
}

void fwr_frame_batch_release(fwr_frame_batch *batch, void *stream) {
    if (!batch || fwr_device_is_inherited(batch->pool->device))
        return;

    fwr_batch_memory_release(batch->pool->device, &batch->memory, stream);
    put_back(batch);
}

fwr_status fwr_frame_batch_tensor(const fwr_frame_batch *batch, fwr_tensor *tensor) {
    if (!batch || !tensor)
        return fwr_fail(FWR_ERR_USAGE, "the batch or the tensor is NULL");
    *tensor = fwr_tensor_describe(&batch->pool->tensor, batch->memory.data, FWR_MEMORY_DEVICE,
                                  &(int64_t){batch->count}, 1);
    return FWR_OK;
}

fwr_status fwr_frame_batch_describe(const fwr_frame_batch *batch, int index,
                                    fwr_batched_frame *frame) {
    if (!batch || index < 0)
        return fwr_fail(FWR_ERR_USAGE, "describing a frame needs a batch, and an index from 0");
    if (index >= batch->count)
        return fwr_fail(FWR_END, "the batch has %d frames", batch->count);
    return fwr_params_write(frame, &batch->frames[index], sizeof *batch->frames);
}
