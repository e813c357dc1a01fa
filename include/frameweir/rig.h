/* A rig holds the orientation, projection and distortion of each lens of a 360° camera. It is read
 * from one of Hugin's .pto files, or made for an ideal pair of fisheyes.
 *
 * A rig never changes once made, so any number of threads may read it at once. It fits inputs of
 * any resolution that have the aspect ratio of its own images. Lenses count from 0 here, as in the
 * file, and images from 1 in messages. */
#ifndef FRAMEWEIR_RIG_H
#define FRAMEWEIR_RIG_H

#include <frameweir/status.h>

typedef struct fwr_rig fwr_rig;

/* Reads a .pto file of up to 64 images and 16 MB into a rig, which the caller owns. Features of the
 * file that frameweir ignores are reported to `log`, which may be NULL and is not kept. A broken
 * file gives FWR_ERR_INPUT, with its line in the message. Any thread; blocks on the file. */
FWR_API fwr_status fwr_rig_load(const char *path, const fwr_log *log, fwr_rig **rig);

/* As fwr_rig_load(), from the text of such a file, which is not kept. File names are relative to
 * the current folder. Any thread; blocks while it looks for those files. */
FWR_API fwr_status fwr_rig_parse(const char *text, const fwr_log *log, fwr_rig **rig);

typedef struct fwr_dual_fisheye_params {
    size_t struct_size;
    double fov;        /* degrees across one lens's square, from 90 to 360; required */
    int width, height; /* of one image; required */
    /* 1, the default: the lenses are two squares in one image, the first on the left or on top.
     * 2: each lens has an image of its own, and its square is the largest in the middle of it. */
    int images;
    int reserved;
} fwr_dual_fisheye_params;

#define fwr_dual_fisheye_params(...) FWR_PARAMS(fwr_dual_fisheye_params, __VA_ARGS__)

/* Makes the rig of two equidistant fisheyes, back to back, which the caller owns. The first looks
 * at the middle of the panorama, which is 2:1 and twice as wide as one lens's square.
 * Any thread; does not block. */
FWR_API fwr_status fwr_rig_dual_fisheye(const fwr_dual_fisheye_params *params, fwr_rig **rig);

/* Frees a rig. NULL is ignored. Any thread, once no other uses the rig; does not block. */
FWR_API void fwr_rig_destroy(fwr_rig *rig);

/* From 1 to 64; 0 for NULL. Any thread; does not block. */
FWR_API int fwr_rig_lens_count(const fwr_rig *rig);

/* The path of the file that a lens names, relative to the rig's folder. If that does not exist,
 * folders are dropped from the front of the name until it does, or until only the last part is
 * left. It is a local path, never a URL, and lenses with equal names have equal paths. NULL if the
 * lens names none. The rig owns the text. Any thread; does not block. */
FWR_API const char *fwr_rig_lens_file(const fwr_rig *rig, int lens);

/* One lens of a rig, or its panorama. Angles are degrees. */
typedef struct fwr_rig_info {
    size_t struct_size;
    int width, height;
    const char *projection; /* such as "circular fisheye"; static text */
    double fov;             /* across the whole width */
    double yaw, pitch, roll;
    int masks; /* polygons on the lens */
    int line;  /* in the rig's text, from 1; 0 if it has none */
} fwr_rig_info;

#define fwr_rig_info(...) FWR_PARAMS(fwr_rig_info, __VA_ARGS__)

#define FWR_RIG_PANORAMA (-1)

/* Fills `info`, whose `struct_size` the caller has set, for a lens or for FWR_RIG_PANORAMA.
 * Any thread; does not block. */
FWR_API fwr_status fwr_rig_describe(const fwr_rig *rig, int lens, fwr_rig_info *info);

#endif
