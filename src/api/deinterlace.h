/* Deinterlaces frames before a stage that would mix their fields. */
#ifndef FWR_API_DEINTERLACE_H
#define FWR_API_DEINTERLACE_H

#include <frameweir/pipeline.h>

/* Replaces `*port` with a progressive one, if it has a field order. */
fwr_status fwr_graph_deinterlace(fwr_pipeline *pipeline, fwr_port **port);

#endif
