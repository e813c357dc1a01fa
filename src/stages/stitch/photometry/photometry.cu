/* A rig's photometry on CUDA, with a thread for each chroma site. */
#include "stages/stitch/photometry/site.h"

extern "C" __global__ void __launch_bounds__(FWR_PHOTOMETRY_THREADS_X *FWR_PHOTOMETRY_THREADS_Y)
    photometry_sites(const __grid_constant__ fwr_photometry_args a) {
    const int column = blockIdx.x * blockDim.x + threadIdx.x;
    const int row = blockIdx.y * blockDim.y + threadIdx.y;

    if (column < a.columns && row < a.rows)
        fwr_photometry_site(&a, column, row);
}
