/* Makes a stitcher's view path from a file of keyframes. */
#ifndef FWR_API_KEYFRAMES_LOAD_H
#define FWR_API_KEYFRAMES_LOAD_H

#include "base/log.h"
#include "motion/view_path.h"
#include "pipeline/stage.h"

/* `source` is the stage whose timestamps the stitcher's frames have. The caller frees the path,
 * even on failure. */
fwr_status fwr_keyframes_load(const char *file, fwr_projection projection, const fwr_stage *source,
                              const fwr_log *log, fwr_view_path *path);

#endif
