/* The one argument of your kernel, for device and host code alike:
 *
 *     extern "C" __global__ void blur(const __grid_constant__ fwr_kernel_args args)
 *
 * Source that frameweir compiles has this header already; with nvcc, include it. The layout is
 * fixed, so compiled kernels keep working, and later releases only give meaning to `reserved`. */
#ifndef FRAMEWEIR_KERNEL_ARGS_H
#define FRAMEWEIR_KERNEL_ARGS_H

#define FWR_KERNEL_MAX_INPUTS 32
#define FWR_KERNEL_MAX_VALUES 512 /* bytes */

/* Smaller arguments launch faster, so device code may leave out the end of `input`. frameweir does
 * that for source that it compiles. Host code is always handed the whole struct. */
#ifndef FWR_KERNEL_INPUT_ROOM
#define FWR_KERNEL_INPUT_ROOM FWR_KERNEL_MAX_INPUTS
#endif

typedef struct fwr_kernel_image {
    unsigned char *data[4];
    int stride[4];                       /* bytes */
    int width, height;                   /* pixels */
    int format;                          /* a fwr_pixel_format */
    unsigned char matrix, range, siting; /* as in fwr_color */
    unsigned char reserved;
} fwr_kernel_image;

typedef struct fwr_kernel_args {
    /* Starts with stale pixels, so write every one. */
    fwr_kernel_image output;

    /* These four are zero for a kernel that is `pure` or captured. */
    long long index;        /* the frame's number, from 0 */
    long long pts;          /* of the first input */
    double time;            /* the same in seconds */
    unsigned long long tag; /* of the first input */

    void *scratch;
    unsigned long long scratch_size;
    int input_count;
    int values_size;
    unsigned char reserved[136];

    /* This frame's values; see FWR_VALUES(). */
    unsigned char values[FWR_KERNEL_MAX_VALUES] __attribute__((aligned(16)));

    /* Other stages may be reading these, so never write to them. */
    fwr_kernel_image input[FWR_KERNEL_INPUT_ROOM];
} fwr_kernel_args;

/* The start of row `y` of one plane of a fwr_kernel_image, as a pointer to `type`. */
#define FWR_ROW(type, image, plane, y) \
    ((type *)((image).data[plane] + (long long)(y) * (image).stride[plane]))

/* The values of a fwr_kernel_args, as a pointer to `type`. */
#define FWR_VALUES(type, args) ((const type *)(const void *)(args).values)

#endif
