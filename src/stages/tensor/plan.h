/* One frame's way into a tensor as plain data, which the CPU and CUDA kernels both follow.
 *
 * Both work in the frame's stored orientation, and rotate or flip only in where they write. They
 * convert to RGB and filter vertically, a chunk of the frame's columns at a time, and then filter
 * those sums horizontally. Weights are computed where they are used, so no table is uploaded. */
#ifndef FWR_STAGES_TENSOR_PLAN_H
#define FWR_STAGES_TENSOR_PLAN_H

#include "stages/convert/sample_layout.h"

typedef struct fwr_tensor_axis {
    int count;            /* of the tensor's pixels */
    int first, end;       /* those that show the picture; the others are filled */
    int origin;           /* where the picture starts, which may be before the tensor does */
    int from, from_count; /* the frame's pixels that are read */
    float scale;          /* the frame's pixels to one of the tensor */
    float support;        /* the filter's radius, in the frame's pixels */
    float inverse_width;  /* takes those to the filter's own unit */

    /* Chroma sample n lies at pixel (n << chroma_shift) + chroma_offset. */
    int chroma_shift, chroma_count;
    float chroma_offset;

    ptrdiff_t step; /* bytes from one of the tensor's pixels to the next; may be negative */
} fwr_tensor_axis;

typedef struct fwr_tensor_plan {
    fwr_planes from;
    fwr_sample_layout layout; /* grey has its one channel three times */
    float matrix[3][4];       /* from code values to the tensor's channels, from 0 to 1 */
    int bicubic;

    fwr_tensor_axis x, y;

    uint8_t *to; /* the first channel of pixel (0, 0) */
    ptrdiff_t channel_step;
    int element_bytes; /* 1 for uint8, 2 for float16, 4 for float32 */
    float gain[3], bias[3];
    float fill[3]; /* from 0 to 1 */
} fwr_tensor_plan;

#ifndef __CUDACC__
#include "frame/format.h"

#include <frameweir/tensor.h>

/* A frame in the device's memory. */
typedef struct fwr_tensor_source {
    const fwr_format *format; /* complete */
    const fwr_image *image;   /* only its planes and strides are read */
    /* How it is shown, unless the tensor takes it as stored: mirrored left to right, and then
     * rotated clockwise by 0, 90, 180 or 270 degrees. */
    bool mirror;
    int degrees;
} fwr_tensor_source;

/* The size in which the tensor's crop sees the frame. */
void fwr_tensor_source_size(const fwr_tensor_params *params, const fwr_tensor_source *source,
                            int *width, int *height);

/* `params` are complete. The crop is clipped to the frame. The plan's padding is zeroed. */
void fwr_tensor_plan_make(const fwr_tensor_params *params, const fwr_tensor_source *source,
                          const fwr_tensor_crop *crop, void *to, fwr_tensor_plan *plan);
#endif

#endif
