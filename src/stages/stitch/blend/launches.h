/* The shapes of the CUDA kernels' blocks, which the host and the kernels agree on. */
#ifndef FWR_STAGES_STITCH_BLEND_LAUNCHES_H
#define FWR_STAGES_STITCH_BLEND_LAUNCHES_H

#include "stages/stitch/blend/plan.h"

#define FWR_CELL_THREADS 64
#define FWR_NODE_THREADS 128
#define FWR_GRAFT_THREADS 64

/* A thread tones four by two pixels. */
#define FWR_TONE_WIDTH 4
#define FWR_TONE_THREADS_X 64
#define FWR_TONE_THREADS_Y 4

#endif
