/* The inside of a pipeline.
 *
 * The builder adds PORTS, a stage each. At the start they are gathered into UNITS, which are the
 * scheduler's nodes: most have one stage, but a run of CUDA kernels is one unit and one graph. */
#ifndef FWR_PIPELINE_RUN_PIPELINE_H
#define FWR_PIPELINE_RUN_PIPELINE_H

#include "base/error.h"
#include "base/os/eventfd.h"
#include "pipeline/graph.h"
#include "pipeline/run/executor.h"
#include "pipeline/run/meter.h"
#include "pipeline/run/stage_calls.h"

#include <frameweir/job.h>
#include <frameweir/pipeline.h>

#define FWR_JOB_HISTORY 16384

/* A frame while a caller or a sink has it. */
typedef struct fwr_frame_lease {
    fwr_frame frame;
    fwr_exec_node *node;
    bool out;
    fwr_job_id job_id;
    int priority; /* that it was borrowed for */

    fwr_fence_poll poll; /* of the caller's stream, for device memory */
    fwr_job *job;        /* that waits for the watch */

    unsigned char *values; /* for the job that it will join, laid out as that job's */
    bool *values_set;      /* by port */
} fwr_frame_lease;

struct fwr_exec_node {
    fwr_pipeline *pipeline;
    int port_count;
    fwr_port **ports;
    fwr_port *first, *last;
    int inputs[FWR_MAX_INPUTS];
    fwr_node_plan plan;
    fwr_node *sched_node;

    fwr_lane_runner *runner;
    bool owns_runner;
    int scratch_sets; /* the ways that its stages know of */
    int64_t expected; /* nanoseconds that a step takes on the device */

    /* A run of CUDA kernels. Only the device thread uses these once the pipeline runs. */
    int launch_count;
    fwr_launch *launches;
    fwr_replay **replays;         /* by way, then by output slot; NULL for a single launch */
    unsigned char *replay_inputs; /* what each replay last ran on */

    int lease_count;
    fwr_frame_lease *leases; /* by slot */

    /* An input or an output. */
    fwr_cond ready_cond;
    int waiters;
    fwr_eventfd eventfd;
    atomic_bool ready; /* a call would not wait */
    bool spin_first;   /* the last wait was too short to be worth sleeping for */

    int64_t progress_at; /* when it last began or ended a step, or its idle branch got work */
    bool finished;       /* its stage has been told to finish */
    int64_t discarded;   /* frames that its sink was given, and had no use for */
    fwr_meter meter;
    fwr_exec_node
        *lane_owner; /* the first unit on its track, which has the pipeline's meter for it */
    fwr_meter lane_meter;
};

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
    fwr_exec_node *nodes;
    fwr_branch_plan *branches;
    int port_count, node_count, branch_count;
    bool on_demand;
    atomic_bool started; /* so that the units can be read without the lock */

    size_t values_size;
    unsigned char *default_values, *values; /* what each job's start as; those of each job */
    size_t device_bytes, host_bytes;
    int pinned_count;
    void **pinned;

    /* The rest is under the scheduler's lock. */
    fwr_flow *flow;
    fwr_phase phase;
    fwr_status status; /* the first error, or FWR_CANCELLED after an abort */
    char message[FWR_MESSAGE_SIZE];
    bool input_ended; /* by the caller */
    bool stopped;     /* by fwr_pipeline_stop(), perhaps before the start */
    int finishing;    /* stages in `finish` */
    int references;   /* loans that wait for the caller's streams, and the watchdog while it logs */
    fwr_cond changed;
    int waiters, job_waiters; /* in any call; in one that waits for a job */
    uint64_t *job_history;    /* (number + 1) * FWR_OUTCOMES + outcome, by number */
    TAILQ_HEAD(, fwr_dependency) dependencies; /* calls that its stages sleep in */

    /* For the watchdog. */
    TAILQ_ENTRY(fwr_pipeline) link;
    bool in_driver; /* it is being started or freed */
    int64_t progress_at, closed_at, reported_since, stalls;

    int64_t started_at, ended_at;
    fwr_histogram latency;
    fwr_span *spans;
    int64_t span_count;
};

static inline fwr_job_id fwr_job_id_of(const fwr_job *job) {
    return (uint64_t)(job->number + 1) * FWR_MAX_JOBS + (uint64_t)job->entry;
}

/* ---- Starting, in this order ---- */

/* plan.c: checks the graph, and makes the units with all of their plans but the sizes. */
fwr_status fwr_pipeline_plan(fwr_pipeline *pipeline);

/* plan.c: whether the consumer takes the producer's frames. */
bool fwr_exec_node_feeds(const fwr_exec_node *producer, const fwr_exec_node *consumer);

/* branches.c: puts the units that serve only dropping sinks into branches. */
fwr_status fwr_pipeline_find_branches(fwr_pipeline *pipeline);

