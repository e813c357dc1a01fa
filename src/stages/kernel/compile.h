/* Compiles CUDA source, through the cache on disk. */
#ifndef FWR_STAGES_KERNEL_COMPILE_H
#define FWR_STAGES_KERNEL_COMPILE_H

#include "stages/kernel/code.h"
#include "stages/kernel/cuda_source.h"

/* Compiles with NVRTC, unless the cache on disk has the result. */
fwr_status fwr_compile(const fwr_cuda_source *source, int capability, const fwr_log *log,
                       fwr_code *code);

#endif
