/* Turns pictures as their recording says that they are shown. */
#ifndef FWR_API_UPRIGHT_H
#define FWR_API_UPRIGHT_H

#include "media/ffmpeg/container.h"

#include <frameweir/pipeline.h>

/* Replaces `*port` with one that is upright, unless `container` can tag the turn instead. */
fwr_status fwr_graph_autorotate(fwr_pipeline *pipeline, const fwr_container *container,
                                fwr_port **port);

#endif
