/* The memory of a batcher's batches. It keeps the device open until it is closed and has all of
 * them back. Any thread may call. */
#ifndef FWR_API_BATCHER_BATCH_POOL_H
#define FWR_API_BATCHER_BATCH_POOL_H

#include "api/tensor/batch_memory.h"

#include <frameweir/batcher.h>

#include <sys/queue.h>

typedef struct fwr_batch_pool fwr_batch_pool;

struct fwr_frame_batch {
    fwr_batch_pool *pool;
    TAILQ_ENTRY(fwr_frame_batch) link;
    fwr_batch_memory memory;
    int count;
    fwr_batched_frame frames[];
};

/* For batches of up to `frames` tensors. Close the pool even after a failure. */
fwr_status fwr_batch_pool_create(fwr_device *device, const fwr_tensor_params *tensor, int frames,
                                 fwr_batch_pool **pool);

/* NULL is ignored. */
void fwr_batch_pool_close(fwr_batch_pool *pool);

/* A batch that no stream uses, until fwr_frame_batch_release(). It is new if all are held. */
fwr_status fwr_batch_pool_take(fwr_batch_pool *pool, int64_t deadline, fwr_frame_batch **batch);

#endif
