/* All that is known of a sequence of frames before the first one arrives. */
#ifndef FWR_FRAME_VIDEO_H
#define FWR_FRAME_VIDEO_H

#include "frame/format.h"

/* Where an equirectangular picture lies in the whole 360° by 180° one, in its own pixels. */
typedef struct fwr_sphere {
    int full_width, full_height; /* zero for a flat picture */
    int left, top;
} fwr_sphere;

enum {
    FWR_CHROMATICITY_UNIT = 50000, /* steps in 1, as in H.265's SEI */
    FWR_LUMINANCE_UNIT = 10000     /* steps in 1 cd/m² */
};

/* HDR's mastering display (SMPTE ST 2086) and content light levels; zero where unknown. Parts store
 * it as a list of these integers, so a new field goes at the end. */
typedef struct fwr_hdr_metadata {
    int primaries[3][2], white_point[2]; /* x and y of red, green, blue and white */
    int max_luminance, min_luminance;
    int max_cll, max_fall; /* in whole cd/m² */
} fwr_hdr_metadata;

typedef enum fwr_field_order {
    FWR_PROGRESSIVE, /* or not tagged */
    FWR_TOP_FIELD_FIRST,
    FWR_BOTTOM_FIELD_FIRST,
} fwr_field_order;

typedef struct fwr_video {
    fwr_format format;
    /* Bits per sample that the source had, where `format` has more; else 0. Encoders need no more.
     */
    int depth;
    fwr_rational time_base, frame_rate;
    fwr_rational pixel_aspect; /* zero for square pixels */
    int64_t frame_count;       /* an estimate; 0 if unknown */
    fwr_hdr_metadata hdr;
    fwr_sphere sphere;
    fwr_field_order field_order;
    bool deinterlaced; /* by an earlier stage */
    bool cubemap;      /* the picture is the six faces of a cube, and `sphere` is zero */
    bool upright;    /* rotated or stitched, so the source's rotation metadata no longer applies */
    bool stitched;   /* so nothing that the source says about its geometry applies */
    bool recoloured; /* by a LUT, so the source's ICC profile no longer applies */
    /* The input that the frames come from, for its audio and metadata; NULL if none. Its decoder
     * owns it, and only src/media looks inside. Filters pass on that of their first input. */
    struct fwr_source_info *source_info;
} fwr_video;

static inline bool fwr_is_sphere(const fwr_video *video) {
    return video->sphere.full_width || video->cubemap;
}

#endif
