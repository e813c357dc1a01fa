/* A camera rig: its lenses and the panorama that they make, in the terms of Hugin's .pto files.
 *
 * Angles are degrees. Positions are pixels of the lens's `width` by `height` image, as the file has
 * them. Links between fields are already resolved. */
#ifndef FWR_RIG_RIG_H
#define FWR_RIG_RIG_H

#include <frameweir/rig.h>

#define FWR_RIG_MAX_LENSES 64
#define FWR_RIG_MAX_PATH 4096 /* bytes of a lens's `file`, with its NUL */

/* Below 100, Hugin's numbers. A .pto file cannot hold the others. */
typedef enum fwr_lens_type {
    FWR_LENS_RECTILINEAR = 0,
    FWR_LENS_CIRCULAR_FISHEYE = 2,
    FWR_LENS_FULL_FRAME_FISHEYE = 3,
    FWR_LENS_EQUIRECTANGULAR = 4,
    FWR_LENS_ORTHOGRAPHIC = 8,
    FWR_LENS_STEREOGRAPHIC = 10,
    FWR_LENS_THOBY = 20,
    FWR_LENS_EQUISOLID = 21,
    /* A row of faces of an equi-angular cubemap (EAC), around the lens's vertical axis. */
    FWR_LENS_EQUI_ANGULAR = 100,
    FWR_LENS_UNIFIED = 101, /* Mei's */
    FWR_LENS_KANNALA_BRANDT = 102,
} fwr_lens_type;

typedef enum fwr_panorama_type {
    FWR_PANORAMA_RECTILINEAR = 0,
    FWR_PANORAMA_CYLINDRICAL = 1,
    FWR_PANORAMA_EQUIRECTANGULAR = 2,
    FWR_PANORAMA_STEREOGRAPHIC = 4,
} fwr_panorama_type;

typedef struct fwr_crop {
    bool set;
    double left, right, top, bottom;
} fwr_crop;

/* A polygon on one lens. The parser has applied Hugin's mask types 2 to 4 to each lens that they
 * cover, so only include and exclude masks are left. */
typedef struct fwr_mask {
    int lens;
    bool include; /* masked out of the other lenses, rather than out of this one */
    int point_count;
    double (*points)[2];
} fwr_mask;

typedef struct fwr_lens_photometry {
    double exposure, red, blue;        /* Eev, Er, Eb */
    double vignetting[4];              /* Va to Vd */
    double vignetting_x, vignetting_y; /* Vx, Vy */
    int vignetting_mode;               /* Vm */
    double response[5];                /* Ra to Re */
    bool linear; /* Rt1: samples are proportional to light, whatever `response` says */
} fwr_lens_photometry;

#define FWR_RADIAL_TERMS 5

/* Of the unified and the Kannala-Brandt model, as OpenCV has them. A ray at the angle t from the
 * axis lies at the radius m = sin t / (cos t + xi) in the first, and m = t in the second. That
 * point is scaled by 1 + k1 m^2 + k2 m^4 + ..., and moved by the tangential terms. */
typedef struct fwr_lens_terms {
    double xi; /* 0 for Kannala-Brandt */
    double radial[FWR_RADIAL_TERMS];
    double tangential[2];
} fwr_lens_terms;

typedef struct fwr_lens {
    int width, height;
    fwr_lens_type type;
    int line; /* in the rig file; 0 if the rig was not read from one */
    /* Across the image's whole width. With `terms`, that of the equidistant fisheye which has the
     * same scale at the centre. */
    double fov;
    fwr_lens_terms terms; /* `a`, `b` and `c` apply after them */
    /* The vertical focal length over the horizontal one. 0 for square pixels, as Hugin has them,
     * and always for its equidistant fisheyes. */
    double aspect;
    double yaw, pitch, roll;
    double a, b, c;
    double shift_x, shift_y; /* d, e */
    double shear_x, shear_y; /* g, t */
    fwr_crop crop;
    fwr_lens_photometry photometry;
    char *file; /* as written; NULL if none */
    char *path; /* where that file is; see fwr_rig_lens_file() */
} fwr_lens;

typedef struct fwr_panorama {
    fwr_panorama_type type;
    int width, height;
    double fov;
    double exposure;
    fwr_crop crop;
    int line;
} fwr_panorama;

/* Corresponding points in the images of two lenses. Pixel centres are at half-integers. */
typedef struct fwr_control_point {
    int lens[2];
    double x[2], y[2];
} fwr_control_point;

struct fwr_rig {
    char *path; /* for messages; NULL if the rig was not read from a file */
    fwr_panorama panorama;
    /* The lenses are the parts of a picture that is stitched already. They meet at the images'
     * edges too, and need neither seam analysis nor exposure compensation. */
    bool stitched;
    bool factory; /* each lens was measured by itself, so small differences between them are real */
    int lens_count;
    fwr_lens *lenses;
    int mask_count;
    fwr_mask *masks;
    int point_count;
    fwr_control_point *points; /* set only by calibration, and never copied */
};

/* An empty rig with that capacity of lenses, for fwr_rig_destroy(). `path` may be NULL. */
fwr_status fwr_rig_create(const char *path, int capacity, fwr_rig **rig);

/* Adds a copy of `mask`. */
fwr_status fwr_rig_add_mask(fwr_rig *rig, const fwr_mask *mask);

/* The input of one lens. */
typedef struct fwr_lens_source {
    int width, height;
    const char *name; /* for messages; may be NULL */
} fwr_lens_source;

/* Makes a copy of `rig` whose lenses have the sizes in `source`, one for each, with every position
 * scaled to match. The panorama is unchanged. Another aspect ratio gives FWR_ERR_INPUT. */
fwr_status fwr_rig_fit(const fwr_rig *rig, const fwr_lens_source *source, fwr_rig **fitted);

/* The rig's path, or "the rig", for messages. */
const char *fwr_rig_name(const fwr_rig *rig);

/* NULL for a number that is not among the types above. */
const char *fwr_lens_type_name(int type);
const char *fwr_panorama_type_name(int type);

/* The values that change nothing: those of an image line with no photometric fields. */
#define FWR_NEUTRAL_PHOTOMETRY \
    ((fwr_lens_photometry){.red = 1, .blue = 1, .vignetting = {1}, .vignetting_mode = 5})

#endif
