/* The stitcher's passes for processors with AVX2. */
#include "stages/stitch/cpu_loop.h"

#define SLICE(name, work) FWR_TARGET_AVX2 FWR_PASS_SLICE(name, work)

FWR_PASSES(SLICE)

fwr_loop_body_fn *const fwr_pass_slices_avx2[] = {FWR_PASSES(FWR_PASS_SLICE_ENTRY)};
