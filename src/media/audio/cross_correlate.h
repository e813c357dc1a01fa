/* Where two waves agree sample by sample. That tells the notes of music apart where its loudness
 * repeats with the beat, but needs microphones that are near each other and clocks that agree. */
#ifndef FWR_MEDIA_AUDIO_CROSS_CORRELATE_H
#define FWR_MEDIA_AUDIO_CROSS_CORRELATE_H

#include "media/audio/pcm.h"

/* The seconds by which `other` began later; FWR_END, with no message, if no match stands out. */
fwr_status fwr_cross_correlate(const fwr_pcm *first, const fwr_pcm *other, double *offset);

#endif
