/* A callback like AVIOInterruptCB, polled while an input is opened: true abandons the open. */
#ifndef FWR_MEDIA_FFMPEG_INTERRUPT_H
#define FWR_MEDIA_FFMPEG_INTERRUPT_H

#include <stdbool.h>

typedef struct fwr_interrupt_cb {
    bool (*callback)(void *user);
    void *user;
} fwr_interrupt_cb;

static inline bool fwr_is_interrupted(const fwr_interrupt_cb *interrupt_cb) {
    return interrupt_cb->callback && interrupt_cb->callback(interrupt_cb->user);
}

#endif
