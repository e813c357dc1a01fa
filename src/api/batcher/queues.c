/* Decides which frames make the next batch, and when. */
#include "api/batcher/queues.h"

#include "base/arith.h"
#include "base/os/clock.h"

#include <string.h>

fwr_queued_frame fwr_source_queue_pop(fwr_source_queue *queue) {
    const fwr_queued_frame oldest = queue->frames[0];

    memmove(queue->frames, queue->frames + 1, (size_t)--queue->count * sizeof oldest);
    return oldest;
}

fwr_frame *fwr_source_queue_push(fwr_source_queue *queue, fwr_queued_frame frame) {
    fwr_queued_frame *frames = queue->frames;

    frame.queue = queue;
    frames[queue->count++] = frame;
    if (!queue->drops || queue->count <= queue->limit)
        return NULL;

    /* The times stay, or a fast source would put off its own deadline and its turn for ever. */
    for (int i = queue->count - 1; i > 0; i--)
        frames[i].since = frames[i - 1].since;
    frames[1].info.dropped += frames[0].info.dropped + 1;
    return fwr_source_queue_pop(queue).frame;
}

int64_t fwr_source_queues_due(const fwr_source_queues *queues) {
    const fwr_source_queue *queue;
    int64_t oldest = FWR_NEVER, waiting = 0;
    bool room = false;

    TAILQ_FOREACH(queue, &queues->list, link) {
        waiting += queue->count;
        room |= !queue->ended && queue->count < queue->limit;
        if (queue->count > 0)
            oldest = FWR_MIN(oldest, queue->frames[0].since);
    }
    if (waiting == 0 || waiting >= queues->batch || !room)
        return oldest;
    if (queues->max_delay < 0 || queues->max_delay >= FWR_NEVER - oldest)
        return FWR_NEVER;
    return oldest + queues->max_delay;
}

static bool comes_before(const fwr_source_queue *a, const fwr_source_queue *b) {
    return a->taken != b->taken ? a->taken < b->taken : a->frames[0].since < b->frames[0].since;
}

int fwr_source_queues_take(fwr_source_queues *queues, fwr_queued_frame *frames) {
    int count = 0;

    while (count < queues->batch) {
        fwr_source_queue *queue, *next = NULL;

        TAILQ_FOREACH(queue, &queues->list, link) {
            if (queue->count > 0 && (!next || comes_before(queue, next)))
                next = queue;
        }
        if (!next)
            break;
        next->taken++;
        frames[count++] = fwr_source_queue_pop(next);
    }
    return count;
}
