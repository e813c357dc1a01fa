/* For each tile, a list of the memory that it is the first to read. For the host and CUDA.
 *
 * A texture read that misses the L2 cache holds up all that are behind it. So the painting kernel
 * prefetches what the tiles a little further on will need. A wrong hint only costs time. */
#ifndef FWR_STAGES_STITCH_WARP_HINTS_H
#define FWR_STAGES_STITCH_WARP_HINTS_H

#include "rig/warp/map.h"

#define FWR_LINE_BYTES FWR_WARP_UNIT
#define FWR_HINT_LINES 8
#define FWR_TILE_HINTS 16

/* A hint's two highest bits. */
typedef enum fwr_hint_kind {
    FWR_HINT_NONE,
    FWR_HINT_SOURCE, /* lines one below the other: 6 bits of lens, 8 of column, 16 of row */
    FWR_HINT_ALPHAS, /* lines of the warp that follow each other, by their offset */
    FWR_HINT_LAYER   /* one line of the warp, likewise */
} fwr_hint_kind;

#define FWR_HINT_KIND_SHIFT 30
#define FWR_HINT_VALUE_MASK ((1U << FWR_HINT_KIND_SHIFT) - 1)

typedef struct fwr_hints {
    uint32_t hint[FWR_TILE_HINTS];
} fwr_hints;

typedef struct fwr_hint_args {
    fwr_geometry geometry;
    const fwr_warp *warp;
    fwr_hints *hints;     /* one for each tile */
    int64_t chroma_bytes; /* of an element of the sources' second plane */
} fwr_hint_args;

#endif
