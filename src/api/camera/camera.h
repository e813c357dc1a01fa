/* The state of an opened camera, which the files of this folder share. */
#ifndef FWR_API_CAMERA_CAMERA_H
#define FWR_API_CAMERA_CAMERA_H

#include "camera/model.h"

#include <frameweir/camera.h>

typedef struct fwr_camera_input {
    char *url;
    /* The first input that is the same file, under whatever name; this one's own index if there is
     * no earlier one. A file is decoded once, so only that input has its offset. */
    int canonical;
    char **then; /* as it was set on this input; NULL for none */

    double offset; /* seconds after input 0 */
    double drift;  /* of its clock against that of input 0 */
    bool offset_known, offset_measured;
    bool offset_set; /* through this input, which need not be the canonical one */
} fwr_camera_input;

/* How the inputs show a sphere that is stitched already. */
typedef enum fwr_stitched_layout {
    FWR_NOT_STITCHED,
    FWR_STITCHED_EAC, /* two tracks, as in a GoPro .360 */
    FWR_STITCHED_EQUIRECT,
    FWR_STITCHED_CUBEMAP,
    FWR_STITCHED_V360_CUBEMAP, /* see fwr_cube_layout */
} fwr_stitched_layout;

struct fwr_camera {
    fwr_log log;
    double fov;   /* degrees, of a dual fisheye; 0 for a rig file or a stitched picture */
    fwr_rig *rig; /* see fwr_camera_info */
    struct fwr_aligner *aligner; /* from fwr_camera_start_align() until its result is taken */
    fwr_recording *recording;    /* of a batch, or NULL */

    fwr_camera_kind named;        /* by the caller, whatever the inputs' metadata says */
    fwr_camera_model model;       /* of the first input */
    bool recognized;              /* `fov` is the model's, since the caller described no lenses */
    bool unknown;                 /* nor is there a model, so the pictures must tell */
    fwr_stitched_layout stitched; /* its parts are the lenses */
    bool found_pair;              /* the caller named one of the two inputs */
    bool found_later_files;       /* the inputs' `then` are not the caller's */

    /* What all decoders share. Its strings are the next two. */
    fwr_decoder_params decoder;
    char *format, *gpx, **options;

    bool has_source;      /* the only input stands for a port, and its `url` is just a name */
    bool inputs_from_rig; /* the caller did not name them, so none may be a URL or a device */
    int input_count;
    fwr_camera_input inputs[FWR_MAX_INPUTS];

    int lens_count;
    int lens_inputs[FWR_MAX_INPUTS];       /* indices of canonical inputs */
    const char *lens_urls[FWR_MAX_INPUTS]; /* as spelled for that lens, by an input or the rig */
};

#endif
