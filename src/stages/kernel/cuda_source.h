/* CUDA source as NVRTC and the cache key take it. */
#ifndef FWR_STAGES_KERNEL_CUDA_SOURCE_H
#define FWR_STAGES_KERNEL_CUDA_SOURCE_H

#include <stddef.h>

/* The largest source, header or module that is read. */
#define FWR_MAX_CODE_BYTES ((size_t)256 << 20)

typedef struct fwr_cuda_source {
    const char *text;
    const char *path;           /* in diagnostics; its folder is searched for includes */
    const char *const *options; /* ending with NULL */
    int input_capacity;         /* FWR_KERNEL_INPUT_ROOM */
} fwr_cuda_source;

#endif
