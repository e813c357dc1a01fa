/* The start of a recording's sound, in mono at a low rate, to compare with another's. */
#ifndef FWR_MEDIA_AUDIO_PCM_H
#define FWR_MEDIA_AUDIO_PCM_H

#include <frameweir/status.h>

enum {
    FWR_PCM_RATE = 8000,
    FWR_PCM_MAX_SECONDS = 120, /* the most that is listened to */
};

typedef struct fwr_pcm {
    float *samples; /* from the footage's outset; the owner frees them with av_free() */
    int begin, end; /* what was heard; never silence */
    int edge;       /* samples at each end that say nothing: all recordings begin and end alike */
} fwr_pcm;

/* Call it between fwr_av_enter() and fwr_av_leave(). */
fwr_status fwr_pcm_read(const char *url, fwr_pcm *pcm);

#endif
