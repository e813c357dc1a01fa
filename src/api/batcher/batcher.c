/* The batcher: waits until a batch is due, and copies its frames into one tensor. */
#include "api/batcher/batcher.h"

#include "api/batcher/batch_pool.h"
#include "base/error.h"
#include "base/os/clock.h"
#include "base/params.h"
#include "pipeline/run/reentrancy.h"
#include "stages/tensor/params.h"

#include <stdlib.h>
#include <string.h>

#define DEFAULT_DELAY FWR_MS(20)

enum {
    MAX_BATCH = 4096
};

struct fwr_batcher {
    fwr_device *device;
    fwr_batcher_params params;
    fwr_tensor_params tensor;
    fwr_batch_pool *pool; /* which keeps the device open; gone once the caller has destroyed this */

    /* For the thread that has set `copying`. */
    fwr_stream *stream;
    fwr_fence *fence;
    fwr_queued_frame *taken;

    fwr_mutex lock;
    fwr_cond changed;
    fwr_source_queues queues;
    int references; /* the caller's, and one for each source */
    bool had_source, copying, destroyed;
};

const fwr_device *fwr_batcher_device(const fwr_batcher *b) {
    return b->device;
}

const fwr_batcher_params *fwr_batcher_params_of(const fwr_batcher *b) {
    return &b->params;
}

/* With the lock, which it releases. */
static void drop_reference(fwr_batcher *b) {
    const bool last = --b->references == 0;

    fwr_unlock(&b->lock);
    if (!last)
        return;
    fwr_cond_destroy(&b->changed);
    fwr_mutex_destroy(&b->lock);
    free(b->taken);
    free(b);
}

void fwr_batcher_attach(fwr_batcher_source *source) {
    fwr_batcher *b = source->batcher;

    fwr_lock(&b->lock);
    TAILQ_INSERT_TAIL(&b->queues.list, &source->queue, link);
    source->attached = b->had_source = true;
    b->references++;
    fwr_unlock(&b->lock);
}

/* With the lock. */
static void unlist(fwr_batcher_source *source) {
    if (source->attached)
        TAILQ_REMOVE(&source->batcher->queues.list, &source->queue, link);
    source->attached = false;
    fwr_cond_broadcast(&source->batcher->changed);
}

void fwr_batcher_detach(fwr_batcher_source *source) {
    fwr_lock(&source->batcher->lock);
    unlist(source);
    drop_reference(source->batcher);
}

fwr_status fwr_batcher_offer(fwr_batcher_source *source, fwr_frame *frame,
                             const fwr_batched_frame *info) {
    fwr_batcher *b = source->batcher;
    fwr_frame *dropped = frame;

    fwr_lock(&b->lock);
    if (!b->destroyed)
        dropped = fwr_source_queue_push(
            &source->queue, (fwr_queued_frame){.frame = frame, .since = fwr_now(), .info = *info});
    fwr_cond_broadcast(&b->changed);
    fwr_unlock(&b->lock);

    fwr_release(dropped);
    return dropped ? FWR_DROPPED : FWR_OK;
}

void fwr_batcher_drain(fwr_batcher_source *source) {
    fwr_batcher *b = source->batcher;
    fwr_source_queue *queue = &source->queue;

    fwr_lock(&b->lock);
    queue->ended = true;
    fwr_cond_broadcast(&b->changed);
    while (queue->taken > 0 || (queue->count > 0 && !source->interrupted))
        fwr_cond_wait(&b->changed, &b->lock, FWR_NEVER);
    unlist(source);
    fwr_unlock(&b->lock);

    while (queue->count > 0)
        fwr_release(fwr_source_queue_pop(queue).frame);
}

void fwr_batcher_interrupt(fwr_batcher_source *source) {
    fwr_lock(&source->batcher->lock);
    source->interrupted = true;
    fwr_cond_broadcast(&source->batcher->changed);
    fwr_unlock(&source->batcher->lock);
}

/* Returns the taken frames to their pipelines, which may end from then on. */
static void release_taken(fwr_batcher *b, int count) {
    for (int i = 0; i < count; i++)
        fwr_release(b->taken[i].frame);

    fwr_lock(&b->lock);
    for (int i = 0; i < count; i++)
        b->taken[i].queue->taken = 0;
    b->copying = false;
    fwr_cond_broadcast(&b->changed);
    fwr_unlock(&b->lock);
}

/* With the lock. */
static bool this_thread_feeds(const fwr_batcher *b) {
    const fwr_source_queue *queue;

    TAILQ_FOREACH(queue, &b->queues.list, link) {
        if (((const fwr_batcher_source *)queue)->pipeline == fwr_this_thread_pipeline())
            return true;
    }
    return false;
}

/* With the lock. */
static fwr_status await_batch(fwr_batcher *b, int64_t deadline) {
    for (;;) {
        const int64_t now = fwr_now();
        const int64_t due = b->copying ? FWR_NEVER : fwr_source_queues_due(&b->queues);

        if (due <= now)
            return FWR_OK;
        if (b->had_source && TAILQ_EMPTY(&b->queues.list))
            return fwr_fail(FWR_END, "all the batcher's sources have ended");
        if (deadline <= now)
            return fwr_fail(FWR_TIMEOUT, "no batch is due yet");
        if (this_thread_feeds(b))
            return fwr_fail(FWR_ERR_DEADLOCK,
                            "a batch was pulled in a stage of one of its sources, and would wait "
                            "for that stage; pull on another thread, or with FWR_NO_WAIT");
        fwr_cond_wait(&b->changed, &b->lock, due < deadline ? due : deadline);
    }
}

