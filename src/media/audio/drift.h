/* Finds how the clocks of two recordings drift apart, from their audio. */
#ifndef FWR_MEDIA_AUDIO_DRIFT_H
#define FWR_MEDIA_AUDIO_DRIFT_H

#include "media/audio/pcm.h"

/* Given the `*offset` of fwr_find_audio_offset(), sets both so that second t of `other` is second
 * `*offset` + t * (1 + `*drift`) of `first`. If the two have too little in common, no clear match
 * further on, or a drift too small to measure, `*offset` stays and `*drift` is 0. */
fwr_status fwr_find_audio_drift(const fwr_recording *first, const fwr_recording *other,
                                double *offset, double *drift);

#endif
