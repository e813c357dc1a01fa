/* Cross-correlates two waveforms. That tells the notes of music apart where its envelope repeats
 * with the beat, but needs microphones that are close together and sample clocks that do not
 * drift. */
#ifndef FWR_MEDIA_AUDIO_CROSS_CORRELATE_H
#define FWR_MEDIA_AUDIO_CROSS_CORRELATE_H

#include "media/audio/pcm.h"

/* The seconds by which `other` started later; FWR_END, with no message, if there is no clear
 * peak. */
fwr_status fwr_cross_correlate(const fwr_pcm *first, const fwr_pcm *other, double *offset);

#endif