/* branches.c: the frames of the unit's pool that other branches may hold. */
int fwr_exec_node_branch_slots(const fwr_exec_node *node);

/* sizing.c: sets each unit's slots and ways to fit the memory. */
fwr_status fwr_pipeline_size(fwr_pipeline *pipeline);

/* prepare.c: allocates all that it needs, prepares the stages, and sets it running. */
fwr_status fwr_pipeline_prepare(fwr_pipeline *pipeline);

/* prepare.c: frees what those above made, and the stages. The pipeline has ended. */
void fwr_pipeline_free_resources(fwr_pipeline *pipeline);

/* pins.c */
fwr_status fwr_pipeline_pin_buffers(fwr_pipeline *pipeline);
void fwr_pipeline_unpin_buffers(fwr_pipeline *pipeline);

/* transfer.c: the stage that copies frames between memories. */
fwr_status fwr_transfer_create(fwr_device *device, const fwr_video *video, fwr_memory from,
                               fwr_memory to, bool pooled, fwr_stage **stage);

/* ---- unit.c, without the lock ---- */

fwr_status fwr_exec_node_prepare_launches(fwr_exec_node *node);
void fwr_exec_node_free_launches(fwr_exec_node *node);

/* Runs a piece of the job's step, or on a way with a stream, submits it. */
fwr_status fwr_exec_node_run(fwr_exec_node *node, const fwr_task *task);

/* The names of its stages, joined. */
void fwr_exec_node_name(const fwr_exec_node *node, char *text, size_t size);

/* ---- task.c, with the lock ---- */

/* With no job, has the unit's stage finish. */
void fwr_task_start(fwr_exec_node *node, fwr_job *job, int channel, int piece);

/* The pipeline whose stage this thread is running, or NULL. Needs no lock. */
fwr_pipeline *fwr_this_thread_pipeline(void);

/* Whether the job cannot pass that stage until this thread has returned from it. */
bool fwr_this_thread_blocks(const fwr_job *job);

/* ---- watchdog.c ---- */

/* Whether this thread is telling the pipeline's log of a stall. */
bool fwr_this_thread_reports_on(const fwr_pipeline *pipeline);

/* ---- life.c, with the lock ---- */

/* Keeps `status` and fwr_last_error() if they are the first. `node` may be NULL. */
void fwr_pipeline_set_error(fwr_pipeline *pipeline, const fwr_exec_node *node, fwr_status status);

/* After a blame: cancels every job, and interrupts the stages. */
void fwr_pipeline_cancel_all(fwr_pipeline *pipeline);

/* Puts a stage's name before fwr_last_error(), and returns `status`. Needs no lock. */
fwr_status fwr_prefix_error(const char *name, fwr_status status);

/* The kept status, with its message made this thread's. */
fwr_status fwr_pipeline_status(const fwr_pipeline *pipeline);

/* Fails unless it has started and has neither failed nor been aborted. */
fwr_status fwr_pipeline_usable(const fwr_pipeline *pipeline);

/* Sleeps on behalf of a public call, which `call` names. FWR_TIMEOUT once `deadline` has passed,
 * and FWR_ERR_DEADLOCK at once if this thread runs a stage that the pipeline may be waiting for. */
fwr_status fwr_pipeline_sleep(fwr_pipeline *pipeline, fwr_cond *cond, int64_t deadline,
                              const char *call);

/* Ends the input of a running pipeline; once it is `stopped`, that of its decoders too. */
void fwr_pipeline_end_input(fwr_pipeline *pipeline);

void fwr_pipeline_job_ended(fwr_pipeline *pipeline, const fwr_job *job);
void fwr_pipeline_changed(fwr_pipeline *pipeline);
void fwr_pipeline_stage_finished(fwr_pipeline *pipeline);

/* ---- loan.c, which takes the lock itself unless it says otherwise ---- */

fwr_status fwr_io_borrow(fwr_exec_node *input, int priority, fwr_timeout timeout,
                         fwr_frame **frame);
fwr_status fwr_io_submit(fwr_frame_lease *lease, const fwr_job_args *args, fwr_job_id *job);
fwr_status fwr_io_pull(fwr_exec_node *output, fwr_timeout timeout, fwr_frame **frame);
void fwr_lease_release(fwr_frame_lease *lease);

/* With the lock: lends a sink its input for a step. */
fwr_frame_lease *fwr_lease_open_sink(fwr_exec_node *sink, const fwr_job *job);

/* With the lock: wakes those who wait at an input or output, and sets its descriptor. */
void fwr_endpoint_update(fwr_exec_node *node);

/* ---- explain.c, with the lock ---- */

/* Text that the caller frees, or NULL. */
char *fwr_pipeline_describe_waits(const fwr_pipeline *pipeline);

#endif
