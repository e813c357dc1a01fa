/* Pictures that are laid over frames: a logo at a fixed place, and a patch over a sphere's tripod.
 * Both run on either device, keep the pixel format, and change no sample that they do not cover. */
#ifndef FRAMEWEIR_OVERLAY_H
#define FRAMEWEIR_OVERLAY_H

#include <frameweir/pipeline.h>

typedef enum fwr_anchor {
    FWR_ANCHOR_TOP_LEFT = 0,
    FWR_ANCHOR_TOP_RIGHT = 1,
    FWR_ANCHOR_BOTTOM_LEFT = 2,
    FWR_ANCHOR_BOTTOM_RIGHT = 3,
    FWR_ANCHOR_CENTER = 4,
} fwr_anchor;

typedef struct fwr_overlay_params {
    size_t struct_size;
    const char *file; /* required: a still, whose alpha counts if it has any */
    double opacity;   /* multiplies that alpha; up to 1, which is the default */
    /* Default: the picture's own. With one side given, the other keeps the aspect ratio. */
    int width, height;
    /* Pixels inwards from the anchor's corner, or to the right and down from the centre. A part of
     * the picture may lie outside the frames. */
    int x, y;
    fwr_anchor anchor;
    bool as_stored; /* ignore the input's rotation, and leave it to later stages */
    char reserved[3];
} fwr_overlay_params;

#define fwr_overlay_params(...) FWR_PARAMS(fwr_overlay_params, __VA_ARGS__)

/* Lays a picture over each frame. On HDR, its white is the reference white of 203 cd/m².
 * The pipeline owns the port. The building thread; blocks while it decodes the file. */
FWR_API fwr_port *fwr_add_overlay(fwr_pipeline *pipeline, fwr_port *source,
                                  const fwr_overlay_params *params);

#define FWR_MAX_NADIR_DEGREES 80 /* from straight down */

typedef struct fwr_nadir_params {
    size_t struct_size;
    /* A still, which lies flat under the camera with its top to the front. Its longer side spans
     * the disc, and its corners are cut off. Default: the disc is blurred. */
    const char *logo;
    double degrees; /* from straight down to the disc's edge; at least 1; default 30 */
} fwr_nadir_params;

#define fwr_nadir_params(...) FWR_PARAMS(fwr_nadir_params, __VA_ARGS__)

/* Covers the disc under the camera, where its tripod is, in any projection and wherever the view
 * turns. `stitcher` is what fwr_add_camera() or fwr_add_stitch() returned. The pipeline owns the
 * port. The building thread; blocks while it decodes the logo. */
FWR_API fwr_port *fwr_add_nadir(fwr_pipeline *pipeline, fwr_port *stitcher,
                                const fwr_nadir_params *params);

#endif
