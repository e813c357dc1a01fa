/* What the stages that paint on frames share: each copies its input, and then paints on the copy.
 */
#ifndef FWR_STAGES_OVERLAY_COMPOSITOR_H
#define FWR_STAGES_OVERLAY_COMPOSITOR_H

#include "stages/filter/filter.h"
#include "stages/overlay/composite.h"

/* Each such stage's struct begins with this one. */
typedef struct fwr_compositor {
    fwr_filter filter;   /* whose kernel is the copy */
    fwr_composite frame; /* without the planes */
    void *data;          /* `device_bytes` of the stage's own, until they are uploaded */
    void *block;         /* the same on the device */
} fwr_compositor;

/* Starts a zeroed one. */
void fwr_compositor_init(fwr_compositor *self, const fwr_stage_ops *ops, fwr_device *device,
                         const fwr_video *from, const char *name);

/* Uploads the data, and finds the `count` kernels of overlay.cu that have these names. */
fwr_status fwr_compositor_prepare(fwr_compositor *self, const char *const *entries, int count,
                                  fwr_function **functions);

void fwr_compositor_destroy(fwr_stage *stage);

fwr_composite fwr_compositor_frame(const fwr_compositor *self, const fwr_step *step);

/* The copy, on the CPU and on CUDA. */
void fwr_compositor_copy(const fwr_compositor *self, fwr_composite *frame);
void fwr_compositor_record_copy(const fwr_compositor *self, const fwr_composite *frame,
                                fwr_launch *launch);

/* Describes a launch of at least that many threads. */
void fwr_compositor_record(const fwr_compositor *self, fwr_function *function, fwr_extent threads,
                           const void *args, size_t args_size, fwr_launch *launch);

#endif
