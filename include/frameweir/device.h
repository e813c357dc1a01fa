/* A device runs pipelines: a CUDA GPU, or the CPU. */
#ifndef FRAMEWEIR_DEVICE_H
#define FRAMEWEIR_DEVICE_H

#include <frameweir/status.h>

typedef struct fwr_device fwr_device;

typedef enum fwr_device_kind {
    FWR_DEVICE_AUTO = 0, /* CUDA if it opens, else the CPU; the log says which and why */
    FWR_DEVICE_CPU = 1,
    FWR_DEVICE_CUDA = 2,
} fwr_device_kind;

typedef struct fwr_device_params {
    size_t struct_size;
    fwr_device_kind kind;
    int index;        /* which CUDA GPU */
    int threads;      /* for CPU kernels and staging copies; default: the cores this process has */
    int copy_engines; /* default: what the GPU reports; 1 puts uploads and downloads in one lane */
    /* The CUcontext to work in, which must outlive the device. Default: the GPU's primary context,
     * which is the one that the CUDA runtime uses. */
    void *cuda_context;
    fwr_log log; /* also the default log of the device's pipelines */
    /* For many short pipelines: keep up to this many bytes of freed device memory, and again of
     * pinned memory, and every loaded kernel, for the next one. Default: none. */
    size_t cache_size;
} fwr_device_params;

#define fwr_device_params(...) FWR_PARAMS(fwr_device_params, __VA_ARGS__)

/* Opens a device, which the caller owns. All pipelines on one device share its copy engines and
 * streams by priority, so open each GPU once. FWR_DEVICE_CUDA never falls back to the CPU.
 * A device does not survive fork(): in the child, calls on it and on all that was made from it fail
 * with FWR_ERR_USAGE, and closing or destroying does nothing.
 * Any thread; blocks while the driver starts. */
FWR_API fwr_status fwr_device_open(const fwr_device_params *params, fwr_device **device);

/* Releases the caller's reference to the device; it closes once its last pipeline is destroyed.
 * NULL is ignored.
 * Any thread but the library's own; blocks while the driver frees. */
FWR_API void fwr_device_close(fwr_device *device);

/* For a process that is about to exit. From now on, destroying pipelines and closing the device
 * complete their files as ever, but leave GPU memory, decoders and the context to the operating
 * system, which is quicker than the driver. They leak if the process goes on. NULL is ignored.
 * Any thread; does not block. */
FWR_API void fwr_device_abandon(fwr_device *device);

typedef struct fwr_device_info {
    size_t struct_size;
    fwr_device_kind kind; /* never FWR_DEVICE_AUTO */
    int index;
    const char *id;   /* "cpu" or "cuda:0"; like `name`, it lasts as long as the device */
    const char *name; /* the GPU's name, or the CPU's instruction set */
    int threads;
    int copy_engines;       /* 0 on the CPU */
    int compute_capability; /* 90 for 9.0; 0 on the CPU */
    int integrated;         /* 1 if the GPU shares the host's memory */
    size_t memory;          /* bytes */
    void *cuda_context;
} fwr_device_info;

#define fwr_device_info(...) FWR_PARAMS(fwr_device_info, __VA_ARGS__)

/* Fills `info`, whose `struct_size` the caller has set. Any thread; does not block. */
FWR_API fwr_status fwr_device_describe(const fwr_device *device, fwr_device_info *info);

/* The number of CUDA GPUs; when it is 0, fwr_last_error() says why.
 * Any thread; blocks while the driver starts. */
FWR_API int fwr_cuda_device_count(void);

#endif
