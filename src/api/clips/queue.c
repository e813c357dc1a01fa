/* Moves batches between the idle list, the pending list and the caller, under one lock. The driver
 * is never called with that held. */
#include "api/clips/queue.h"

#include "base/error.h"
#include "base/os/clock.h"
#include "base/os/thread.h"
#include "pipeline/run/executor.h"
#include "stages/tensor/params.h"

#include <stdlib.h>

enum {
    HELD_BATCHES = 2 /* a loop still holds the last batch while it pulls the next */
};

TAILQ_HEAD(batch_list, fwr_clip_batch);

struct fwr_clip_queue {
    fwr_device *device;
    fwr_tensor full; /* describes a full batch */
    int prefetch;

    fwr_mutex lock;
    fwr_cond has_work, changed; /* for the threads, and for callers */
    struct batch_list idle, pending;
    int pending_count, held;
    bool ended, closed;
    atomic_bool stopped;
};

static void forget_clips(fwr_clip_batch *batch) {
    for (int i = 0; i < batch->count; i++)
        fwr_clip_request_free(&batch->clips[i]);
    batch->count = batch->taken = batch->done = 0;
    batch->sealed = false;
}

static void free_batch(fwr_device *device, fwr_clip_batch *batch) {
    forget_clips(batch);
    fwr_batch_memory_free(device, &batch->memory);
    free(batch);
}

/* Without the lock. */
static fwr_status add_idle_batch(fwr_clip_queue *q) {
    fwr_device *device = q->device;
    fwr_clip_batch *batch =
        calloc(1, sizeof *batch + (size_t)q->full.shape[0] * sizeof(fwr_clip_request));

    if (!batch)
        return fwr_out_of_memory();
    batch->queue = q;

    const fwr_status status = fwr_batch_memory_alloc(device, q->full.size, &batch->memory);
    if (status != FWR_OK) {
        free_batch(device, batch);
        return fwr_fail(status,
                        "no room for another batch of %zu MB: %s; release batches sooner, or lower "
                        ".batch or .prefetch",
                        q->full.size >> 20, fwr_last_error());
    }
    batch->tensor = q->full;
    batch->tensor.data = batch->memory.data;

    fwr_lock(&q->lock);
    TAILQ_INSERT_TAIL(&q->idle, batch, link);
    fwr_unlock(&q->lock);
    return FWR_OK;
}

fwr_status fwr_clip_queue_create(fwr_device *device, const fwr_clip_loader_params *params,
                                 fwr_clip_queue **queue) {
    const int64_t outer[] = {params->batch, params->frames};
    const int batches = params->prefetch + HELD_BATCHES;
    const double bytes =
        (double)fwr_tensor_bytes(params->tensor) * params->frames * params->batch * batches;

    if (bytes > (double)device->info.memory)
        return fwr_fail(FWR_ERR_MEMORY,
                        "%d batches need %.0f MB, but the device has %zu; lower .batch, .prefetch "
                        "or the tensor's size",
                        batches, bytes / (1 << 20), device->info.memory >> 20);

    fwr_clip_queue *q = calloc(1, sizeof *q);
    if (!q)
        return fwr_out_of_memory();
    *queue = q;
    q->device = device;
    q->full = fwr_tensor_describe(params->tensor, NULL, FWR_MEMORY_DEVICE, outer, 2);
    q->prefetch = params->prefetch;
    fwr_device_retain(device);
    fwr_mutex_init(&q->lock);
    fwr_cond_init(&q->has_work);
    fwr_cond_init(&q->changed);
    TAILQ_INIT(&q->idle);
    TAILQ_INIT(&q->pending);

    for (int i = 0; i < batches; i++)
        FWR_TRY(add_idle_batch(q));
    return FWR_OK;
}

void fwr_clip_queue_stop(fwr_clip_queue *q) {
    fwr_lock(&q->lock);
    atomic_store(&q->stopped, true);
    fwr_cond_broadcast(&q->has_work);
    fwr_unlock(&q->lock);
}

static void destroy(fwr_clip_queue *q) {
    fwr_cond_destroy(&q->has_work);
    fwr_cond_destroy(&q->changed);
    fwr_mutex_destroy(&q->lock);
    fwr_device_release(q->device);
    free(q);
}

/* Of a closed queue. */
static void drop_hold(fwr_clip_queue *q) {
    fwr_lock(&q->lock);
    const bool last = --q->held == 0;
    fwr_unlock(&q->lock);

    if (last)
        destroy(q);
}

void fwr_clip_queue_close(fwr_clip_queue *q) {
    if (!q)
        return;

    fwr_lock(&q->lock);
    q->closed = true;
    q->held++;
    TAILQ_CONCAT(&q->idle, &q->pending, link);
    fwr_unlock(&q->lock);

    for (fwr_clip_batch *batch = TAILQ_FIRST(&q->idle), *next; batch; batch = next) {
        next = TAILQ_NEXT(batch, link);
        free_batch(q->device, batch);
    }
    drop_hold(q);
}

