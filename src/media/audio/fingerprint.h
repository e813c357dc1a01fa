/* How the loudness of a recording's sound moves at each pitch.
 *
 * Two microphones agree on that whatever their gain, tone, polarity and sample rate, and clocks
 * that drift apart do not blur it, as they do the wave itself. */
#ifndef FWR_MEDIA_AUDIO_FINGERPRINT_H
#define FWR_MEDIA_AUDIO_FINGERPRINT_H

#include "media/audio/pcm.h"

enum {
    FWR_FINGERPRINT_RATE = 250, /* moments in a second */
    FWR_FINGERPRINT_BANDS = 56, /* from 125 Hz to 3.6 kHz */
};

/* Moment 0 is at the footage's outset. Values are around 0, and exactly that without sound. */
typedef struct fwr_audio_fingerprint {
    float *values; /* a row of `length` for each band; the owner frees it with av_free() */
    int length;
} fwr_audio_fingerprint;

fwr_status fwr_audio_fingerprint_compute(const fwr_pcm *pcm, fwr_audio_fingerprint *fingerprint);

#endif
