/* An excerpt of an input's audio as mono PCM at a low sample rate, for correlation. */
#ifndef FWR_MEDIA_AUDIO_PCM_H
#define FWR_MEDIA_AUDIO_PCM_H

#include <frameweir/status.h>

enum {
    FWR_PCM_RATE = 8000,
    FWR_PCM_MAX_SECONDS = 120, /* the most that is decoded */
};

typedef struct fwr_recording {
    const char *url;
    const char *const *then; /* as in fwr_decoder_params */
} fwr_recording;

typedef struct fwr_excerpt {
    fwr_recording recording;
    double start;   /* seconds from the start of the recording */
    double seconds; /* at most FWR_PCM_MAX_SECONDS */
} fwr_excerpt;

typedef struct fwr_pcm {
    float *samples; /* from the start of the excerpt; the owner frees them with av_free() */
    int begin, end; /* the range that was decoded; never all silence */
    int edge;       /* samples to ignore at each end, where all inputs look alike */
} fwr_pcm;

/* Call it between fwr_av_enter() and fwr_av_leave(). */
fwr_status fwr_pcm_read(const fwr_excerpt *excerpt, fwr_pcm *pcm);

#endif
