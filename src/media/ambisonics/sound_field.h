/* Rotates an ambisonic sound field, or decodes it to stereo. It is pure arithmetic on interleaved
 * samples. */
#ifndef FWR_MEDIA_AMBISONICS_SOUND_FIELD_H
#define FWR_MEDIA_AMBISONICS_SOUND_FIELD_H

#include "frame/view_matrix.h"

enum {
    FWR_MAX_AMBISONIC_ORDER = 7,
    FWR_MAX_AMBISONIC_COMPONENTS = (FWR_MAX_AMBISONIC_ORDER + 1) * (FWR_MAX_AMBISONIC_ORDER + 1),
    /* The sum of (2n + 1)² over the degrees n. */
    FWR_MAX_SOUND_FIELD_GAINS =
        (FWR_MAX_AMBISONIC_ORDER + 1) * (4 * FWR_MAX_AMBISONIC_COMPONENTS - 1) / 3
};

/* Where a track has the components of its sound field, which are SN3D. */
typedef struct fwr_sound_field {
    int order;    /* at least 1 */
    int channels; /* of the track: its components, and perhaps two of head-locked stereo */
    /* By ambisonic channel number (ACN), and after those the head-locked left and right. */
    int channel_of[FWR_MAX_AMBISONIC_COMPONENTS + 2];
} fwr_sound_field;

/* A rotation mixes only components of one degree, so this is a square matrix for each degree. */
typedef struct fwr_sound_field_rotation {
    double gains[FWR_MAX_SOUND_FIELD_GAINS];
} fwr_sound_field_rotation;

/* The rotation after which each sound comes from where that view shows its source. */
void fwr_sound_field_rotation_of(const fwr_view_matrix *view, int order,
                                 fwr_sound_field_rotation *rotation);

/* Rotates `count` samples of every channel in place. The gains go linearly from `from`, at the
 * first sample, to `to`, at the one after the last, so the two should be a few degrees apart at
 * most. */
void fwr_sound_field_rotate(const fwr_sound_field *field, const fwr_sound_field_rotation *from,
                            const fwr_sound_field_rotation *to, double *samples, int count);

/* Replaces them with `count` stereo samples: those of two cardioid microphones that point left and
 * right, plus any head-locked stereo. */
void fwr_sound_field_to_stereo(const fwr_sound_field *field, double *samples, int count);

#endif
