/* What a warp kernel knows when it is compiled, and where a lane stands in its quad. */
#ifndef FWR_STAGES_STITCH_WARP_VARIANT_CUH
#define FWR_STAGES_STITCH_WARP_VARIANT_CUH

#include "stages/stitch/warp/tile.h"

#define DEVICE static __device__ __forceinline__

#define ALL_LANES 0xffffffffU

enum filter {
    LINEAR,    /* and the plan is not `corrected` */
    CORRECTED, /* linear, and it is */
    CUBIC,
    GENERAL /* whatever the plan has: filtering, photometry and alpha */
};

/* The picture's sites are 1 << SX pixels wide and 1 << SY high. Unless BYTES is 0, both it and the
 * lenses have samples of that size, and interleaved chroma. */
template <int SX_, int SY_, int BYTES_, filter FILTER_> struct variant {
    static constexpr int SX = SX_, SY = SY_, BYTES = BYTES_, PIXELS = 1 << (SX + SY);
    static constexpr int STEP_WIDTH = 2 << SX, STEP_HEIGHT = 2 << SY;
    static constexpr filter FILTER = FILTER_;
    static constexpr int MAX_PLANES = BYTES ? 2 : FILTER == GENERAL && PIXELS == 1 ? 4 : 3;

    DEVICE fwr_coding coding(fwr_coding c) {
        if (BYTES) {
            c.planes = 2, c.bytes = BYTES, c.chroma_scale = fwr_xy_of(0.5F, 0.5F);
            c.codes_per_level = BYTES == 2 ? 4 : 1, c.max_code = BYTES == 2 ? 1023 : 255,
            c.padding = BYTES == 2 ? 6 : 0;
        }
        return c;
    }

    DEVICE bool is_corrected(const fwr_stitch_plan &plan) {
        return FILTER == CORRECTED || (FILTER != LINEAR && plan.corrected);
    }

    DEVICE bool has_alpha(const fwr_stitch_plan &plan) {
        return MAX_PLANES > FWR_ALPHA_PLANE && plan.picture.planes > FWR_ALPHA_PLANE;
    }

    /* The corner of the nth step from (x, y), in pixels from the cell's. */
    DEVICE fwr_xy step_at(int x, int y, int n) {
        return fwr_xy_of((float)x + (float)(n * STEP_WIDTH), (float)y);
    }
};

/* A quad's lanes are two by two. */
DEVICE int quad_x() {
    return threadIdx.x & 1;
}

DEVICE int quad_y() {
    return threadIdx.x >> 1 & 1;
}

#endif
