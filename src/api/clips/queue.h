/* The batches of a clip loader, and every wait between its callers and its threads.
 *
 * A batch is idle, then pending while it gathers clips and they are loaded, then held by the
 * caller. At most `prefetch` are pending. A thread takes a clip only with its place in a batch, so
 * it never waits while it holds a decoder. The queue lasts until it is closed and no batch is held.
 */
#ifndef FWR_API_CLIPS_QUEUE_H
#define FWR_API_CLIPS_QUEUE_H

#include "api/clips/request.h"
#include "api/tensor/batch_memory.h"

#include <sys/queue.h>

typedef struct fwr_clip_queue fwr_clip_queue;

struct fwr_clip_batch {
    fwr_clip_queue *queue;
    TAILQ_ENTRY(fwr_clip_batch) link;
    fwr_batch_memory memory;
    fwr_tensor tensor;      /* its first dimension is set when it is pulled */
    bool sealed;            /* it takes no more clips */
    int count, taken, done; /* of its clips */
    fwr_clip_request clips[];
};

/* A clip that a thread is to load. */
typedef struct fwr_clip_work {
    fwr_clip_batch *batch;
    fwr_clip_request *request;
    char *to; /* its slice of the batch */
} fwr_clip_work;

/* `params` are complete. Close the queue even after a failure. */
fwr_status fwr_clip_queue_create(fwr_device *device, const fwr_clip_loader_params *params,
                                 fwr_clip_queue **queue);

/* Makes fwr_clip_queue_take() return false. */
void fwr_clip_queue_stop(fwr_clip_queue *queue);

/* Once no thread is loading. NULL is ignored. */
void fwr_clip_queue_close(fwr_clip_queue *queue);

/* The caller's side. A request that is added is the queue's, and `*request` is left empty. */
fwr_status fwr_clip_queue_add(fwr_clip_queue *queue, fwr_clip_request *request, int64_t deadline);
void fwr_clip_queue_end(fwr_clip_queue *queue);
fwr_status fwr_clip_queue_pull(fwr_clip_queue *queue, int64_t deadline, fwr_clip_batch **batch);
void fwr_clip_queue_release(fwr_clip_batch *batch, void *stream);

/* The threads' side. Waits for the oldest clip that none has taken, and until its slice is free. */
bool fwr_clip_queue_take(fwr_clip_queue *queue, fwr_clip_work *work);
void fwr_clip_queue_finish(const fwr_clip_work *work);

#endif
