/* Page-locks the buffers that the caller gave as pools, so that copies are asynchronous. */
#ifndef FWR_PIPELINE_BUILD_PINS_H
#define FWR_PIPELINE_BUILD_PINS_H

#include <frameweir/pipeline.h>

/* Does nothing on the CPU device. Unpin even after a failure. */
fwr_status fwr_pipeline_pin_buffers(fwr_pipeline *pipeline);
void fwr_pipeline_unpin_buffers(fwr_pipeline *pipeline);

#endif
