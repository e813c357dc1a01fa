/* Gathers frames of many pipelines into dense batches for a model.
 *
 * Each camera has a pipeline of its own, which ends in fwr_add_to_batcher(). So sources come and
 * go, stall and fail by themselves. A batch is due when enough frames wait, when one has waited
 * `max_delay`, or when no source has room for more. The sources take turns in it, and each one's
 * frames keep their order. */
#ifndef FRAMEWEIR_BATCHER_H
#define FRAMEWEIR_BATCHER_H

#include <frameweir/tensor.h>

typedef struct fwr_batcher fwr_batcher;
typedef struct fwr_frame_batch fwr_frame_batch;

typedef struct fwr_batcher_params {
    size_t struct_size;
    const fwr_tensor_params *tensor; /* of each frame; with a width and a height, and no `update` */
    int batch;                       /* the most frames in a batch, up to 4096; default 1 */
    int reserved;
    fwr_timeout max_delay; /* default 20 ms; FWR_FOREVER for none */
} fwr_batcher_params;

#define fwr_batcher_params(...) FWR_PARAMS(fwr_batcher_params, __VA_ARGS__)

/* Creates a batcher, which the caller owns and which keeps the device open. Any thread; blocks
 * while it allocates the batches. */
FWR_API fwr_status fwr_batcher_create(fwr_device *device, const fwr_batcher_params *params,
                                      fwr_batcher **batcher);

/* Pipelines that still feed it go on, and drop their frames. Batches that the caller holds stay
 * valid. NULL is ignored. No other call on the batcher may be in progress. Any thread but a
 * stage's; blocks while the driver frees. */
FWR_API void fwr_batcher_destroy(fwr_batcher *batcher);

typedef struct fwr_batcher_source_params {
    size_t struct_size;
    fwr_batcher *batcher;        /* on the pipeline's device */
    uint64_t tag;                /* the caller's own; comes back with each of its frames */
    const fwr_tensor_crop *crop; /* default: that of the batcher's tensor */
    /* Frames of this source that may wait for a batch, up to 1024. Default: 2 if it is live, else a
     * whole batch. */
    int queue;
    /* When its queue is full, drop the oldest frame rather than wait. A source with a live decoder
     * always does. */
    bool live;
    char reserved[3];
} fwr_batcher_source_params;

#define fwr_batcher_source_params(...) FWR_PARAMS(fwr_batcher_source_params, __VA_ARGS__)

/* Adds a sink that makes tensors of `source` for a batcher, which may be in use. The pipeline ends
 * once its last frames are pulled; aborting or destroying it takes them back at once. The pipeline
 * owns the port. The building thread; does not block. */
FWR_API fwr_port *fwr_add_to_batcher(fwr_pipeline *pipeline, fwr_port *source,
                                     const fwr_batcher_source_params *params);

/* Lends the next batch, complete, until fwr_frame_batch_release(). It has at least one frame.
 * FWR_END if all the sources so far have ended, which their pipelines explain; more may be added
 * after that. The caller may hold any number of batches; beyond three, the batcher allocates more.
 * Any number of threads; blocks up to `timeout`, and for the copy. */
FWR_API fwr_status fwr_batcher_pull(fwr_batcher *batcher, fwr_timeout timeout,
                                    fwr_frame_batch **batch);

/* The batch's frames x the three dimensions of a frame, in device memory. The holder may write to
 * it. Any thread; does not block. */
FWR_API fwr_status fwr_frame_batch_tensor(const fwr_frame_batch *batch, fwr_tensor *tensor);

typedef struct fwr_batched_frame {
    size_t struct_size;
    uint64_t source; /* the `tag` of its source */
    uint64_t tag;    /* the frame's own */
    int64_t index;   /* its number in its pipeline, from 0 */
    int64_t pts;
    fwr_rational time_base; /* seconds per unit of `pts` */
    int64_t dropped;        /* frames that its source's queue lost just before it */
    int width, height;      /* of the frame as it is shown, for fwr_tensor_map() */
} fwr_batched_frame;

#define fwr_batched_frame(...) FWR_PARAMS(fwr_batched_frame, __VA_ARGS__)

/* Fills `frame`, whose `struct_size` the caller has set, for the batch's `index`th frame. FWR_END
 * past the last. Any thread; does not block. */
FWR_API fwr_status fwr_frame_batch_describe(const fwr_frame_batch *batch, int index,
                                            fwr_batched_frame *frame);

/* Gives a batch back. On CUDA it is reused once the work now on `stream`, a cudaStream_t, CUstream
 * or FWR_NO_STREAM, is complete. A NULL batch is ignored. Any thread; does not block, unless the
 * batcher has been destroyed and the driver has to free it. */
FWR_API void fwr_frame_batch_release(fwr_frame_batch *batch, void *stream);

#endif
