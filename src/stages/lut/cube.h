/* Reads .cube files: those of Adobe's Cube LUT specification, and DaVinci Resolve's variant. */
#ifndef FWR_STAGES_LUT_CUBE_H
#define FWR_STAGES_LUT_CUBE_H

#include "stages/lut/table.h"

/* `lut` is zeroed, and must be freed even after a failure. */
fwr_status fwr_cube_read(const char *path, fwr_lut *lut);

#endif
