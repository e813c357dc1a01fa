/* The part of a compiled kernel's cache key that depends on the user's source. */
#ifndef FWR_STAGES_KERNEL_CACHE_KEY_H
#define FWR_STAGES_KERNEL_CACHE_KEY_H

#include "base/bytes.h"
#include "stages/kernel/cuda_source.h"

/* Adds the source, its options and every file that it may include to a cache key. Returns false if
 * those files cannot be determined without compiling. */
bool fwr_cache_key_add_source(fwr_bytes *key, const fwr_cuda_source *source);

#endif
