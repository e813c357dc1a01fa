/* Loads clips for a model: chosen frames of many videos, of any mix of sizes and codecs, as dense
 * batches in device memory. Several clips are decoded at once, and leave in the order they came. */
#ifndef FRAMEWEIR_CLIPS_H
#define FRAMEWEIR_CLIPS_H

#include <frameweir/decoder.h>
#include <frameweir/tensor.h>

typedef struct fwr_clip_loader fwr_clip_loader;
typedef struct fwr_clip_batch fwr_clip_batch;

typedef struct fwr_clip_loader_params {
    size_t struct_size;
    const fwr_tensor_params *tensor; /* of each frame; its width and its height must be set */
    int frames;                      /* in each clip; default 1 */
    int batch;                       /* clips in each batch; default 1 */
    /* Clips that are decoded at once. Default: two for each NVDEC engine, or in software one for
     * each of the device's threads. */
    int max_decoders;
    /* Batches that are loaded ahead of the caller. Default: enough to keep the decoders busy. */
    int prefetch;
    bool software; /* decode on the CPU even where NVDEC could */
    char reserved[7];
    fwr_log log; /* default: the device's */
} fwr_clip_loader_params;

#define fwr_clip_loader_params(...) FWR_PARAMS(fwr_clip_loader_params, __VA_ARGS__)

/* Creates a loader, which the caller owns and which keeps the device open. Any thread; blocks while
 * it allocates the batches. */
FWR_API fwr_status fwr_clip_loader_create(fwr_device *device, const fwr_clip_loader_params *params,
                                          fwr_clip_loader **loader);

/* Abandons the clips that were not pulled. Batches that the caller holds stay valid. NULL is
 * ignored. No other call on the loader may be in progress; blocks while its threads end. */
FWR_API void fwr_clip_loader_destroy(fwr_clip_loader *loader);

typedef struct fwr_clip {
    size_t struct_size;
    const char *url;       /* a file, as for a decoder; or with `bytes`, an optional name */
    fwr_input_bytes bytes; /* must last until the clip's batch is pulled, or the loader destroyed */
    /* Frame numbers from 0, as many as the loader's `frames`, in any order. They may repeat. */
    const int64_t *frames;
    size_t frame_count;
    const fwr_tensor_crop *crop; /* of all its frames; default: that of the loader's tensor */
    uint64_t tag;                /* the caller's own */
} fwr_clip;

#define fwr_clip(...) FWR_PARAMS(fwr_clip, __VA_ARGS__)

/* Queues a clip. Whether it can be read shows in its batch. Any number of threads; blocks up to
 * `timeout` while `prefetch` batches are full and not yet pulled. So one thread can add with
 * FWR_NO_WAIT until FWR_TIMEOUT, pull a batch, and repeat. */
FWR_API fwr_status fwr_clip_loader_add(fwr_clip_loader *loader, const fwr_clip *clip,
                                       fwr_timeout timeout);

/* Says that no more clips follow, so the last batch leaves even if it is not full. Adding another
 * clip begins anew, as for the next epoch. Any thread; does not block. */
FWR_API fwr_status fwr_clip_loader_end(fwr_clip_loader *loader);

/* Lends the next batch, complete, until fwr_clip_batch_release(). FWR_END after the last. The
 * caller may hold any number; beyond two, the loader allocates more. Any number of threads; blocks
 * up to `timeout`. */
FWR_API fwr_status fwr_clip_loader_pull(fwr_clip_loader *loader, fwr_timeout timeout,
                                        fwr_clip_batch **batch);

/* The batch's clips x frames x the three dimensions of a frame. The holder may write to it. Any
 * thread; does not block. */
FWR_API fwr_status fwr_clip_batch_tensor(const fwr_clip_batch *batch, fwr_tensor *tensor);

/* Its pointers last as long as the batch is held. */
typedef struct fwr_clip_info {
    size_t struct_size;
    uint64_t tag;
    const char *url;       /* "" for bytes with no name */
    const char *error;     /* why it failed; else "" */
    const double *seconds; /* the timestamp of each of its frames; NaN if it failed */
    int width, height; /* of its frames as they are shown, for fwr_tensor_map(); 0 if it failed */
} fwr_clip_info;

#define fwr_clip_info(...) FWR_PARAMS(fwr_clip_info, __VA_ARGS__)

/* The result of the batch's `index`th clip: FWR_OK, or its failure, with a message that names the
 * file. A clip that failed is all zeros in the tensor. Either way this fills `info`, which may be
 * NULL and whose `struct_size` the caller has set. Any thread; does not block. */
FWR_API fwr_status fwr_clip_batch_result(const fwr_clip_batch *batch, int index,
                                         fwr_clip_info *info);

/* Gives a batch back. On CUDA it is reused once the work now on `stream`, a cudaStream_t, CUstream
 * or FWR_NO_STREAM, is complete. A NULL batch is ignored. Any thread; does not block, unless the
 * loader has been destroyed and the driver has to free the batch. */
FWR_API void fwr_clip_batch_release(fwr_clip_batch *batch, void *stream);

#endif
