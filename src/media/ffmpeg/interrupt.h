/* Asked again and again while an input is opened: whether the caller has lost interest. */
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
