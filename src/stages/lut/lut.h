/* The stage that applies a colour lookup table. */
#ifndef FWR_STAGES_LUT_LUT_H
#define FWR_STAGES_LUT_LUT_H

#include "pipeline/stage.h"
#include "stages/lut/table.h"

/* Whether one stage can read `from` and write `to`: their chroma samples lie in the same places,
 * and neither is packed 4:2:2. */
bool fwr_lut_supports(const fwr_format *from, const fwr_format *to);

/* `to` is complete and of the size of `from`. The stage keeps its own copy of the table. */
fwr_status fwr_lut_create(fwr_device *device, const fwr_video *from, const fwr_format *to,
                          const fwr_lut *lut, fwr_stage **stage);

#endif
