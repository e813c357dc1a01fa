/* An execution node: the stages behind one of the scheduler's nodes.
 *
 * Most nodes have one stage. A chain of CUDA kernels is one node, and is launched as one CUDA
 * graph, or one for each of its phases. */
#ifndef FWR_PIPELINE_RUN_NODE_H
#define FWR_PIPELINE_RUN_NODE_H

#include "base/os/eventfd.h"
#include "pipeline/graph.h"
#include "pipeline/run/lane.h"
#include "pipeline/run/meter.h"

typedef struct fwr_exec_node {
    fwr_pipeline *pipeline;
    int port_count;
    fwr_port **ports;
    fwr_port *first, *last;
    int inputs[FWR_MAX_INPUTS]; /* indices of nodes */
    fwr_node_plan plan;
    fwr_node *sched_node;

    fwr_lane_runner *runner; /* NULL for an endpoint */
    bool owns_runner;
    int scratch_sets; /* the channels for which its stages allocate scratch memory */
    int64_t expected; /* estimated nanoseconds of a step on the device */

    /* For a kernel chain. Only the device thread uses these once the pipeline runs. */
    int launch_count;
    fwr_launch *launches;
    fwr_replay **replays;         /* by channel, then by output slot; NULL for a single launch */
    unsigned char *replay_inputs; /* the input slots and values of each replay's last launch */
    struct fwr_launch_phases *phases; /* in place of the replays, if a stage has any */
    int turn;                         /* the scratch set of their next step */

    int lease_count;
    struct fwr_frame_lease *leases; /* by slot */

    /* For a decoder on demand: the lowest request that it found to lie past its end, if any. */
    bool past_end;
    int64_t past_end_from;

    /* For an endpoint. */
    int64_t past_end_reported; /* of the pipeline's `past_end_requests`, by a pull here */
    fwr_cond ready_cond;
    int waiters;
    fwr_eventfd eventfd;
    atomic_bool ready; /* a push or pull would not block */
    bool spin_first;   /* the last wait was too short to be worth sleeping for */

    int64_t progress_at; /* when it last began or ended a step, or its idle branch got work */
    bool finished;       /* its stage's `finish` has been queued */
    int64_t discarded;   /* frames for which its sink returned FWR_DROPPED */
    fwr_meter meter;

    /* The pipeline's first node in the same lane, whose `lane_meter` measures that lane. */
    struct fwr_exec_node *lane_owner;
    fwr_meter lane_meter;
} fwr_exec_node;

/* None of these needs the lock. */

fwr_status fwr_exec_node_prepare_launches(fwr_exec_node *node);
void fwr_exec_node_free_launches(fwr_exec_node *node);

/* Runs the task's piece of a step, or submits it if its channel has a stream. */
fwr_status fwr_exec_node_run(fwr_exec_node *node, const fwr_task *task);

/* Whether the consumer takes the producer's frames. */
bool fwr_exec_node_feeds(const fwr_exec_node *producer, const fwr_exec_node *consumer);

/* The names of its stages, joined with " + ". */
void fwr_exec_node_name(const fwr_exec_node *node, char *text, size_t size);

#endif
