/* A lease: a frame of a pool while the caller or a sink holds it. */
#ifndef FWR_PIPELINE_RUN_LEASE_H
#define FWR_PIPELINE_RUN_LEASE_H

#include "pipeline/run/node.h"

typedef struct fwr_frame_lease {
    fwr_frame frame;
    fwr_exec_node *node;
    bool held;
    fwr_job_id job_id;
    int64_t index; /* of a sink's frame */
    int priority;  /* that it was borrowed for */

    fwr_fence_poll poll; /* of the caller's stream, for device memory */
    fwr_job *job;        /* that it was submitted to, which waits for `poll` */

    unsigned char *values; /* for the job that it will join, laid out like that job's */
    bool *values_set;      /* by port */

    unsigned char *side_data; /* a copy of its job's frames at the sink's other inputs */
} fwr_frame_lease;

/* Where a sink's input, from the second on, starts in `side_data`; past the last, its size. */
size_t fwr_side_data_offset(const fwr_port *sink, int input);

/* With the lock. Leases a frame whose slot the scheduler has granted to the node. */
fwr_frame_lease *fwr_lease_open(fwr_exec_node *node, const fwr_pool *pool, int slot);

/* With the lock. Leases a sink its input frame of the job. */
fwr_frame_lease *fwr_lease_open_sink(fwr_exec_node *sink, const fwr_job *job);

/* Without the lock. If the frame is in device memory and names a stream, records a fence after the
 * caller's work there, and sets `*fenced`. */
fwr_status fwr_lease_record_fence(fwr_frame_lease *lease, bool *fenced);

/* With the lock, and the results of fwr_lease_record_fence(). The frame goes to its job or back to
 * its pool at once, or when the device thread finds the fence complete. */
void fwr_lease_close(fwr_frame_lease *lease, bool fenced, fwr_status fence_status);

#endif
