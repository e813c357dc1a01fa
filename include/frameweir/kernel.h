/* Stages of your own: kernels on the device, and ordinary code on the host.
 *
 * Your functions run with no lock held and the device's CUDA context current, and those of one
 * stage one at a time. They may call CUDA and frameweir; a call that would wait for their own stage
 * is refused. Each returns 0, or anything else to fail the pipeline with FWR_ERR_CALLBACK. One
 * that is called for a frame may also return FWR_DROPPED: the stages that depend on this one then
 * do not get that frame, and the others do. What they are handed is valid only during the call, and
 * `user` must outlive the pipeline. */
#ifndef FRAMEWEIR_KERNEL_H
#define FRAMEWEIR_KERNEL_H

#include <frameweir/kernel_args.h>
#include <frameweir/pipeline.h>

typedef struct fwr_kernel_params {
    size_t struct_size;
    const char *name; /* in messages and traces; default: the file's or the entry's */

    /* The code for the CUDA device is one of `source`, `file`, `module`, `launch` and `graph`. */

    const char *source;         /* CUDA C++, which is compiled with NVRTC and cached on disk */
    const char *file;           /* the path of such source, or of a .ptx, cubin or fat binary */
    const void *module;         /* PTX, a cubin or a fat binary */
    size_t module_size;         /* bytes; may be zero for PTX that ends in a NUL */
    const char *entry;          /* the kernel's name; default, in source and PTX: the only kernel */
    const char *const *options; /* for NVRTC, such as "-DRADIUS=2", ending with NULL */
    unsigned block[3];          /* threads; default 32x8x1 */
    unsigned grid[3];           /* blocks; default: a thread for each pixel of the output */
    size_t shared_size;         /* bytes of dynamic shared memory */

    /* Queues one frame's work on `stream`, a cudaStream_t, and need not wait for it. */
    int (*launch)(void *user, const fwr_kernel_args *args, void *stream);

    /* A cudaGraph_t, which is copied. Each frame is copied into `graph_inputs`, one for each input,
     * and out of `graph_output`; these are device memory that must outlive the pipeline. */
    void *graph;
    const fwr_image *graph_inputs, *graph_output;
    /* Device memory that receives each frame's arguments before the graph runs. A graph that finds
     * its frames there may leave out `graph_inputs` or `graph_output`, and saves those copies. */
    fwr_kernel_args *graph_args;

    /* The implementation for the CPU device, which computes the whole frame. */
    int (*cpu)(void *user, const fwr_kernel_args *args);

    /* The inputs after the first. They may differ in size. */
    fwr_port *const *more_inputs;
    size_t more_input_count;

    fwr_pixel_format format; /* that every input is converted to; default: as each comes */
    fwr_color color;         /* likewise, field by field */
    int width, height;       /* of the output; default, as for the next two: the first input's */
    fwr_pixel_format output_format;
    fwr_color output_color;

    /* Bytes of device memory that start as zeros and last from frame to frame. */
    size_t scratch_size;

    /* Bytes that each frame has its own copy of, and what that starts as (NULL for zeros). Change
     * them with fwr_frame_set_values(), or in `update`, which is called before each frame. */
    const void *values;
    size_t values_size;
    int (*update)(void *user, const fwr_kernel_args *args, void *values);

    /* Called once in fwr_pipeline_start(), to load code and fill the scratch memory. `args` has
     * sizes and strides but no pixels. Work on `stream`, which is NULL on the CPU device, is
     * complete before the first frame. */
    int (*prepare)(void *user, const fwr_kernel_args *args, void *stream);
    void *user;

    /* The output depends on the inputs and values alone, and the scratch memory is only read.
     * Frames may then run concurrently. Otherwise they run one after another, in order. */
    bool pure;
    /* `launch` queues the same work whenever its arguments are the same, so that work may be
     * captured as a CUDA graph and replayed without calling it. */
    bool capture;
    char reserved[6];
} fwr_kernel_params;

#define fwr_kernel_params(...) FWR_PARAMS(fwr_kernel_params, __VA_ARGS__)

/* Adds a filter that runs your code on device frames. None of that code runs before the first real
 * frame, `prepare` aside. The pipeline owns the port.
 * The building thread; blocks while source compiles or a graph is instantiated. */
FWR_API fwr_port *fwr_add_kernel(fwr_pipeline *pipeline, fwr_port *source,
                                 const fwr_kernel_params *params);

/* One frame's work for a host stage. Later releases may add fields at the end. */
typedef struct fwr_host_step {
    const fwr_image *inputs; /* read-only */
    int input_count;
    int reserved;
    /* NULL for a sink. It has the first input's `pts`, `duration` and `tag`, which may be changed,
     * and stale pixels. */
    fwr_image *output;
    int64_t index; /* the frame's number, from 0 */
} fwr_host_step;

typedef struct fwr_host_stage_params {
    size_t struct_size;
    const char *name; /* in messages and traces */

    /* Called for each frame in order, on a thread of the stage's own. It may block. */
    int (*run)(void *user, const fwr_host_step *step);
    /* Optional. Called once on that thread after the last frame of a pipeline that started;
     * `complete` unless it failed or was aborted. */
    int (*finish)(void *user, bool complete);
    void *user;

    /* All as in fwr_kernel_params. */
    fwr_port *const *more_inputs;
    size_t more_input_count;
    fwr_pixel_format format;
    fwr_color color;
    int width, height;
    fwr_pixel_format output_format;
    fwr_color output_color;

    bool sink; /* it has no output */
    char reserved[7];
} fwr_host_stage_params;

#define fwr_host_stage_params(...) FWR_PARAMS(fwr_host_stage_params, __VA_ARGS__)

/* Adds a filter or a sink that runs your function on frames in host memory, on either device. The
 * pipeline owns the port. The building thread; does not block. */
FWR_API fwr_port *fwr_add_host_stage(fwr_pipeline *pipeline, fwr_port *source,
                                     const fwr_host_stage_params *params);

#endif
