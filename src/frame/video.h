/* All that is known of a sequence of frames before the first one arrives. */
#ifndef FWR_FRAME_VIDEO_H
#define FWR_FRAME_VIDEO_H

#include "frame/format.h"
#include "frame/view_matrix.h"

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

/* How a player turns a sphere, in degrees as 16.16 fixed point. */
typedef struct fwr_pose {
    int yaw, pitch, roll;
} fwr_pose;

/* The values of FFmpeg's AVStereo3DType, which has rarer ones too. */
enum {
    FWR_MONOSCOPIC,
    FWR_SIDE_BY_SIDE,
    FWR_TOP_BOTTOM
};

/* How the views of two eyes share a frame. */
typedef struct fwr_stereo {
    int packing;
    int inverted; /* 1 if the right eye comes first */
} fwr_stereo;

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
    fwr_field_order field_order; /* of the first frame */
    /* Where flips and rotations have put the stored rows: in columns, and from last to first. */
    bool rows_transposed, rows_reversed;
    bool sampled;        /* its frames are taken at marks, and need not be evenly spaced */
    bool deinterlaced;   /* by an earlier stage */
    bool cubemap;        /* the picture is the six faces of a cube, and `sphere` is zero */
    int cubemap_padding; /* pixels around each face */
    fwr_pose pose;
    fwr_stereo stereo;
    /* How stitchers and flips have turned the picture: by each frame's own view, which is the
     * identity unless `view_moves`, and then by `view`. */
    fwr_view_matrix view;
    bool view_moves;
    bool upright;    /* rotated or stitched, so the source's rotation metadata no longer applies */
    bool stitched;   /* so nothing that the source says about its geometry applies */
    bool recoloured; /* by a LUT, so the source's ICC profile no longer applies */
    /* The input that the frames come from, for its audio and metadata; NULL if none. Its decoder
     * owns it, and only src/media looks inside. Filters pass on that of their first input. */
    struct fwr_source_info *source_info;
    struct fwr_source_info *audio_info; /* if not NULL, the audio is this input's instead */
} fwr_video;

static inline bool fwr_is_turned(const fwr_video *video) {
    return video->view_moves || !fwr_view_matrix_is_identity(&video->view);
}

static inline bool fwr_is_sphere(const fwr_video *video) {
    return video->sphere.full_width || video->cubemap;
}

#endif
