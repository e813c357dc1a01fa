/* From the user's source, file or module to something that the driver loads. */
#ifndef FWR_STAGES_KERNEL_CODE_H
#define FWR_STAGES_KERNEL_CODE_H

#include "base/bytes.h"

#include <frameweir/kernel.h>

/* The largest source, header or module that is read. */
#define FWR_MAX_CODE_BYTES ((size_t)256 << 20)

/* Either part may be empty. The driver is given the machine code if there is any. */
typedef struct fwr_code {
    fwr_bytes ptx, binary;
} fwr_code;

/* `capability` is the GPU's compute capability. `code` starts zeroed, and is the caller's to free
 * even on failure. */
fwr_status fwr_code_get(const fwr_kernel_params *params, int capability, const fwr_log *log,
                        fwr_code *code);
void fwr_code_free(fwr_code *code);

typedef struct fwr_cuda_source {
    const char *text;
    const char *path;           /* in diagnostics; its folder is searched for includes */
    const char *const *options; /* ending with NULL */
    int input_capacity;         /* FWR_KERNEL_INPUT_ROOM */
} fwr_cuda_source;

/* Compiles with NVRTC, unless the cache on disk has the result. */
fwr_status fwr_compile(const fwr_cuda_source *source, int capability, const fwr_log *log,
                       fwr_code *code);

/* Adds the source, its options and every file that it may include to a cache key. Returns false if
 * those files cannot be determined without compiling. */
bool fwr_cache_key_add_source(fwr_bytes *key, const fwr_cuda_source *source);

typedef struct fwr_signature {
    int parameters;
    size_t size; /* of the last one */
} fwr_signature;

/* Finds the kernel that the user calls `entry`, or with NULL the only one. `symbol` receives its
 * name as the driver knows it. */
fwr_status fwr_ptx_find_entry(const char *ptx, const char *entry, fwr_bytes *symbol,
                              fwr_signature *signature);

#endif
