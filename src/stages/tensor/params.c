/* Checks the params of a tensor, and derives its size and shape. */
#include "stages/tensor/params.h"

#include "base/arith.h"
#include "base/error.h"
#include "base/params.h"

#include <math.h>

static fwr_status check_normalization(const fwr_tensor_params *params) {
    for (int c = 0; c < 3; c++) {
        const float mean = params->mean[c], std = params->std[c];

        if (!isfinite(mean) || (std != 0 && !isnormal(std)))
            return fwr_fail(FWR_ERR_USAGE,
                            "cannot normalise with a mean of %g and a std of %g; give finite "
                            "numbers",
                            mean, std);
        if (params->dtype == FWR_UINT8 && (mean != 0 || (std != 0 && std != 1)))
            return fwr_fail(FWR_ERR_USAGE, "a tensor of uint8 cannot be normalised; use float16 or "
                                           "float32, or leave out mean and std");
    }
    return FWR_OK;
}

fwr_status fwr_tensor_params_read(fwr_tensor_params *params, const fwr_tensor_params *given) {
    FWR_TRY(FWR_READ_PARAMS(params, given));
    FWR_TRY(FWR_CHECK_RESERVED(params->reserved));
    FWR_TRY(FWR_CHECK_RESERVED(params->crop.reserved));
    params->struct_size = sizeof *params;

    if ((unsigned)params->dtype > FWR_FLOAT32 || (unsigned)params->layout > FWR_HWC ||
        (unsigned)params->interpolation > FWR_INTERPOLATION_CUBIC ||
        (unsigned)params->fit > FWR_CENTER_CROP)
        return fwr_fail(FWR_ERR_USAGE, "the tensor has an unknown dtype, layout, interpolation or "
                                       "fit; use the constants of <frameweir/tensor.h>");
    if ((unsigned)params->width > FWR_MAX_SIDE || (unsigned)params->height > FWR_MAX_SIDE)
        return fwr_fail(FWR_ERR_USAGE, "a tensor cannot be %dx%d; each side must be 1 to %d",
                        params->width, params->height, FWR_MAX_SIDE);
    return check_normalization(params);
}

static bool lies_within(int start, int length, int limit) {
    return start >= 0 && start < limit && length >= 0 && length <= limit - start;
}

fwr_status fwr_tensor_crop_check(const fwr_tensor_crop *crop, int width, int height) {
    FWR_TRY(FWR_CHECK_RESERVED(crop->reserved));
    if (lies_within(crop->x, crop->width, width) && lies_within(crop->y, crop->height, height))
        return FWR_OK;
    return fwr_fail(
        FWR_ERR_USAGE,
        "cannot crop %dx%d at %d,%d from a picture of %dx%d; choose a rectangle inside it",
        crop->width, crop->height, crop->x, crop->y, width, height);
}

fwr_status fwr_tensor_params_complete(fwr_tensor_params *params, int width, int height) {
    const fwr_tensor_crop *crop = &params->crop;

    FWR_TRY(fwr_tensor_crop_check(crop, width, height));

    const int64_t across = crop->width ? crop->width : width - crop->x;
    const int64_t down = crop->height ? crop->height : height - crop->y;
    int64_t to_width = params->width, to_height = params->height;

    /* Rounded down, as torchvision does when it is given one side. */
    if (!to_width)
        to_width = to_height ? FWR_MAX(to_height * across / down, 1) : across;
    if (!to_height)
        to_height = FWR_MAX(to_width * down / across, 1);
    if (to_width > FWR_MAX_SIDE || to_height > FWR_MAX_SIDE)
        return fwr_fail(FWR_ERR_USAGE, "a tensor cannot be %lldx%lld; each side must be 1 to %d",
                        (long long)to_width, (long long)to_height, FWR_MAX_SIDE);

    params->width = (int)to_width;
    params->height = (int)to_height;
    return FWR_OK;
}

int fwr_dtype_bytes(fwr_dtype dtype) {
    return dtype == FWR_UINT8 ? 1 : dtype == FWR_FLOAT16 ? 2 : 4;
}

fwr_pixel_format fwr_tensor_pixel_format(const fwr_tensor_params *params) {
    const int first = params->layout == FWR_CHW ? FWR_TENSOR_CHW_U8 : FWR_TENSOR_HWC_U8;

    return (fwr_pixel_format)(first + (int)params->dtype);
}

size_t fwr_tensor_bytes(const fwr_tensor_params *params) {
    return (size_t)params->width * (size_t)params->height * 3 *
           (size_t)fwr_dtype_bytes(params->dtype);
}

fwr_tensor fwr_tensor_describe(const fwr_tensor_params *params, void *data, fwr_memory memory,
                               const int64_t *outer, int outer_count) {
    fwr_tensor tensor = {.data = data,
                         .size = fwr_tensor_bytes(params),
                         .memory = memory,
                         .dtype = params->dtype,
                         .layout = params->layout};

    for (int i = 0; i < outer_count; i++) {
        tensor.shape[tensor.ndim++] = outer[i];
        tensor.size *= (size_t)outer[i];
    }
    if (params->layout == FWR_CHW)
        tensor.shape[tensor.ndim++] = 3;
    tensor.shape[tensor.ndim++] = params->height;
    tensor.shape[tensor.ndim++] = params->width;
    if (params->layout == FWR_HWC)
        tensor.shape[tensor.ndim++] = 3;
    return tensor;
}
