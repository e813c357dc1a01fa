/* Moves frames between the caller and a started pipeline's inputs and outputs. No function is
 * called with the lock. fwr_release() returns a frame that is not submitted. */
#ifndef FWR_PIPELINE_RUN_IO_H
#define FWR_PIPELINE_RUN_IO_H

#include "pipeline/graph.h"
#include "sched/sched.h"

/* Both block up to `timeout`. */
fwr_status fwr_io_borrow(fwr_port *input, int priority, fwr_timeout timeout, fwr_frame **frame);
fwr_status fwr_io_pull(fwr_port *output, fwr_timeout timeout, fwr_frame **frame);

/* Takes a borrowed frame back, even on failure. A priority of 0 in `args` is replaced with the one
 * that the frame was borrowed for. `job` may be NULL. */
fwr_status fwr_io_submit(fwr_frame *frame, fwr_job_args *args, fwr_job_id *job);

/* Copies between a frame and the caller's image, on that image's stream. */
fwr_status fwr_io_copy(fwr_frame *frame, const fwr_image *image, bool into_frame);

/* The values of the port's stage for the job that a borrowed frame will join, for the caller to
 * change. They start as the stage's own. */
void *fwr_io_edit_values(fwr_frame *frame, const fwr_port *port);

/* The input or sink that leased the frame. */
fwr_port *fwr_io_port_of(const fwr_frame *frame);

/* 0 unless the frame was leased by a sink. */
fwr_job_id fwr_io_job_of(const fwr_frame *frame);
int64_t fwr_io_index_of(const fwr_frame *frame);

/* See fwr_frame_side_data(). */
const void *fwr_io_side_data(const fwr_frame *frame, int index, size_t *size);

/* A descriptor that is readable while a push or pull would not block; -1 on failure. */
int fwr_io_descriptor(fwr_port *port);

#endif
