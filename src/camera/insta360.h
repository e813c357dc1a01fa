/* The trailer that Insta360's cameras append to an MP4 (.insv, .lrv) or a JPEG (.insp). */
#ifndef FWR_CAMERA_INSTA360_H
#define FWR_CAMERA_INSTA360_H

#include "camera/source.h"
#include "camera/telemetry.h"

/* False, with no change, if the file does not end as a trailer does. */
bool fwr_insta360_read(fwr_telemetry *t, const fwr_byte_source *file);

#endif
