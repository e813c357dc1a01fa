/* A pipeline's state, for src/pipeline only. To the layers above, fwr_pipeline is opaque. */
#ifndef FWR_PIPELINE_RUN_PIPELINE_H
#define FWR_PIPELINE_RUN_PIPELINE_H

#include "base/first_error.h"
#include "pipeline/graph.h"
#include "pipeline/run/executor_internal.h"
#include "pipeline/run/meter.h"
#include "pipeline/run/node.h"

#define FWR_JOB_HISTORY 16384 /* ended jobs whose outcome is remembered */

typedef enum fwr_phase {
    FWR_PHASE_BUILDING,
    FWR_PHASE_RUNNING,
    FWR_PHASE_FINISHING, /* every job has ended, and the sinks close their files */
    FWR_PHASE_ENDED,
} fwr_phase;

struct fwr_pipeline {
    fwr_device *device;
    fwr_executor *executor;
    fwr_pipeline_params params;

    fwr_port *ports[FWR_MAX_PORTS];
    fwr_exec_node *nodes; /* in topological order */
    fwr_branch_plan *branches;
    int port_count, node_count, branch_count;
    bool on_demand;
    atomic_bool started; /* publishes the nodes to threads that do not take the lock */

    size_t values_size;            /* of one job, for all stages */
    unsigned char *default_values; /* with which each job starts */
    unsigned char *values;         /* by the job's entry */
    size_t device_bytes, host_bytes;
    int pinned_count;
    void **pinned;

    /* The rest is under the lock. */
    fwr_flow *flow;
    fwr_phase phase;
    fwr_first_error error; /* FWR_CANCELLED after an abort */
    bool input_ended;      /* by the caller */
    bool stopped;          /* by fwr_pipeline_stop(), perhaps before the start */
    int finishing;         /* stages in `finish` */
    /* Requests that were accepted and then lay past the end, and the frame of the last. */
    int64_t past_end_requests, past_end_frame;
    /* Leases that wait for the caller's streams, and the watchdog while it logs. Freeing waits for
     * these. */
    int references;
    fwr_cond changed;
    int waiters, job_waiters; /* threads blocked in any call; in one that waits for a job */
    uint64_t *job_history;    /* (number + 1) * FWR_OUTCOMES + outcome, by number */
    TAILQ_HEAD(, fwr_dependency) dependencies; /* calls in which its stages are blocked */
    LIST_HEAD(, fwr_buffer) kept;              /* buffers that hold its leases */

    /* For the watchdog. */
    TAILQ_ENTRY(fwr_pipeline) link;
    bool in_driver; /* it is being started or freed */
    int64_t progress_at, closed_at, reported_since, stalls;

    int64_t started_at, ended_at;
    fwr_histogram latency;
    fwr_span *spans; /* a ring buffer of FWR_TRACE_SPANS, if it is traced */
    int64_t span_count;
};

#endif
