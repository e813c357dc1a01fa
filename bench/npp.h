/* NPP's remap, opened at run time. */
#ifndef BENCH_NPP_H
#define BENCH_NPP_H

#include "remap.h"

/* Skips the benchmark if NPP is not installed. Call it after gpu_open(). */
void npp_open(void);

/* Bilinear, with nppiRemap_8u_C1R_Ctx. */
plane_remapper npp_remap;

#endif
