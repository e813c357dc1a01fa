/* Finds the time offset between two inputs from their audio. */
#ifndef FWR_MEDIA_AUDIO_OFFSET_H
#define FWR_MEDIA_AUDIO_OFFSET_H

#include "media/audio/pcm.h"

/* Sets `*offset` to the seconds by which the file `other` started after the file `first`.
 * FWR_ERR_INPUT if their audio has no clear match. */
fwr_status fwr_find_audio_offset(const char *first, const char *other, double *offset);

/* The same for two excerpts, from the start of one to that of the other. */
fwr_status fwr_find_excerpt_offset(const fwr_excerpt *first, const fwr_excerpt *other,
                                   double *offset);

#endif
