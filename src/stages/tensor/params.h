/* The caller's description of a tensor: checked, completed, and turned into sizes. */
#ifndef FWR_STAGES_TENSOR_PARAMS_H
#define FWR_STAGES_TENSOR_PARAMS_H

#include <frameweir/tensor.h>

/* Copies and checks the caller's params, which may be NULL. The size may still be zero. */
fwr_status fwr_tensor_params_read(fwr_tensor_params *params, const fwr_tensor_params *given);

/* Checks the crop against frames that are shown as `width` x `height`, and fills in the size. */
fwr_status fwr_tensor_params_complete(fwr_tensor_params *params, int width, int height);

/* Fails unless the crop lies inside a frame of that size. */
fwr_status fwr_tensor_crop_check(const fwr_tensor_crop *crop, int width, int height);

int fwr_dtype_bytes(fwr_dtype dtype);

/* The FWR_TENSOR_ format of such a tensor. */
fwr_pixel_format fwr_tensor_pixel_format(const fwr_tensor_params *params);

/* Bytes of one frame's tensor. */
size_t fwr_tensor_bytes(const fwr_tensor_params *params);

/* Describes the tensors at `data`, with `outer_count` dimensions before each one's own three. */
fwr_tensor fwr_tensor_describe(const fwr_tensor_params *params, void *data, fwr_memory memory,
                               const int64_t *outer, int outer_count);

#endif