/* The batch that takes the next clip; NULL if there is none, and none may begin or is idle. */
static fwr_clip_batch *open_batch(fwr_clip_queue *q) {
    fwr_clip_batch *batch = TAILQ_LAST(&q->pending, batch_list);

    if (batch && !batch->sealed)
        return batch;
    batch = TAILQ_FIRST(&q->idle);
    if (!batch || q->pending_count == q->prefetch)
        return NULL;
    TAILQ_REMOVE(&q->idle, batch, link);
    TAILQ_INSERT_TAIL(&q->pending, batch, link);
    q->pending_count++;
    return batch;
}

fwr_status fwr_clip_queue_add(fwr_clip_queue *q, fwr_clip_request *request, int64_t deadline) {
    fwr_clip_batch *batch;

    fwr_lock(&q->lock);
    for (bool in_time = true; !(batch = open_batch(q));) {
        if (q->pending_count < q->prefetch) {
            fwr_unlock(&q->lock);
            FWR_TRY(add_idle_batch(q));
            fwr_lock(&q->lock);
        } else if (in_time) {
            in_time = fwr_cond_wait(&q->changed, &q->lock, deadline);
        } else {
            fwr_unlock(&q->lock);
            return fwr_fail(FWR_TIMEOUT, "the clip loader is full; pull a batch first");
        }
    }

    batch->clips[batch->count++] = *request;
    batch->sealed = batch->count == q->full.shape[0];
    *request = (fwr_clip_request){0};
    q->ended = false;
    fwr_cond_signal(&q->has_work);
    fwr_unlock(&q->lock);
    return FWR_OK;
}

void fwr_clip_queue_end(fwr_clip_queue *q) {
    fwr_lock(&q->lock);
    fwr_clip_batch *last = TAILQ_LAST(&q->pending, batch_list);

    if (last)
        last->sealed = true;
    q->ended = true;
    fwr_cond_broadcast(&q->changed);
    fwr_unlock(&q->lock);
}

static size_t clip_bytes(const fwr_clip_queue *q) {
    return q->full.size / (size_t)q->full.shape[0];
}

static fwr_status try_pull(fwr_clip_queue *q, fwr_clip_batch **pulled) {
    fwr_clip_batch *batch = TAILQ_FIRST(&q->pending);

    if (!batch && q->ended)
        return fwr_fail(FWR_END, "all clips have been pulled");
    if (!batch || !batch->sealed)
        return fwr_fail(FWR_TIMEOUT, "the next batch is not full; add clips, or end the loader");
    if (batch->done < batch->count)
        return fwr_fail(FWR_TIMEOUT, "the next batch is still being loaded");

    TAILQ_REMOVE(&q->pending, batch, link);
    q->pending_count--;
    q->held++;
    batch->tensor.shape[0] = batch->count;
    batch->tensor.size = (size_t)batch->count * clip_bytes(q);
    *pulled = batch;
    fwr_cond_broadcast(&q->changed);
    return FWR_OK;
}

fwr_status fwr_clip_queue_pull(fwr_clip_queue *q, int64_t deadline, fwr_clip_batch **batch) {
    fwr_status status;

    fwr_lock(&q->lock);
    for (bool in_time = true; (status = try_pull(q, batch)) == FWR_TIMEOUT && in_time;)
        in_time = fwr_cond_wait(&q->changed, &q->lock, deadline);
    fwr_unlock(&q->lock);
    return status;
}

void fwr_clip_queue_release(fwr_clip_batch *batch, void *stream) {
    fwr_clip_queue *q = batch->queue;

    if (fwr_device_is_inherited(q->device))
        return;
    forget_clips(batch);
    fwr_batch_memory_release(q->device, &batch->memory, stream);

    fwr_lock(&q->lock);
    const bool closed = q->closed;
    if (!closed) {
        TAILQ_INSERT_TAIL(&q->idle, batch, link);
        q->held--;
    }
    fwr_unlock(&q->lock);

    if (closed) {
        free_batch(q->device, batch);
        drop_hold(q);
    }
}

static bool find_work(const fwr_clip_queue *q, fwr_clip_work *work) {
    fwr_clip_batch *batch;

    TAILQ_FOREACH(batch, &q->pending, link) {
        if (batch->taken < batch->count) {
            const int i = batch->taken++;

            *work = (fwr_clip_work){batch, &batch->clips[i],
                                    (char *)batch->tensor.data + (size_t)i * clip_bytes(q)};
            return true;
        }
    }
    return false;
}

bool fwr_clip_queue_take(fwr_clip_queue *q, fwr_clip_work *work) {
    fwr_lock(&q->lock);
    while (!atomic_load(&q->stopped) && !find_work(q, work))
        fwr_cond_wait(&q->has_work, &q->lock, FWR_NEVER);
    fwr_unlock(&q->lock);

    /* The caller's stream is awaited on the host (rule 1). A lost device fails the clip later. */
    while (!atomic_load(&q->stopped)) {
        if (fwr_batch_memory_poll(q->device, &work->batch->memory) != FWR_TIMEOUT)
            return true;
        fwr_sleep(FWR_BATCH_POLL);
    }
    return false;
}

void fwr_clip_queue_finish(const fwr_clip_work *work) {
    fwr_clip_batch *batch = work->batch;
    fwr_clip_queue *q = batch->queue;

    fwr_lock(&q->lock);
    if (++batch->done == batch->count && batch->sealed)
        fwr_cond_broadcast(&q->changed);
    fwr_unlock(&q->lock);
}
