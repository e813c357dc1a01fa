/* The filters that the library adds by itself. */
#ifndef FWR_API_FILTERS_H
#define FWR_API_FILTERS_H

#include "media/ffmpeg/container.h"

#include <frameweir/pipeline.h>

/* Replaces `*port` with an upright one, unless `container` can store the display matrix instead. */
fwr_status fwr_graph_autorotate(fwr_pipeline *pipeline, const fwr_container *container,
                                fwr_port **port);

#endif
