/* The stitcher: the images of a rig's lenses in, one equirectangular panorama out. */
#ifndef FRAMEWEIR_STITCH_H
#define FRAMEWEIR_STITCH_H

#include <frameweir/pipeline.h>
#include <frameweir/rig.h>

/* What happens where several lenses see the same point. */
typedef enum fwr_blend {
    FWR_BLEND_AUTO = 0,    /* the best looking; now FWR_BLEND_FEATHER */
    FWR_BLEND_NONE = 1,    /* each pixel from the lens whose edge is farthest */
    FWR_BLEND_FEATHER = 2, /* the lenses fade into each other around that seam */
} fwr_blend;

typedef struct fwr_stitch_params {
    size_t struct_size;
    const fwr_rig *rig; /* required; the caller may destroy it once the call returns */
    /* Of the picture. Default: the rig's; with one side given, the other keeps the rig's shape. */
    int width, height;
    fwr_pixel_format format; /* default: that of the first lens, but FWR_NV12 for FWR_P010 */
    fwr_blend blend;
    /* Degrees by which the view turns, as a camera would: first to the right (yaw), then up
     * (pitch), then clockwise as seen from behind it (roll). So the centre of the picture shows
     * what the rig has at longitude `yaw` and latitude `pitch`. */
    double yaw, pitch, roll;
} fwr_stitch_params;

#define fwr_stitch_params(...) FWR_PARAMS(fwr_stitch_params, __VA_ARGS__)

/* Adds a stitcher. `lenses` has a port for each lens of the rig, in its order; lenses side by side
 * in one picture repeat that port. A port may have another size than the rig says, if it has the
 * same shape. What no lens sees is black. Time stamps, sound and tags are those of the first port.
 * The pipeline owns the result. The building thread; does not block. */
FWR_API fwr_port *fwr_add_stitch(fwr_pipeline *pipeline, fwr_port *const *lenses, int count,
                                 const fwr_stitch_params *params);

#endif
