/* The frames that wait for a batch: a queue for each source, when a batch is due, and whose turn it
 * is. It has no lock, clock or device, and never looks into a frame. */
#ifndef FWR_API_BATCHER_QUEUES_H
#define FWR_API_BATCHER_QUEUES_H

#include <frameweir/batcher.h>

#include <sys/queue.h>

typedef struct fwr_queued_frame {
    fwr_frame *frame;
    struct fwr_source_queue *queue;
    int64_t since; /* when it arrived, or the dropped frame whose place it has */
    fwr_batched_frame info;
} fwr_queued_frame;

typedef struct fwr_source_queue {
    TAILQ_ENTRY(fwr_source_queue) link;
    fwr_queued_frame *frames; /* oldest first, with room for `limit` + 1 */
    int count, limit;
    bool drops;
    bool ended; /* no more will arrive */
    int taken;  /* frames that have left for the batch that is being made */
} fwr_source_queue;

typedef struct fwr_source_queues {
    TAILQ_HEAD(, fwr_source_queue) list;
    int batch;
    fwr_timeout max_delay;
} fwr_source_queues;

/* Returns the frame that is dropped for this one, or NULL. */
fwr_frame *fwr_source_queue_push(fwr_source_queue *queue, fwr_queued_frame frame);

/* Removes the oldest frame, of which there is one. */
fwr_queued_frame fwr_source_queue_pop(fwr_source_queue *queue);

/* When the next batch is due, unless more frames arrive; FWR_NEVER if it needs some. */
int64_t fwr_source_queues_due(const fwr_source_queues *queues);

/* Removes the frames of one batch, and returns their number. No queue has any `taken` yet. */
int fwr_source_queues_take(fwr_source_queues *queues, fwr_queued_frame *frames);

#endif
