/* The seams of a rig: where two lenses border on each other. For the host and the CUDA kernels.
 *
 * A seam has polar coordinates about the line through its lenses' centres of projection, taken to
 * lie out along their axes. Parallax then moves a point along its meridian alone. The meridians are
 * the *columns* of a strip, and its *rows* go across the seam, towards the second lens. */
#ifndef FWR_RIG_WARP_SEAMS_H
#define FWR_RIG_WARP_SEAMS_H

#include "rig/model.h"

/* Bins all around, for what changes slowly. Each has four columns, and eight make a segment. */
#define FWR_RING_BINS 256
#define FWR_BIN_COLUMNS 4
#define FWR_SEGMENT_BINS 8
#define FWR_RING_COLUMNS (FWR_RING_BINS * FWR_BIN_COLUMNS)

#define FWR_COLUMN_ANGLE ((float)(2 * FWR_PI / FWR_RING_COLUMNS))
#define FWR_BIN_ANGLE (FWR_BIN_COLUMNS * FWR_COLUMN_ANGLE)
#define FWR_ROW_ANGLE ((float)FWR_RADIANS(0.25))

/* The most rows to either side of a seam's middle. */
#define FWR_MAX_ROOM 60

typedef struct fwr_seam {
    int lens[2];
    fwr_rotation to_strip; /* z is the line from the first lens to the second */
    /* It is an arc of whole segments, or the whole ring. All seams' bins are numbered in a row. */
    int first_bin, bin_count;
    int start;       /* the bin of the ring at which the arc starts */
    float reach;     /* radians from it at which all corrections have faded out */
    float low, high; /* the z of rays between which that may be */
} fwr_seam;

typedef struct fwr_seam_bin {
    int seam;
    float middle; /* the latitude at which both lenses have the same margin */
    int room;     /* rows to either side of that which both see */
} fwr_seam_bin;

typedef struct fwr_seams {
    const fwr_seam *seams;
    const fwr_seam_bin *bins;
    /* Lens n has the seams `links[links[n]]` up to `links[links[n + 1] - 1]`. */
    const int *links;
    int count, bin_count, link_count;
} fwr_seams;

/* Leaves seams that fwr_seams_destroy() accepts, even on failure. */
fwr_status fwr_seams_find(const fwr_rig_model *rig, fwr_seams *seams);
void fwr_seams_destroy(fwr_seams *seams);

/* The number, among those of all seams, of a seam's nth bin or column. Past its ends a ring wraps
 * around, and an arc repeats its last. `per_bin` is 1 for bins. */
FWR_INLINE int fwr_seam_index(const fwr_seam *seam, int n, int per_bin) {
    const int count = seam->bin_count * per_bin;

    return seam->first_bin * per_bin + (seam->bin_count == FWR_RING_BINS
                                            ? n & (FWR_RING_BINS * per_bin - 1)
                                            : FWR_CLAMP(n, 0, count - 1));
}

/* The two bins or columns whose centres are on either side of a position, and the second's share.
 */
typedef struct fwr_seam_span {
    int first, second;
    float share;
} fwr_seam_span;

/* `along` counts bins from the start of the seam. */
FWR_INLINE fwr_seam_span fwr_seam_span_at(const fwr_seam *seam, float along, int per_bin) {
    const float position = along * (float)per_bin - 0.5F;
    const int before = (int)(position + FWR_RING_COLUMNS) - FWR_RING_COLUMNS;
    const fwr_seam_span span = {fwr_seam_index(seam, before, per_bin),
                                fwr_seam_index(seam, before + 1, per_bin),
                                position - (float)before};

    return span;
}

FWR_INLINE float fwr_seam_middle(const fwr_seams *seams, fwr_seam_span bins) {
    return fwr_lerp(seams->bins[bins.first].middle, seams->bins[bins.second].middle, bins.share);
}

/* The ray at latitude 0 of a meridian. */
FWR_INLINE fwr_ray fwr_seam_meridian(const fwr_seam *seam, float along) {
    const float angle = (along + (float)seam->start) * FWR_BIN_ANGLE;
    const fwr_ray none = {0, 0, 0};

    return fwr_add_scaled(fwr_add_scaled(none, seam->to_strip.row[0], cosf(angle)),
                          seam->to_strip.row[1], sinf(angle));
}

/* Not of unit length. */
FWR_INLINE fwr_ray fwr_seam_ray(const fwr_seam *seam, fwr_ray meridian, float latitude) {
    return fwr_add_scaled(meridian, seam->to_strip.row[2], tanf(latitude));
}

#endif
