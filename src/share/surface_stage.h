/* The stages that read frames from a ring of surfaces, and write frames to one. */
#ifndef FWR_SHARE_SURFACE_STAGE_H
#define FWR_SHARE_SURFACE_STAGE_H

#include "share/ring.h"

/* `model` has the ring, the keys, the flags, `sink` and `video`. */
fwr_status fwr_surface_stage_create(const fwr_surface_stage *model, fwr_stage **stage);

#endif
