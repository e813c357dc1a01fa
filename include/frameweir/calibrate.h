/* Calibration: refines an approximate rig on a few frames so that its lenses align, and saves
 * rigs. */
#ifndef FRAMEWEIR_CALIBRATE_H
#define FRAMEWEIR_CALIBRATE_H

#include <frameweir/image.h>
#include <frameweir/rig.h>

#define FWR_MAX_CALIBRATION_FRAMES 64

typedef struct fwr_calibrate_params {
    size_t struct_size;
    const fwr_rig *rig; /* required; in its overlaps, the lenses may disagree by up to 12 degrees */
    /* Required: an image for each lens of the rig, in its order, then those of the next frame.
     * Lenses side by side in one picture repeat that image. Each states its size and its format,
     * which is FWR_I420, FWR_NV12, FWR_I422, FWR_I444 or FWR_GRAY8, and is in host memory. */
    const fwr_image *images;
    int frames; /* default 1 */
    int reserved;
    fwr_log log; /* gets each step's statistics, as FWR_LOG_DEBUG */
    int threads; /* the most to use, which does not change the result; default: all cores */
    int reserved_2;
} fwr_calibrate_params;

#define fwr_calibrate_params(...) FWR_PARAMS(fwr_calibrate_params, __VA_ARGS__)

typedef struct fwr_calibration {
    size_t struct_size;
    int points;  /* control points: features that were matched between two lenses */
    int circles; /* lenses whose image circle was found */
    /* The median reprojection error of those points, in pixels of the images, with the initial rig
     * and with the new one. */
    double error_before, error_after;
    int frames; /* that were used */
    int reserved;
} fwr_calibration;

#define fwr_calibration(...) FWR_PARAMS(fwr_calibration, __VA_ARGS__)

/* Fits each lens's orientation, field of view, centre and distortion to the images, and crops
 * circular fisheyes to their image circle, less its dark rim. The first lens keeps its orientation.
 * The caller owns the new rig, which has the images' size. `result` may be NULL; else the caller
 * has set its `struct_size`. Too little texture in the overlaps gives FWR_ERR_INPUT, and no rig.
 * Keeps nothing. Any thread; blocks while it computes, for under a second with two lenses. */
FWR_API fwr_status fwr_rig_calibrate(const fwr_calibrate_params *params, fwr_rig **rig,
                                     fwr_calibration *result);

typedef struct fwr_rig_save_params {
    size_t struct_size;
    const char *path; /* required; "-" is standard output */
    /* The path of each lens's input, or NULL where it has none. A URL is left out. Default: the
     * rig's own. */
    const char *const *files;
    fwr_log log; /* is warned of a file name that the format cannot hold */
    bool overwrite;
    char reserved[7];
} fwr_rig_save_params;

#define fwr_rig_save_params(...) FWR_PARAMS(fwr_rig_save_params, __VA_ARGS__)

/* Writes a .pto file for Hugin and fwr_rig_load(), with the control points of a rig that
 * fwr_rig_calibrate() made. A lens model that Hugin lacks is approximated, with a warning. The rig
 * of a picture that is stitched already gives FWR_ERR_UNSUPPORTED. Keeps nothing. Any thread;
 * blocks on the file. */
FWR_API fwr_status fwr_rig_save(const fwr_rig *rig, const fwr_rig_save_params *params);

#endif
