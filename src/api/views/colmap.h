/* Describes views as a rig of COLMAP 3.12 and later. */
#ifndef FWR_API_VIEWS_COLMAP_H
#define FWR_API_VIEWS_COLMAP_H

#include "api/views/layout.h"
#include "base/bytes.h"

#define FWR_COLMAP_RIG_FILE "rig_config.json"

/* Appends that file's text, for views of this size in folders that have their names. */
fwr_status fwr_colmap_rig_print(const fwr_view_layout *layout, int width, int height,
                                fwr_bytes *text);

#endif
