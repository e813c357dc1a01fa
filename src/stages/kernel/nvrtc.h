/* NVRTC, opened when the first source is compiled. */
#ifndef FWR_STAGES_KERNEL_NVRTC_H
#define FWR_STAGES_KERNEL_NVRTC_H

#include "stages/kernel/code.h"
#include "stages/kernel/cuda_source.h"

/* Opens the newest release whose code the driver can load, once. The driver must be loaded. */
fwr_status fwr_nvrtc_load(void);

/* Adds what identifies this compiler, and the headers that it is given, to a cache key. */
void fwr_nvrtc_add_to_key(fwr_bytes *key);

/* `warnings` receives the compiler's log for a source that did compile. */
fwr_status fwr_nvrtc_compile(const fwr_cuda_source *source, int capability, fwr_code *code,
                             fwr_bytes *warnings);

#endif
