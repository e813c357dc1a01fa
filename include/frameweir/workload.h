/* Chooses the device by the work that it is opened for. Starting and ending CUDA take half a
 * second, in which the CPU has finished a photograph or a short clip. */
#ifndef FRAMEWEIR_WORKLOAD_H
#define FRAMEWEIR_WORKLOAD_H

#include <frameweir/camera.h>

/* All that a process will do with a device: one pipeline from files to encoders. */
typedef struct fwr_workload {
    size_t struct_size;
    /* Set one of these two: what fwr_add_decoder() or fwr_add_camera() will get. */
    const fwr_decoder_params *decoder;
    const fwr_camera *camera;
    /* Ends with NULL. Only `url`, `format`, `codec`, `options` and `live` are read. */
    const fwr_encoder_params *const *encoders;
    /* Of the picture that is encoded. One that is zero keeps the aspect ratio. Default: the size of
     * the input, or of the rig's panorama. */
    int width, height;
    int filters;     /* how many stages lie between, not counting a camera's stitcher */
    bool needs_cuda; /* one of them runs only there */
    char reserved[3];
} fwr_workload;

#define fwr_workload(...) FWR_PARAMS(fwr_workload, __VA_ARGS__)

/* As fwr_device_open(), but FWR_DEVICE_AUTO takes the CPU, and logs that, if its threads should be
 * done before a GPU has started. The estimate comes from the inputs' headers, and nothing is timed.
 * It is not made for a live input or output, an input of unknown length, a job in parts, an encoder
 * that needs a GPU, options for a codec that NVENC may encode, or `params` with an `index` or a
 * `cuda_context`. An input that cannot be read is left for its decoder to report. Keeps nothing,
 * and reads nothing from a pipe. Any thread; blocks on the files' headers, and while the driver
 * starts. */
FWR_API fwr_status fwr_device_open_for(const fwr_device_params *params,
                                       const fwr_workload *workload, fwr_device **device);

#endif
