/* Which part of a frame goes where in its tensor. */
#ifndef FWR_STAGES_TENSOR_GEOMETRY_H
#define FWR_STAGES_TENSOR_GEOMETRY_H

#include <frameweir/tensor.h>

/* Along one axis, the frame's pixels from `from` on are resized to the tensor's from `to` on. Those
 * overhang the tensor where it crops the centre. Both counts are zero if the crop is empty. */
typedef struct fwr_tensor_span {
    int from, from_count;
    int to, to_count;
} fwr_tensor_span;

typedef struct fwr_tensor_geometry {
    fwr_tensor_span x, y;
} fwr_tensor_geometry;

/* For a frame that is shown as `width` x `height`, to which the crop is clipped. `params` are
 * complete. A flip mirrors the picture within its span. */
fwr_tensor_geometry fwr_tensor_geometry_of(const fwr_tensor_params *params, int width, int height,
                                           const fwr_tensor_crop *crop);

#endif
