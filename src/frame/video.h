/* All that is known of a sequence of frames before the first one arrives. */
#ifndef FWR_FRAME_VIDEO_H
#define FWR_FRAME_VIDEO_H

#include "frame/format.h"

/* Where an equirectangular picture lies in the whole 360° by 180° one, in its own pixels. */
typedef struct fwr_sphere {
    int full_width, full_height; /* zero for a flat picture */
    int left, top;
} fwr_sphere;

typedef struct fwr_video {
    fwr_format format;
    fwr_rational time_base, frame_rate;
    fwr_rational pixel_aspect; /* zero for square pixels */
    int64_t frame_count;       /* an estimate; 0 if unknown */
    fwr_sphere sphere;
    bool cubemap;    /* the picture is the six faces of a cube, and `sphere` is zero */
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
