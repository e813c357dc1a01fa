/* The thread that submits the library's own work to the device, and polls fences. */
#ifndef FWR_PIPELINE_RUN_DEVICE_THREAD_H
#define FWR_PIPELINE_RUN_DEVICE_THREAD_H

#include "pipeline/run/executor.h"

void *fwr_device_thread_main(void *worker);

/* As fwr_executor_poll_fence(), from a work item on the device thread, which needs no lock. */
void fwr_device_thread_poll_fence(fwr_fence_poll *poll);

#endif
