/* Writes frames into tensors, outside a pipeline too.
 *
 * One writer serves every format, size and kind of tensor, from any number of threads. Writing
 * allocates and loads nothing. It neither tone-maps nor deinterlaces. */
#ifndef FWR_STAGES_TENSOR_WRITER_H
#define FWR_STAGES_TENSOR_WRITER_H

#include "device/device.h"
#include "stages/tensor/params.h"
#include "stages/tensor/plan.h"

typedef struct fwr_tensor_writer {
    fwr_device *device;
    fwr_module *module;
    fwr_function *function;
} fwr_tensor_writer;

/* Prepare: loads the kernel. Leaves a writer that fwr_tensor_writer_close() accepts, as it does a
 * zeroed one. */
fwr_status fwr_tensor_writer_open(fwr_tensor_writer *writer, fwr_device *device);
void fwr_tensor_writer_close(fwr_tensor_writer *writer);

/* Writes the fwr_tensor_bytes() at `to`, which is device memory aligned to one element: in a batch,
 * the start of the frame's slice. `params` have their size. `crop` is NULL for that of the params,
 * and fails unless it lies inside the frame.
 *
 * On CUDA this is one launch on `stream`. On the CPU device it is complete on return. */
fwr_status fwr_tensor_write(const fwr_tensor_writer *writer, fwr_stream *stream,
                            const fwr_tensor_params *params, const fwr_tensor_source *source,
                            const fwr_tensor_crop *crop, void *to);

/* The same for a plan; and on CUDA, the launch that this would make. */
fwr_status fwr_tensor_write_plan(const fwr_tensor_writer *writer, fwr_stream *stream,
                                 fwr_tensor_plan *plan);
void fwr_tensor_record(const fwr_tensor_writer *writer, const fwr_tensor_plan *plan,
                       fwr_launch *launch);

#endif
