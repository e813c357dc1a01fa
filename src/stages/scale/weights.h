/* The weights of the bicubic filter along one axis. */
#ifndef FWR_STAGES_SCALE_WEIGHTS_H
#define FWR_STAGES_SCALE_WEIGHTS_H

#include "stages/filter/filter.h"
#include "stages/scale/plan.h"

/* One channel along one axis of a resize. The picture's edges map to its edges, and the channel
 * keeps its siting. */
typedef struct fwr_resampling {
    int from_pixels, to_pixels;
    fwr_grid grid;
} fwr_resampling;

/* The axis with its counts, and no tables yet. */
fwr_scale_axis fwr_scale_axis_of(const fwr_resampling *resampling);

size_t fwr_scale_tables_size(const fwr_scale_axis *axis);

/* Writes the axis's tables into zeroed `memory`, and points the axis at `device_address`, where
 * they will be copied. */
void fwr_scale_tables_make(const fwr_resampling *resampling, fwr_scale_axis *axis, void *memory,
                           const void *device_address);

/* The weights that every sample has when the axis is halved. */
void fwr_halving_weights(const fwr_resampling *resampling, float weights[FWR_HALVE_TAPS],
                         uint32_t pairs[FWR_HALVE_TAPS / 2]);

#endif
