/* Several flat views of each frame of a sphere, for photogrammetry and Gaussian splatting. They are
 * pinhole cameras with one centre, and share the sphere's decoding and stitching. */
#ifndef FRAMEWEIR_VIEWS_H
#define FRAMEWEIR_VIEWS_H

#include <frameweir/encoder.h>
#include <frameweir/stitch.h>

#define FWR_MAX_VIEWS 32 /* of one call */

typedef struct fwr_views_params {
    size_t struct_size;
    /* Up to 8 views lie evenly around the horizon. Of more, a quarter look up by 40 degrees and a
     * quarter down. Default: a cube's six faces, which are front, right, back, left, up and down.
     */
    int count;
    /* Of each view. Default: square, with the sphere's resolution at its centre. */
    int width, height;
    int reserved;
    double fov; /* degrees across the width; default 90 */

    /* Optional: writes the views. A `url` of "scan/%04d.jpg" gives "scan/front/%04d.jpg" and so on,
     * or with a `count` "scan/view01/%04d.jpg"; missing folders are made. "scan/rig_config.json"
     * gets their intrinsics and relative poses, as COLMAP reads them. */
    const fwr_encoder_params *encoder;

    /* Optional, each with room for all views: receive their ports and their directions. */
    fwr_port **ports;
    fwr_view *views;
} fwr_views_params;

#define fwr_views_params(...) FWR_PARAMS(fwr_views_params, __VA_ARGS__)

/* Adds the views of `sphere`, which a stitcher made or whose file is tagged as one. Returns the
 * first view's port, or that of its encoder if there is one. The pipeline owns the ports.
 * The building thread; blocks while the encoders open. */
FWR_API fwr_port *fwr_add_views(fwr_pipeline *pipeline, fwr_port *sphere,
                                const fwr_views_params *params);

#endif
