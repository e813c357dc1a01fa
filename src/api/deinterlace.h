/* Deinterlaces frames before a stage that would mix their fields. */
#ifndef FWR_API_DEINTERLACE_H
#define FWR_API_DEINTERLACE_H

#include <frameweir/pipeline.h>

/* Leaves in `*port` one that has no frame that is tagged as interlaced. */
fwr_status fwr_graph_deinterlace(fwr_pipeline *pipeline, fwr_port **port);

/* Also deinterlaces the frames that are not tagged. */
fwr_status fwr_graph_deinterlace_all(fwr_pipeline *pipeline, fwr_port **port);

#endif
