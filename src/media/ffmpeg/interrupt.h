/* Asked again and again while an input is opened: whether the caller has lost interest. */
#ifndef FWR_MEDIA_FFMPEG_INTERRUPT_H
#define FWR_MEDIA_FFMPEG_INTERRUPT_H

#include <stdbool.h>

typedef struct fwr_impatience {
    bool (*given_up)(void *user);
    void *user;
} fwr_impatience;

static inline bool fwr_has_given_up(const fwr_impatience *impatience) {
    return impatience->given_up && impatience->given_up(impatience->user);
}

#endif
