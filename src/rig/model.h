/* The lens models of a whole rig: all that is needed to project rays into its images. */
#ifndef FWR_RIG_MODEL_H
#define FWR_RIG_MODEL_H

#include "rig/lens.h"

/* Chroma siting: the first sample lies at `origin`, in luma pixels from the corner, and the others
 * every `step` pixels. All zero for grey. */
typedef struct fwr_sampling {
    int step_x, step_y;
    fwr_xy origin;
} fwr_sampling;

#define FWR_LUMA_SAMPLING ((const fwr_sampling){1, 1, {0.5F, 0.5F}})

typedef struct fwr_rig_model {
    const fwr_lens_model *lenses;
    const float *mask_data; /* the distance fields that the lenses' masks refer to */
    int lens_count, mask_floats;
} fwr_rig_model;

/* `chroma` is the siting of the lenses' images, and `filter_margin` the pixels by which the filter
 * that samples them is wider than bilinear. Nothing of `rig` is kept. Leaves a model that
 * fwr_rig_model_destroy() accepts, even on failure. */
fwr_status fwr_rig_model_create(const fwr_rig *rig, const fwr_sampling *chroma, int filter_margin,
                                fwr_rig_model *model);
void fwr_rig_model_destroy(fwr_rig_model *model);

/* The rectangle around a lens's crop, in pixels. */
typedef struct fwr_lens_bounds {
    fwr_xy first, size;
} fwr_lens_bounds;

fwr_lens_bounds fwr_lens_bounds_of(const fwr_lens_model *model);

#endif
