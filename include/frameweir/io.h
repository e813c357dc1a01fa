/* Frames in and out of a pipeline, from and to the caller's memory.
 *
 *   Memory                        In                          Out
 *   the pool's, pinned; no copy   fwr_borrow(), fwr_submit()  fwr_pull(), fwr_release()
 *   ordinary, any layout          fwr_push()                  fwr_pull_into()
 *   the caller's, pinned once     `.buffers`, then as in the first row
 *   the device's                  `.memory`, then as in the first or second row
 *
 * A timeout of FWR_NO_WAIT makes any of these calls non-blocking. Each returns the pipeline's error
 * once it has failed, and FWR_CANCELLED once it was aborted. */
#ifndef FRAMEWEIR_IO_H
#define FRAMEWEIR_IO_H

#include <frameweir/pipeline.h>

/* A frame of a pool, leased to the caller. */
typedef struct fwr_frame fwr_frame;

typedef struct fwr_input_params {
    size_t struct_size;
    int width, height;
    fwr_pixel_format format;
    fwr_color color;
    fwr_memory memory;
    /* The most frames that the caller fills at once; further calls block. Default: 4, or fewer if
     * memory is short; with `buffers`, all that are free. */
    int max_held;
    int queue; /* frames that may wait for the next stage; default: the pipeline's `depth` */
    fwr_rational frame_rate; /* default 30/1 */
    /* Seconds per unit of `pts`. Without it, frames get the timestamps 0, 1, 2... at `frame_rate`
     * in the order of their arrival, and a frame that brings a `pts` of its own is refused. */
    fwr_rational time_base;
    int reserved;
    /* The caller's own host buffers, to serve as the pool. They are pinned at the start, and must
     * outlive the pipeline. fwr_borrow() then returns whichever is free. */
    const fwr_image *buffers;
    size_t buffer_count;
} fwr_input_params;

#define fwr_input_params(...) FWR_PARAMS(fwr_input_params, __VA_ARGS__)

/* Adds a source that the caller feeds. The building thread; does not block. */
FWR_API fwr_port *fwr_add_input(fwr_pipeline *pipeline, const fwr_input_params *params);

/* Copies `image` into the pipeline. Frames keep the order in which the calls complete.
 *
 * Host memory is the caller's again on return. Device memory is read on `image->stream`, after the
 * work already there, so later work on that stream may overwrite it at once.
 * Any number of threads; blocks up to `timeout` while the pipeline is full. */
FWR_API fwr_status fwr_push(fwr_port *input, const fwr_image *image, fwr_timeout timeout);

/* Lends a free frame to fill in place. Hand it back with fwr_submit() or fwr_release().
 * Any number of threads; blocks up to `timeout` while the pipeline is full. */
FWR_API fwr_status fwr_borrow(fwr_port *input, fwr_timeout timeout, fwr_frame **frame);

/* Submits a borrowed frame; it is the pipeline's again whatever the result. A device frame is used
 * once the work now on its image's `stream` is complete. Any thread; does not block. */
FWR_API fwr_status fwr_submit(fwr_frame *frame);

/* The value that one stage is given for one frame; see `values` in <frameweir/kernel.h>. */
typedef struct fwr_values {
    fwr_port *stage;
    const void *data;
    size_t size;
} fwr_values;

/* Attaches values to a borrowed frame, for the job that it will join. They are copied.
 * The thread that holds the frame; does not block. */
FWR_API fwr_status fwr_frame_set_values(fwr_frame *frame, const fwr_values *values);

/* Copies `image` into a borrowed frame, with its timestamp and tag, as fwr_push() would.
 * The thread that holds the frame; blocks only for the copy. */
FWR_API fwr_status fwr_frame_fill(fwr_frame *frame, const fwr_image *image);

#define FWR_MAX_SIDE_DATA (1 << 20) /* bytes of one frame, in all */

typedef struct fwr_output_params {
    size_t struct_size;
    fwr_pixel_format format; /* default: as it comes */
    fwr_color color;         /* likewise, field by field */
    fwr_memory memory;
    /* The most frames that the caller keeps at once; further calls wait for a release. Default 2.
     */
    int max_held;
    bool any_order; /* frames may come out of order, so that urgent ones need not wait */
    char reserved[7];
    /* The caller's own host buffers, to receive the frames: at least `max_held` + 1. They are
     * pinned at the start, and must outlive the pipeline. */
    const fwr_image *buffers;
    size_t buffer_count;
    /* Ports of FWR_BYTES or of tensors, such as a detector's on another branch. Each frame then
     * comes with what they made in its job; see fwr_frame_side_data(). */
    fwr_port *const *side_data;
    size_t side_data_count;
} fwr_output_params;

#define fwr_output_params(...) FWR_PARAMS(fwr_output_params, __VA_ARGS__)

/* Adds a sink that the caller pulls from. The building thread; does not block. */
FWR_API fwr_port *fwr_add_output(fwr_pipeline *pipeline, fwr_port *source,
                                 const fwr_output_params *params);

/* Lends the next frame, complete and read-only, until fwr_release(). FWR_END after the last.
 * Any number of threads; blocks up to `timeout`. */
FWR_API fwr_status fwr_pull(fwr_port *output, fwr_timeout timeout, fwr_frame **frame);

/* Copies the next frame into the caller's planes, and sets the image's size, format, timestamp and
 * tag. Device memory is written on `image->stream`, so later work on that stream sees the frame.
 * FWR_END after the last. Any number of threads; blocks up to `timeout`, and for the copy. */
FWR_API fwr_status fwr_pull_into(fwr_port *output, fwr_image *image, fwr_timeout timeout);

/* Gives back a pulled frame, or a borrowed one unused. A device frame is reused once the work now
 * on its image's `stream` is complete. NULL is ignored. Any thread; does not block. */
FWR_API void fwr_release(fwr_frame *frame);

/* The frame's pixels, valid while the caller holds it. The holder may set `pts`, `duration`, `tag`
 * and `stream`, which starts as the default stream. The holding thread; does not block. */
FWR_API fwr_image *fwr_frame_image(fwr_frame *frame);

/* A pulled frame's bytes from the `index`th port of its output's `side_data`, or NULL past the
 * last. They are in host memory, aligned to 16, and last while the frame is held. `size` may be
 * NULL. The holding thread; does not block. */
FWR_API const void *fwr_frame_side_data(const fwr_frame *frame, int index, size_t *size);

/* The frame's index in its pool; with `.buffers`, the index of the caller's buffer.
 * The holding thread; does not block. */
FWR_API int fwr_frame_slot(const fwr_frame *frame);

/* A file descriptor for poll(), select() or epoll. It is readable while a push or borrow on this
 * input, or a pull on this output, would not wait. The pipeline owns it: neither read nor close it.
 * -1 on failure. Any thread, after the start; does not block. */
FWR_API int fwr_port_fd(fwr_port *port);

#endif
