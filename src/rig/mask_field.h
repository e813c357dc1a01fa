/* Rasterises a lens's masks into a signed distance field. */
#ifndef FWR_RIG_MASK_FIELD_H
#define FWR_RIG_MASK_FIELD_H

#include "rig/lens.h"

/* Lays out the field of a lens's include or exclude masks at `*floats`, which it advances. */
fwr_lens_masks fwr_mask_field_place(const fwr_rig *rig, int lens, bool include, int *floats);

/* Fills in that part of `data`. As in Hugin, inside follows the nonzero winding rule. */
fwr_status fwr_mask_field_draw(const fwr_rig *rig, int lens, bool include,
                               const fwr_lens_masks *field, float *data);

#endif
