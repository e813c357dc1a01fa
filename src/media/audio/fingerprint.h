/* An audio fingerprint: how the power in each frequency band changes over time.
 *
 * Two microphones agree on it whatever their gain, frequency response, polarity and sample rate,
 * and clock drift does not blur it as it does the waveform. */
#ifndef FWR_MEDIA_AUDIO_FINGERPRINT_H
#define FWR_MEDIA_AUDIO_FINGERPRINT_H

#include "media/audio/pcm.h"

enum {
    FWR_FINGERPRINT_RATE = 250, /* spectrogram frames per second */
    FWR_FINGERPRINT_BANDS = 56, /* from 125 Hz to 3.6 kHz */
};

/* Frame 0 is at the start of the input. Values are around 0, and exactly 0 where there is no
 * audio. */
typedef struct fwr_audio_fingerprint {
    float *values; /* a row of `length` for each band; the owner frees it with av_free() */
    int length;
} fwr_audio_fingerprint;

fwr_status fwr_audio_fingerprint_compute(const fwr_pcm *pcm, fwr_audio_fingerprint *fingerprint);

#endif
