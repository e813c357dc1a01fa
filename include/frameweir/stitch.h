/* The stitcher: the images of a rig's lenses in, one panorama or view out. */
#ifndef FRAMEWEIR_STITCH_H
#define FRAMEWEIR_STITCH_H

#include <frameweir/io.h>
#include <frameweir/pipeline.h>
#include <frameweir/rig.h>

/* What happens where several lenses see the same point. */
typedef enum fwr_blend {
    FWR_BLEND_AUTO = 0,    /* FWR_BLEND_FLOW; FWR_BLEND_FEATHER for what is stitched already */
    FWR_BLEND_NONE = 1,    /* each pixel from the lens whose edge is farthest */
    FWR_BLEND_FEATHER = 2, /* the lenses fade into each other around that seam */
    /* The seam is routed around parallax, such as that of near objects. High frequencies switch
     * lens right at it, and lower ones are blended over up to 45 degrees. */
    FWR_BLEND_MULTIBAND = 3,
    /* As that, but first the disparity across each seam is measured, and both lenses are moved to
     * meet. So near objects stay whole. */
    FWR_BLEND_FLOW = 4,
} fwr_blend;

/* The rig's exposure, white balance and vignetting are applied with any of these. */
typedef enum fwr_exposure {
    FWR_EXPOSURE_DEFAULT = 0, /* FWR_EXPOSURE_AUTO, but off for what is stitched already */
    FWR_EXPOSURE_OFF = 1,
    /* Measures the overlaps, and matches each lens's gain, colour and vignetting to those of the
     * brightest. It adapts to a change within a second, by the timestamps. */
    FWR_EXPOSURE_AUTO = 2,
} fwr_exposure;

typedef enum fwr_projection {
    FWR_PROJECTION_EQUIRECT = 0,
    /* Faces right, left and up, over down, front and back, as the Spherical Video metadata
     * defines. */
    FWR_PROJECTION_CUBEMAP = 1,
    FWR_PROJECTION_RECTILINEAR = 2,   /* a flat view in which straight lines stay straight */
    FWR_PROJECTION_STEREOGRAPHIC = 3, /* a flat view of any width; looking down, a little planet */
} fwr_projection;

/* The view direction of one frame. Degrees, as in fwr_stitch_params. */
typedef struct fwr_view {
    double yaw, pitch, roll;
    double fov; /* zero for the stitcher's own; only a flat view can have another */
} fwr_view;

/* Degrees by which the rig turns from when the top row of its lenses is read until the bottom one
 * is: to the right, up and clockwise, all at once. Together they are at most 20. */
typedef struct fwr_rolling_shutter {
    double yaw, pitch, roll;
} fwr_rolling_shutter;

typedef struct fwr_stitch_params {
    size_t struct_size;
    const fwr_rig *rig; /* required; the caller may destroy it once the call returns */
    /* Of the picture. Default: the rig's; with one side given, the other keeps the rig's aspect
     * ratio. */
    int width, height;
    fwr_pixel_format format; /* default: that of the first lens, but FWR_NV12 for FWR_P010 */
    fwr_blend blend;
    /* Degrees by which the view rotates, as a camera would: first to the right (yaw), then up
     * (pitch), then clockwise as seen from behind it (roll). So the centre of the picture shows
     * what the rig has at longitude `yaw` and latitude `pitch`. */
    double yaw, pitch, roll;

    fwr_projection projection;
    fwr_interpolation interpolation;
    /* Degrees across the picture's width. Default: the rig's if equirectangular, 90 if rectilinear
     * and 270 if stereographic. A cubemap takes none. */
    double fov;

    /* Called before each frame, in order and with no lock held, to change the view that it would
     * have had. `frame` is the first lens's, for its timestamp and tag, and `index` counts from 0.
     * Returns 0, or anything else to fail the pipeline. It implies `moving`. */
    int (*steer)(void *user, const fwr_image *frame, int64_t index, fwr_view *view);
    void *user;
    bool moving; /* frames may have views of their own; see fwr_frame_set_view() */

    /* No antialiasing, even if the picture's resolution is much lower than the lenses'. */
    bool allow_aliasing;
    /* An equirectangular picture with no size or `fov` gets the lenses' resolution where that is
     * higher than the rig's, as a sphere that is to be warped again needs. */
    bool full_resolution;
    char reserved[1];

    fwr_exposure exposure;

    /* A CSV file with the columns time, yaw, pitch, roll and fov, through which the view moves
     * smoothly; see docs/reframing.md. Its angles add to those above, before `steer` is called.
     * Its times count from the first frame of the first lens's recording, whatever the decoder's
     * range; for frames that are pushed or live, from the timestamp 0. */
    const char *keyframes;
} fwr_stitch_params;

#define fwr_stitch_params(...) FWR_PARAMS(fwr_stitch_params, __VA_ARGS__)

/* Adds a stitcher. `lenses` has a port for each lens of the rig, in its order; lenses side by side
 * in one picture repeat that port. A port may have another size than the rig says, if it has the
 * same aspect ratio. A lens's alpha is a mask. What no lens shows is black, and transparent if
 * both a lens and the picture have alpha. Timestamps and metadata are those of the
 * first port, and audio is that of the first that has any; an encoder turns ambisonic audio with
 * the view. The pipeline owns the result. The building thread; blocks only to read keyframes. */
FWR_API fwr_port *fwr_add_stitch(fwr_pipeline *pipeline, fwr_port *const *lenses, int count,
                                 const fwr_stitch_params *params);

/* Gives the job that a borrowed frame will join its own view. `stitcher` is what fwr_add_stitch()
 * returned, with `moving` set. The thread that holds the frame; does not block. */
FWR_API fwr_status fwr_frame_set_view(fwr_frame *frame, fwr_port *stitcher, const fwr_view *view);

/* Likewise removes a rolling shutter from that job, whose view is then that of the rig as it stood
 * for its middle rows. */
FWR_API fwr_status fwr_frame_set_rolling_shutter(fwr_frame *frame, fwr_port *stitcher,
                                                 const fwr_rolling_shutter *shutter);

#endif
