/* Memory that the caller owns, for frames that outlive a pull: as tensors of another library do,
 * which are freed whenever that library sees fit. Any number of buffers may be held, and each
 * keeps its device open. */
#ifndef FRAMEWEIR_BUFFER_H
#define FRAMEWEIR_BUFFER_H

#include <frameweir/io.h>

typedef struct fwr_buffer fwr_buffer;

/* Turns a pulled frame into a buffer, and describes its pixels in `image`. They stay valid until
 * fwr_buffer_release(), even if the pipeline is destroyed. The frame is the pipeline's again
 * whatever the result.
 *
 * Nothing is copied while the output has fewer than `max_held` - 1 frames in buffers. A further
 * frame is copied, so that the next pull never waits for a release; so is a frame of the caller's
 * own `.buffers`, or one that another output has in a buffer.
 * The holding thread; blocks only for that copy. */
FWR_API fwr_status fwr_frame_keep(fwr_frame *frame, fwr_buffer **buffer, fwr_image *image);

/* Allocates `size` bytes, which the caller owns. On a CUDA device, host memory is pinned.
 * Any thread; blocks on the driver. */
FWR_API fwr_status fwr_buffer_create(fwr_device *device, fwr_memory memory, size_t size,
                                     fwr_buffer **buffer);

/* The buffer's first byte. Any thread; does not block. */
FWR_API void *fwr_buffer_data(const fwr_buffer *buffer);

typedef struct fwr_buffer_write_params {
    size_t struct_size;
    size_t offset;     /* in the buffer, where the rows follow each other with no padding */
    const void *data;  /* on which no stream has writes pending */
    size_t row_size;   /* bytes */
    size_t rows;       /* default 1 */
    size_t stride;     /* of `data`, in bytes; default `row_size` */
    fwr_memory memory; /* of `data` */
    int reserved;
} fwr_buffer_write_params;

#define fwr_buffer_write_params(...) FWR_PARAMS(fwr_buffer_write_params, __VA_ARGS__)

/* Copies rows into a buffer from fwr_buffer_create().
 * Any thread; blocks until the copy is complete. */
FWR_API fwr_status fwr_buffer_write(fwr_buffer *buffer, const fwr_buffer_write_params *params);

/* Says that a cudaStream_t or CUstream uses the buffer; there may be several. The memory is reused
 * only after the work that is on them at the release, so they must last until then.
 * One thread at a time; does not block. */
FWR_API fwr_status fwr_buffer_use_stream(fwr_buffer *buffer, void *stream);

/* Frees a buffer. NULL is ignored. Any thread but the library's own. Blocks on the driver, for all
 * but one of the streams of a frame that was not copied, and if it closes the device. */
FWR_API void fwr_buffer_release(fwr_buffer *buffer);

#endif
