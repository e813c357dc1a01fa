/* Takes decoded frames into tensors: uploads those in host memory, tone-maps HDR, and runs the
 * tensor's kernel. Each of a loader's threads has one. */
#ifndef FWR_API_CLIPS_FRAME_WRITER_H
#define FWR_API_CLIPS_FRAME_WRITER_H

#include "media/decode/clip/reader.h"
#include "pipeline/stage.h"
#include "stages/tensor/writer.h"

/* One frame whose format may change. Its block only grows, since freeing stalls the GPU. */
typedef struct fwr_scratch_frame {
    fwr_device *device;
    fwr_memory memory;
    void *block;
    size_t size;
    fwr_pool pool; /* the frame, laid out in the block */
} fwr_scratch_frame;

typedef struct fwr_frame_writer {
    const fwr_tensor_writer *kernel;
    const fwr_tensor_params *tensor;
    fwr_stream *stream; /* these two are NULL on the CPU device */
    fwr_fence *fence;

    /* Allocated for the first frame that needs them. */
    fwr_scratch_frame pinned, uploaded, tone_mapped;
    fwr_stage *tone_map;
    fwr_format tone_map_from;
    int tone_map_peak;
} fwr_frame_writer;

/* Borrows `kernel` and `tensor`. `writer` is zeroed, and must be closed even after a failure. */
fwr_status fwr_frame_writer_open(fwr_frame_writer *writer, const fwr_tensor_writer *kernel,
                                 const fwr_tensor_params *tensor);
void fwr_frame_writer_close(fwr_frame_writer *writer);

/* Complete on return. `*width` and `*height` become the frame's size as the crop sees it. */
fwr_status fwr_frame_writer_write(fwr_frame_writer *writer, const fwr_clip_frame *frame,
                                  const fwr_tensor_crop *crop, void *to, int *width, int *height);

#endif
