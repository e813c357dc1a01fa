/* A pass as a parallel loop over its items. It is compiled once for each instruction set. */
#ifndef FWR_STAGES_STITCH_CPU_LOOP_H
#define FWR_STAGES_STITCH_CPU_LOOP_H

#include "base/thread_pool/thread_pool.h"
#include "stages/filter/rows.h"
#include "stages/stitch/passes.h"

typedef struct fwr_pass_loop {
    fwr_stitch_args args;
    int items, slice;
    fwr_loop_body_fn *mesh; /* if it is built as it is painted */
} fwr_pass_loop;

/* For FWR_PASSES(): a function NAME_slice for each pass, and the entries of a table of those. */
#define FWR_PASS_SLICE(name, work)                                                            \
    __attribute__((flatten)) static void name##_slice(void *context, int slice, int worker) { \
        const fwr_pass_loop *l = context;                                                     \
        work scratch;                                                                         \
        (void)worker;                                                                         \
        for (int i = slice * l->slice; i < FWR_MIN((slice + 1) * l->slice, l->items); i++)    \
            fwr_pass_##name(&l->args, i, &scratch);                                           \
    }
#define FWR_PASS_SLICE_ENTRY(name, work) name##_slice,

/* By fwr_pass_kind. */
extern fwr_loop_body_fn *const fwr_pass_slices_avx2[];

#endif
