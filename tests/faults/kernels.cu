/* The kernel of the fault tests. */
#include <frameweir/kernel_args.h>

/* Copies the first plane, and crashes on the frame whose number is its value. */
extern "C" __global__ void crash_kernel(const __grid_constant__ fwr_kernel_args args) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x;
    const int y = blockIdx.y * blockDim.y + threadIdx.y;

    if (args.index == *FWR_VALUES(long long, args))
        *(volatile int *)args.output.data[3] = 1;
    if (x < args.output.width && y < args.output.height) {
        unsigned char *row = FWR_ROW(unsigned char, args.output, 0, y);

        row[x] = FWR_ROW(unsigned char, args.input[0], 0, y)[x];
    }
}
