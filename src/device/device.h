/* The table of operations behind every device.
 *
 * Operations may be called from any thread, whatever CUDA context is current there, and leave that
 * context as it was. None may be called with the scheduler's lock held. Those marked "prepare" may
 * allocate, load or wait for the whole context, so rule 2 allows them only before the first frame.
 *
 * The CPU device does all its work inside the call: it has no streams, fences or kernels, and those
 * entries of its table are NULL. */
#ifndef FWR_DEVICE_DEVICE_H
#define FWR_DEVICE_DEVICE_H

#include "base/thread_pool/thread_pool.h"
#include "frame/frame.h"

#include <frameweir/device.h>

#include <stdatomic.h>

/* On CUDA these are the driver's own handles: CUstream, CUevent, CUmodule, CUfunction. */
typedef struct fwr_stream fwr_stream;
typedef struct fwr_fence fwr_fence;
typedef struct fwr_module fwr_module;
typedef struct fwr_function fwr_function;

/* A list of launches that is cheap to repeat: on CUDA, an instantiated graph. */
typedef struct fwr_replay fwr_replay;

typedef enum fwr_fence_kind {
    FWR_FENCE_POLLED,
    FWR_FENCE_TIMED,   /* also for fence_time */
    FWR_FENCE_SLEEPING /* also for fence_wait, which then does not spin */
} fwr_fence_kind;

/* `rows` rows of `bytes` bytes. Host memory must be pinned. */
typedef struct fwr_copy {
    void *to;
    const void *from;
    size_t to_stride, from_stride;
    size_t bytes, rows;
    fwr_memory to_memory, from_memory;
} fwr_copy;

#define FWR_LAUNCH_ARGS_SIZE 4096

/* One kernel launch as plain data. `args` is the kernel's parameter block, byte for byte; zero its
 * padding, since a replay compares it with the last frame's to see what must be updated. */
typedef struct fwr_launch {
    fwr_function *function;
    unsigned grid[3], block[3];
    unsigned shared_bytes;
    unsigned args_size;
    _Alignas(16) unsigned char args[FWR_LAUNCH_ARGS_SIZE];
} fwr_launch;

/* A texture over one plane: bilinear, clamped, coordinates in elements, values 0
 * to 1. */
typedef struct fwr_texture_desc {
    const void *data;
    size_t stride;
    int width, height;
    int channels;      /* 1, 2 or 4 */
    int channel_bytes; /* 1 or 2 */
} fwr_texture_desc;

typedef struct fwr_device_ops {
    void (*destroy)(fwr_device *device);

    /* Makes the device's context current on one of the library's own threads, permanently. */
    fwr_status (*bind_thread)(fwr_device *device);

    /* Makes it current on any thread, around user code. `leave` takes the result. */
    bool (*enter)(const fwr_device *device);
    void (*leave)(bool entered);

    /* Fails if the device is lost, as after a kernel has crashed. Otherwise
     * it leaves this thread's message alone. */
    fwr_status (*check_lost)(fwr_device *device);

    /* Prepare. Blocks are aligned to FWR_PLANE_ALIGN, and host blocks are pinned. */
    fwr_status (*alloc)(fwr_device *device, fwr_memory memory, size_t size, void **block);
    void (*free)(fwr_device *device, fwr_memory memory, void *block);
    fwr_status (*free_memory)(fwr_device *device, size_t *bytes);

    /* Prepare. Both are complete on return. `from` is ordinary host memory. */
    fwr_status (*write)(fwr_device *device, void *to, const void *from, size_t size);
    fwr_status (*clear)(fwr_device *device, void *block, size_t size);

    /* Prepare. `*pinned` says whether the caller must unpin: memory that is pinned already is left
     * alone.
     */
    fwr_status (*pin)(fwr_device *device, void *start, size_t size, bool *pinned);
    void (*unpin)(fwr_device *device, void *start);

    /* Prepare. Streams never wait for the default stream. */
    fwr_status (*stream_create)(fwr_device *device, bool urgent, fwr_stream **stream);
    void (*stream_destroy)(fwr_device *device, fwr_stream *stream);

    /* Prepare. */
    fwr_status (*fence_create)(fwr_device *device, fwr_fence_kind kind, fwr_fence **fence);
    void (*fence_destroy)(fwr_device *device, fwr_fence *fence);

    fwr_status (*fence_record)(fwr_device *device, fwr_fence *fence, fwr_stream *stream);
    /* Later work on the stream waits for the fence, which must have been recorded (rule 1). */
    fwr_status (*stream_wait_fence)(fwr_device *device, fwr_stream *stream, fwr_fence *fence);
    /* FWR_OK once the work before the fence is complete, FWR_TIMEOUT (with no message) until then.
     */
    fwr_status (*fence_poll)(fwr_device *device, fwr_fence *fence);
    fwr_status (*fence_wait)(fwr_device *device, fwr_fence *fence);
    /* Nanoseconds, on the device's clock, between two timed fences that are complete. */
    fwr_status (*fence_time)(fwr_device *device, fwr_fence *from, fwr_fence *to, int64_t *time);

    fwr_status (*copy)(fwr_device *device, fwr_stream *stream, const fwr_copy *copy);

    /* Prepare. `image` is a fat binary, a cubin, or PTX that ends in a NUL. */
    fwr_status (*module_load)(fwr_device *device, const void *image, fwr_module **module);
    void (*module_unload)(fwr_device *device, fwr_module *module);
    /* Prepare. Loads the function's code and reserves its stack, so its first launch cannot wait.
     */
    fwr_status (*function_get)(fwr_device *device, fwr_module *module, const char *name,
                               fwr_function **function);

    /* Prepare. The percentage of a multiprocessor's shared memory that the function asks for, where
     * the rest is L1 cache. Kernels run side by side best if they agree on it. */
    fwr_status (*function_set_carveout)(fwr_device *device, fwr_function *function, int percent);

    /* Prepare. */
    fwr_status (*texture_create)(fwr_device *device, const fwr_texture_desc *desc,
                                 uint64_t *texture);
    void (*texture_destroy)(fwr_device *device, uint64_t texture);

    fwr_status (*launch)(fwr_device *device, fwr_stream *stream, const fwr_launch *launch);

    /* Prepare. Builds a chain of the launches, and runs none of them. */
    fwr_status (*replay_create)(fwr_device *device, const fwr_launch *launches, int count,
                                fwr_replay **replay);
    void (*replay_destroy)(fwr_device *device, fwr_replay *replay);
    /* Runs the chain. `launches` has the same functions as at creation; all else may differ.
     * NULL repeats the last ones. */
    fwr_status (*replay_launch)(fwr_device *device, fwr_stream *stream, fwr_replay *replay,
                                const fwr_launch *launches);

    /* A named range on this thread, for profilers. */
    void (*range_begin)(const char *name);
    void (*range_end)(void);
} fwr_device_ops;

