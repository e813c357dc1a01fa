/* Reads the picture of an overlay. */
#ifndef FWR_API_OVERLAY_PICTURE_H
#define FWR_API_OVERLAY_PICTURE_H

#include "base/log.h"
#include "stages/overlay/composite.h"

/* Gives the file's first frame as it is shown, as fwr_sprite_make() does. */
fwr_status fwr_sprite_read(const char *file, const fwr_format *format, float opacity,
                           const fwr_log *log, fwr_sprite *sprite);

#endif
