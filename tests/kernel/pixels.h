/* What the tests' kernels compute for one pixel of a grey picture, for CUDA and C alike. */
#ifndef TESTS_KERNEL_PIXELS_H
#define TESTS_KERNEL_PIXELS_H

#include <frameweir/kernel_args.h>

#ifdef __CUDACC__
#define PIXEL static __device__ __forceinline__
#else
#define PIXEL static inline
#endif

/* Weighs input i by i + 1, repeating small ones, and adds all else that a kernel is told: the
 * frame's index, its value, and the first byte of the scratch memory. */
PIXEL void combine_pixel(const fwr_kernel_args *args, int x, int y) {
    long long sum = args->index + *FWR_VALUES(int, *args);

    if (args->scratch)
        sum += *(const unsigned char *)args->scratch;
    for (int i = 0; i < args->input_count; i++)
        sum += (i + 1) * FWR_ROW(unsigned char, args->input[i], 0,
                                 y % args->input[i].height)[x % args->input[i].width];
    FWR_ROW(unsigned char, args->output, 0, y)[x] = (unsigned char)sum;
}

/* Counts its runs and sums the frames so far, in a byte of scratch memory for each pixel. */
PIXEL void accumulate_pixel(const fwr_kernel_args *args, int x, int y) {
    unsigned char *total = (unsigned char *)args->scratch + y * args->output.width + x;

    *total += FWR_ROW(unsigned char, args->input[0], 0, y)[x] + 1;
    FWR_ROW(unsigned char, args->output, 0, y)[x] = *total;
}

#endif