/* Each back end's own struct begins with this one. */
struct fwr_device {
    const fwr_device_ops *ops;
    fwr_device_info info; /* the back end fills in all but `id`, `name` and `threads` */
    char name[128];
    const struct fwr_interop_ops *interop; /* NULL on the CPU device */

    /* The rest is set by fwr_device_create(). */
    const fwr_device_ops *uncached_ops; /* the back end's table; see cache.h */
    fwr_device_ops own_ops;             /* a copy of it, which `ops` then points to */
    struct fwr_device_cache *cache;
    struct fwr_pending_block *_Atomic pending_blocks; /* see deferred_free.h */
    char id[16];
    fwr_log log;
    fwr_thread_pool *thread_pool;
    bool avx2;
    unsigned fork_generation; /* of the process that opened it */

    /* For the layers above. */
    struct fwr_executor *executor;
    atomic_int references;
    atomic_bool abandoned;             /* see fwr_device_abandon() */
    struct fwr_nvdec_pool *nvdec_pool; /* on CUDA */
    void (*destroy_nvdec_pool)(struct fwr_nvdec_pool *pool);

    /* Zero unless a batch of photographs has opened the device. */
    int photographs, photographs_at_once; /* of the whole batch */
    struct fwr_shared_jpeg *shared_jpeg;  /* on CUDA */
};

static inline bool fwr_device_is_cuda(const fwr_device *device) {
    return device->info.kind == FWR_DEVICE_CUDA;
}

/* A device with no scheduler on it; fwr_device_open() adds that. */
fwr_status fwr_device_create(const fwr_device_params *params, fwr_device **device);
void fwr_device_destroy(fwr_device *device);

/* Whether the device was opened before a fork() of which this process is the child. It has none of
 * the device's threads, and its locks may be held for ever, so every public call asks this first.
 */
bool fwr_device_is_inherited(const fwr_device *device);

/* Fails, with the remedy, if it is inherited. */
fwr_status fwr_device_check_process(const fwr_device *device);

/* Prepare. Copies `data` into a new block on the device, which the caller frees even on failure. */
fwr_status fwr_device_upload(fwr_device *device, const void *data, size_t size, void **block);

fwr_allocator fwr_device_allocator(fwr_device *device);

/* Gives host memory whichever kind is asked for. */
fwr_allocator fwr_device_pinned_allocator(fwr_device *device);

/* Copies the `piece`th of `pieces` bands of an image, on `stream`; on the CPU device, at once. */
typedef struct fwr_image_transfer {
    const fwr_format *format;
    const fwr_image *to, *from;
    fwr_memory to_memory, from_memory;
    bool pooled;       /* pools allocated both, so padding may be copied along */
    int piece, pieces; /* both zero for the whole */
} fwr_image_transfer;

fwr_status fwr_device_transfer(fwr_device *device, fwr_stream *stream,
                               const fwr_image_transfer *transfer);

/* The back ends. */
fwr_status fwr_cpu_device_create(const fwr_device_params *params, fwr_device **device);
fwr_status fwr_cuda_device_create(const fwr_device_params *params, fwr_device **device);

/* Whether CUDA has refused this process because its parent started it before fork(). */
bool fwr_cuda_is_inherited(void);

#endif
