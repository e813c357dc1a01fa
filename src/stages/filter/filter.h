/* What the built-in filters share as stages: one input, and one CUDA launch or one parallel loop on
 * the thread pool. */
#ifndef FWR_STAGES_FILTER_FILTER_H
#define FWR_STAGES_FILTER_FILTER_H

#include "pipeline/stage.h"
#include "stages/filter/sample.h"

/* Each filter's own struct begins with this one. */
typedef struct fwr_filter {
    fwr_stage stage;
    fwr_module *module;
    fwr_function *function;
} fwr_filter;

/* Starts a zeroed filter whose output is like its input, `from`. */
void fwr_filter_init(fwr_filter *filter, const fwr_stage_ops *ops, fwr_device *device,
                     const fwr_video *from);

/* Loads the kernel `entry` of the fat binary `kernels`. Does nothing on the CPU device. */
fwr_status fwr_filter_load(fwr_filter *filter, const void *kernels, const char *entry);

/* Unloads the kernel and frees the filter. */
void fwr_filter_destroy(fwr_stage *stage);

typedef struct fwr_extent {
    int x, y;
} fwr_extent;

/* Describes a launch of the filter's kernel, whose one parameter is the struct `args`. */
void fwr_filter_record(const fwr_filter *filter, fwr_extent grid, fwr_extent block,
                       const void *args, size_t args_size, fwr_launch *launch);

fwr_planes fwr_planes_of(const fwr_frame *frame);
fwr_bands fwr_bands_of(const fwr_format *format, int rows);
fwr_sample_type fwr_sample_type_of(fwr_pixel_format pixel);

/* Whether luma and chroma of different sizes share a plane, as in YUYV. */
bool fwr_is_packed_422(fwr_pixel_format pixel);

/* The samples of one channel along one axis: the nth lies at (n << shift) + offset, in pixels. */
typedef struct fwr_grid {
    int shift;
    double offset;
} fwr_grid;

/* For formats without subsampled chroma, these are the grids of the pixels. */
fwr_grid fwr_chroma_columns(const fwr_format *format);
fwr_grid fwr_chroma_rows(const fwr_format *format);

#endif