static fwr_status copy_taken(fwr_batcher *b, int count, uint8_t *to) {
    fwr_device *device = b->device;
    const size_t bytes = fwr_tensor_bytes(&b->tensor);
    fwr_status status = FWR_OK;

    for (int i = 0; i < count && status == FWR_OK; i++) {
        const fwr_copy copy = {to + (size_t)i * bytes,
                               b->taken[i].frame->image.data[0],
                               bytes,
                               bytes,
                               bytes,
                               1,
                               FWR_MEMORY_DEVICE,
                               FWR_MEMORY_DEVICE};

        if (b->stream)
            status = device->ops->copy(device, b->stream, &copy);
        else
            memcpy(copy.to, copy.from, bytes);
    }
    if (!b->stream)
        return FWR_OK;

    /* After a failure too, since the copies before it still read their frames. */
    FWR_TRY(device->ops->fence_record(device, b->fence, b->stream));
    FWR_TRY(device->ops->fence_wait(device, b->fence));
    return status;
}

static fwr_status fill_batch(fwr_batcher *b, int64_t deadline, fwr_frame_batch *batch) {
    fwr_lock(&b->lock);
    fwr_status status = await_batch(b, deadline);
    if (status == FWR_OK) {
        b->copying = true;
        batch->count = fwr_source_queues_take(&b->queues, b->taken);
    }
    fwr_unlock(&b->lock);
    FWR_TRY(status);

    for (int i = 0; i < batch->count; i++)
        batch->frames[i] = b->taken[i].info;
    status = copy_taken(b, batch->count, batch->memory.data);
    release_taken(b, batch->count);
    return status;
}

fwr_status fwr_batcher_pull(fwr_batcher *b, fwr_timeout timeout, fwr_frame_batch **result) {
    const int64_t deadline = fwr_deadline(timeout);
    fwr_frame_batch *batch;

    if (!b || !result)
        return fwr_fail(FWR_ERR_USAGE, "pulling a batch needs a batcher, and a pointer for it");
    *result = NULL;
    FWR_TRY(fwr_device_check_process(b->device));
    FWR_TRY(fwr_batch_pool_take(b->pool, deadline, &batch));

    const fwr_status status = fill_batch(b, deadline, batch);
    if (status == FWR_OK)
        *result = batch;
    else
        fwr_frame_batch_release(batch, FWR_NO_STREAM);
    return status;
}

static fwr_status read_params(fwr_batcher *b, const fwr_batcher_params *given) {
    fwr_batcher_params *params = &b->params;

    FWR_TRY(FWR_READ_PARAMS(params, given));
    FWR_TRY(FWR_CHECK_RESERVED(params->reserved));
    FWR_TRY(fwr_tensor_params_read(&b->tensor, params->tensor));
    if (!b->tensor.width || !b->tensor.height || b->tensor.update)
        return fwr_fail(FWR_ERR_USAGE, "a batcher's frames have one size; give its tensor a width "
                                       "and a height, and no update function");
    if (params->batch < 0 || params->batch > MAX_BATCH)
        return fwr_fail(FWR_ERR_USAGE, "a batch has 1 to %d frames, not %d", MAX_BATCH,
                        params->batch);

    params->tensor = &b->tensor;
    params->batch = params->batch ? params->batch : 1;
    params->max_delay = params->max_delay ? params->max_delay : DEFAULT_DELAY;
    return FWR_OK;
}

static fwr_status prepare(fwr_batcher *b, const fwr_batcher_params *given) {
    fwr_device *device = b->device;

    FWR_TRY(read_params(b, given));
    b->queues.batch = b->params.batch;
    b->queues.max_delay = b->params.max_delay;
    b->taken = calloc((size_t)b->params.batch, sizeof *b->taken);
    if (!b->taken)
        return fwr_out_of_memory();

    FWR_TRY(fwr_batch_pool_create(device, &b->tensor, b->params.batch, &b->pool));
    if (!fwr_device_is_cuda(device))
        return FWR_OK;
    FWR_TRY(device->ops->stream_create(device, true, &b->stream));
    return device->ops->fence_create(device, FWR_FENCE_SLEEPING, &b->fence);
}

fwr_status fwr_batcher_create(fwr_device *device, const fwr_batcher_params *params,
                              fwr_batcher **result) {
    if (!device || !result)
        return fwr_fail(FWR_ERR_USAGE, "creating a batcher needs a device, and a pointer for it");
    *result = NULL;
    FWR_TRY(fwr_device_check_process(device));

    fwr_batcher *b = calloc(1, sizeof *b);
    if (!b)
        return fwr_out_of_memory();
    b->device = device;
    b->references = 1;
    fwr_mutex_init(&b->lock);
    fwr_cond_init(&b->changed);
    TAILQ_INIT(&b->queues.list);

    const fwr_status status = prepare(b, params);
    if (status == FWR_OK)
        *result = b;
    else
        fwr_batcher_destroy(b);
    return status;
}

void fwr_batcher_destroy(fwr_batcher *b) {
    if (!b || fwr_device_is_inherited(b->device))
        return;

    for (int count = 1; count > 0;) {
        fwr_lock(&b->lock);
        b->destroyed = true;
        count = fwr_source_queues_take(&b->queues, b->taken);
        fwr_unlock(&b->lock);
        release_taken(b, count);
    }

    if (b->fence)
        b->device->ops->fence_destroy(b->device, b->fence);
    if (b->stream)
        b->device->ops->stream_destroy(b->device, b->stream);
    fwr_batch_pool_close(b->pool);

    fwr_lock(&b->lock);
    drop_reference(b);
}
