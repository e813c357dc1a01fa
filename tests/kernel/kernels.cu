/* The kernels of these tests, for nvcc and NVRTC alike. */
#include "pixels.h"

#define FOR_THIS_PIXEL(function, args)                         \
    const int x = blockIdx.x * blockDim.x + threadIdx.x;       \
    const int y = blockIdx.y * blockDim.y + threadIdx.y;       \
    if (x < (args)->output.width && y < (args)->output.height) \
    function(args, x, y)

extern "C" __global__ void combine(const __grid_constant__ fwr_kernel_args args) {
    FOR_THIS_PIXEL(combine_pixel, &args);
}

/* With C++ linkage, and blocks smaller than the default. */
__global__ void __launch_bounds__(64) accumulate(fwr_kernel_args args) {
    FOR_THIS_PIXEL(accumulate_pixel, &args);
}

extern "C" __global__ void combine_indirectly(const fwr_kernel_args *args) {
    FOR_THIS_PIXEL(combine_pixel, args);
}

extern "C" __global__ void accumulate_indirectly(const fwr_kernel_args *args) {
    FOR_THIS_PIXEL(accumulate_pixel, args);
}
