/* A rig's photometry on a CPU with AVX2. */
#ifndef FWR_STAGES_STITCH_PHOTOMETRY_AVX2_H
#define FWR_STAGES_STITCH_PHOTOMETRY_AVX2_H

#include "stages/filter/rows.h"
#include "stages/stitch/photometry/site.h"

#if FWR_HAVE_AVX2
/* As fwr_photometry_site() for every site of a row. */
void fwr_photometry_row_avx2(const fwr_photometry_args *args, int row);
#endif

#endif
