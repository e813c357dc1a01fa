/* Frames as dense tensors for a model. One kernel converts to RGB, crops, resizes, letterboxes and
 * normalises. Its result is that of fwr_add_convert() followed by torchvision's resized_crop() with
 * antialiasing, without their rounding in between. Alpha is ignored, and pixels count as square. */
#ifndef FRAMEWEIR_TENSOR_H
#define FRAMEWEIR_TENSOR_H

#include <frameweir/io.h>

typedef enum fwr_dtype {
    FWR_UINT8 = 0,   /* 0 to 255 */
    FWR_FLOAT16 = 1, /* 0 to 1, before `mean` and `std` */
    FWR_FLOAT32 = 2, /* likewise */
} fwr_dtype;

typedef enum fwr_tensor_layout {
    FWR_CHW = 0, /* 3 x height x width */
    FWR_HWC = 1, /* height x width x 3 */
} fwr_tensor_layout;

/* What happens to a picture whose aspect ratio is not the tensor's. */
typedef enum fwr_tensor_fit {
    FWR_STRETCH = 0,
    FWR_LETTERBOX = 1,   /* all of it is kept, in the middle, with `fill` around it */
    FWR_CENTER_CROP = 2, /* it covers the tensor, and what overhangs is cut off */
} fwr_tensor_fit;

/* The part of a frame that becomes the tensor, in pixels of the frame as it is shown. Zeros stand
 * for all of it. Its layout is fixed. */
typedef struct fwr_tensor_crop {
    int x, y;
    int width, height; /* default: up to the right and the bottom edge */
    bool flip;         /* then swap left and right */
    char reserved[3];
} fwr_tensor_crop;

typedef struct fwr_tensor_params {
    size_t struct_size;
    /* Default: those of `crop`. If one of them is zero, it keeps the aspect ratio. */
    int width, height;
    fwr_dtype dtype;
    fwr_tensor_layout layout;
    fwr_interpolation interpolation; /* Pillow's bilinear or bicubic; both widen when shrinking */
    fwr_tensor_fit fit;
    fwr_tensor_crop crop; /* of frames that have none of their own; it must lie inside them */
    /* Floats become (value - mean) / std. These and `fill` are in the tensor's channel order. A
     * `std` of zero means 1. */
    float mean[3], std[3];
    uint8_t fill[3]; /* from 0 to 255; it is normalised as the picture is */
    bool bgr;        /* blue comes first */
    bool as_stored;  /* ignore the input's rotation */
    bool keep_hdr;   /* do not tone-map PQ and HLG */
    char reserved[6];

    /* Optional, for fwr_add_tensor(). May change each frame's crop, under the rules for the
     * functions of <frameweir/kernel.h>. `index` counts frames from 0. */
    int (*update)(void *user, int64_t index, int64_t pts, fwr_tensor_crop *crop);
    void *user;
} fwr_tensor_params;

#define fwr_tensor_params(...) FWR_PARAMS(fwr_tensor_params, __VA_ARGS__)

/* Adds the stage that makes each frame a tensor, in one of the FWR_TENSOR_ formats. Only outputs,
 * kernels and host stages take those. Its values, for fwr_frame_set_values(), are one
 * fwr_tensor_crop. A frame's own crop is clipped to the frame; if nothing is left, the tensor is
 * all `fill`. The pipeline owns the port. The building thread; does not block. */
FWR_API fwr_port *fwr_add_tensor(fwr_pipeline *pipeline, fwr_port *source,
                                 const fwr_tensor_params *params);

#define FWR_MAX_DIMS 5

/* A dense array in row-major order. The struct owns nothing, and its layout is fixed. */
typedef struct fwr_tensor {
    void *data;
    size_t size; /* bytes */
    fwr_memory memory;
    fwr_dtype dtype;
    fwr_tensor_layout layout; /* of the last three dimensions */
    int ndim;
    int64_t shape[FWR_MAX_DIMS];
} fwr_tensor;

/* Describes a frame that was pulled from a tensor's output. The holding thread; does not block. */
FWR_API fwr_status fwr_frame_tensor(const fwr_frame *frame, fwr_tensor *tensor);

/* Takes a point of a tensor to the frame that it was made from: x * scale_x + offset_x, and
 * likewise for y. (0, 0) is the top left corner of both. Its layout is fixed. */
typedef struct fwr_tensor_mapping {
    double scale_x, scale_y, offset_x, offset_y;
} fwr_tensor_mapping;

/* The mapping for a frame that is shown as `width` x `height`, to place a model's results in it.
 * `crop` is the frame's own, or NULL. Any thread; does not block. */
FWR_API fwr_status fwr_tensor_map(const fwr_tensor_params *params, int width, int height,
                                  const fwr_tensor_crop *crop, fwr_tensor_mapping *mapping);

#endif
