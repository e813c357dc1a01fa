/* The scheduler, which owns every wait between stages.
 *
 * It is a pure state machine, with no threads, clock or driver. The functions below are its events;
 * after any of them, fwr_sched_next() gives out the commands that follow. Its owner serialises all
 * calls. Only fwr_flow_create() allocates.
 *
 * One scheduler serves a device. A FLOW is one pipeline: a graph of NODES, each with a pool of
 * SLOTS for its output. A JOB is one set of frames passing through a flow, and has a STEP at
 * every node. Steps run in LANES, which flows may share. A lane has CHANNELS (streams or threads),
 * each of which runs its steps in order and takes only a few at a time; the rest waits here, where
 * it can still be cancelled or re-ranked.
 *
 * A job is WAITING until all its pushed frames are there and its timelines have been reached. Then
 * it is LIVE, and has a place in the order of the flow's live jobs.
 *
 * Why a flow cannot deadlock: a step starts only when its inputs are complete and a slot is free,
 * so a step that has started needs nothing more. A job may take a slot ahead of an older one only
 * while that leaves one for the oldest, beyond all that sinks may keep. So the oldest live job can
 * always take its next step once the running ones have ended, and every job becomes the oldest in
 * turn.
 *
 * A BRANCH is a set of nodes that lead only to sinks that may drop. Jobs are offered to it in their
 * order, once all its inputs are complete. It holds no more than its quota of them, which the pools
 * that feed it have on top of their own needs, and drops the excess. So it holds nobody else up.
 *
 * The structs are open so that reports and tests can read them. Only src/sched writes to them. */
#ifndef FWR_SCHED_SCHED_H
#define FWR_SCHED_SCHED_H

#include "sched/timeline.h"

#define FWR_MAX_CHANNELS 24

typedef struct fwr_flow fwr_flow;
typedef struct fwr_node fwr_node;
typedef struct fwr_branch fwr_branch;

typedef struct fwr_lane {
    int channels;
    int depth;           /* steps, or pieces of steps, that a channel takes at once */
    bool urgent_channel; /* there is one more channel, numbered `channels`, for urgent jobs alone */

    int load[FWR_MAX_CHANNELS + 1];
    TAILQ_HEAD(, fwr_node) nodes;
    bool dirty;
    TAILQ_ENTRY(fwr_lane) dirty_link;
} fwr_lane;

typedef enum fwr_role {
    FWR_ROLE_PUSHED, /* a source that the caller fills */
    FWR_ROLE_READER, /* a source in a lane, which gives the frame at a job's position */
    FWR_ROLE_FILTER,
    FWR_ROLE_SINK,   /* in a lane */
    FWR_ROLE_PULLED, /* a sink that the caller empties */
} fwr_role;

/* What a node is; its owner fills this in. */
typedef struct fwr_node_plan {
    fwr_role role;
    int input_count;
    const int *inputs; /* distinct, earlier nodes; the array outlives the flow */
    fwr_lane *lane;    /* NULL for pushed and pulled nodes */

    int branch; /* from 1; 0 for none, and for a source. Its consumers are in branches too. */

    int slots;        /* more than `urgent_slots` and `kept_slots` together; 0 for a sink */
    int urgent_slots; /* that only urgent jobs take */
    /* Pushed and pulled: frames in the caller's hands at once. Sink: frames kept between steps. */
    int keeps;

    bool ordered; /* takes jobs in their order, and on one channel at a time */
    bool rotates; /* but each on the channel after the last one's, so that they overlap */
    int channels; /* uses the first so many channels of its lane */
    int pieces;   /* into which a step is cut while there is urgent work; at least 1 */

    /* Optional and pure: the channel that must run a position. */
    int (*channel_of)(void *user, int64_t position);
    void *user;
} fwr_node_plan;

typedef enum fwr_outcome {
    FWR_OUTCOME_DELIVERED,
    FWR_OUTCOME_CANCELLED,
    FWR_OUTCOME_DROPPED,
    FWR_OUTCOME_FAILED,
    FWR_OUTCOMES
} fwr_outcome;

typedef struct fwr_slot {
    int references; /* the step that fills it, then each step and sink that has yet to let go */
    int64_t order;  /* of the job that took it */
    bool urgent;
} fwr_slot;

struct fwr_node {
    fwr_node_plan plan;
    fwr_flow *flow;
    int index;
    fwr_branch *branch;

    int consumer_count;
    fwr_node **consumers;

    fwr_slot *slots;
    int free_slots;
    int normal_slots; /* taken by jobs that were not urgent */
    int kept_slots;   /* the most that its sinks, and the branches that it feeds, may keep */

    /* The oldest job with something left to start here. For a pushed node, that lacks its frame. */
    fwr_job *next;
    /* Unless it is ordered: the live jobs that have their inputs and something left to start here,
     * by sort key and then by age. */
    fwr_job **queue;
    int queued;

    int running, channel; /* pieces under way, and the channel of the last */
    int leased;           /* frames that the caller or the sink has */
    int64_t borrowed, submitted;
    /* When it last started a step, and one of `next`, in starts of the whole scheduler. */
    uint64_t served, next_served;
    int overtakes; /* starts that passed `next` since then, while the turn was this node's */
    bool gate_closed;
    int64_t outcomes[FWR_OUTCOMES];
    TAILQ_ENTRY(fwr_node) lane_link;
};

typedef enum fwr_progress {
    FWR_STEP_WAITING,
    FWR_STEP_RUNNING,
    FWR_STEP_DONE,
    FWR_STEP_SKIPPED,
} fwr_progress;

typedef struct fwr_job_step {
    fwr_progress progress;
    int missing; /* inputs that are not complete */
    int slot;
    int pieces, started, finished;
    int pinned_channel; /* what `channel_of` said */
    bool queued;
    bool output_invalid; /* it failed or was cut short, so its output is never read */
} fwr_job_step;

typedef struct fwr_branch_plan {
    int quota;  /* the most jobs that it holds */
    int inside; /* of which so many, from 1 to all, may have begun a step */
    bool drops_newest;
} fwr_branch_plan;

struct fwr_branch {
    fwr_branch_plan plan;
    int index;
    fwr_node *sink;              /* which keeps order; NULL if it only feeds other branches */
    int node_count, input_edges; /* the latter are edges from outside */

    fwr_job *next;  /* the oldest live job that has yet to be offered */
    fwr_job **held; /* by age; the first `inside` have entered */
    int count, inside;
};

typedef enum fwr_visit_state {
    FWR_VISIT_UPSTREAM,
    FWR_VISIT_QUEUED,
    FWR_VISIT_INSIDE,
    FWR_VISIT_OVER,
} fwr_visit_state;

/* A job at a branch. */
typedef struct fwr_visit {
    fwr_visit_state state;
    int missing; /* input edges that are not complete */
    int open_steps;
    int drops_survived; /* jobs that were dropped while this one waited for the sink alone */
} fwr_visit;

struct fwr_job {
    fwr_participant participant;
    fwr_flow *flow;
    int table_index;  /* in the flow's table, which later jobs reuse */
    int64_t number;   /* counts the flow's jobs from 0 */
    int64_t position; /* the frame that readers give it */
    int64_t order;    /* among live jobs */
    int64_t sort_key; /* its rank and then its own priority, as one number */
    int64_t deadline, admitted_at;

    bool in_use, live;
    bool admitted; /* it counts; a job that read past the end never does */
    /* Anything but DELIVERED means that it was stopped. Until then it stays DELIVERED. */
    fwr_outcome outcome;
    bool kept_for_signal; /* stopped, but it works on because another participant waits for its
                             signal */

    int open_steps, open_work, missing_frames, open_reads;
    int dropped_sinks; /* sinks that a branch or a filter left out, which leaves `outcome` as it is
                        */
    fwr_job_step *steps;
    fwr_visit *visits; /* by branch */
    TAILQ_ENTRY(fwr_job) link;
};

TAILQ_HEAD(fwr_job_list, fwr_job);

typedef struct fwr_flow_plan {
    int node_count;
    const fwr_node_plan *nodes;
    int branch_count;
    const fwr_branch_plan *branches;
    int jobs;       /* the most at once */
    bool on_demand; /* readers give what is requested, rather than every frame in turn */
    int priority;   /* added to each job's */
    bool urgent;    /* urgent jobs are expected, so copies of every flow go in pieces throughout */
    void *user;
} fwr_flow_plan;

struct fwr_flow {
    fwr_sched *sched;
    fwr_flow_plan plan;
    fwr_node *nodes;
    fwr_branch *branches;
    fwr_job *jobs;
    struct fwr_job_list unused, waiting, live;
    int unused_count, pushed_count, reader_count, sink_count;

    bool ordered; /* some node is, so a job depends on all older ones */
    bool closed;  /* there will be no more jobs */
    bool drained; /* and the last has ended */
    int64_t next_number, next_order, admitted;

    bool changed;
    TAILQ_ENTRY(fwr_flow) link, changed_link;
};

struct fwr_sched {
    TAILQ_HEAD(, fwr_flow) flows, changed;
    TAILQ_HEAD(, fwr_lane) dirty;
    struct fwr_job_list ended;
    struct fwr_participant_list participants, ready, to_review, rank_dirty;

    int64_t now, next_deadline;
    int64_t urgent_until; /* copies go in pieces until then */
    int urgent_flows, branch_count;
    fwr_branch *overfull; /* by the last command */
    uint64_t starts, searches;
};

void fwr_sched_init(fwr_sched *sched);
void fwr_lane_init(fwr_lane *lane, int channels, int depth, bool urgent_channel);

/* Refuses a plan that could deadlock. A flow that has only readers starts at once. */
fwr_status fwr_flow_create(fwr_sched *sched, const fwr_flow_plan *plan, fwr_flow **flow);

/* The flow has drained, and fwr_sched_next() has nothing more to give. */
void fwr_flow_destroy(fwr_flow *flow);

/* ---- Commands ---- */

typedef enum fwr_command_kind {
    FWR_COMMAND_START,     /* run `piece` of `job`'s step at `node` on `channel` */
    FWR_COMMAND_OFFERED,   /* `job` has reached `branch`; if that is over its quota, one goes */
    FWR_COMMAND_JOB_ENDED, /* `job` is readable until the next call */
    FWR_COMMAND_PARTICIPANT_READY, /* the waits of `participant`, which is no job, are over */
    FWR_COMMAND_FLOW_CHANGED, /* `flow` may have a free slot, a frame to take, or have drained */
} fwr_command_kind;

typedef struct fwr_command {
    fwr_command_kind kind;
    fwr_flow *flow;
    fwr_job *job;
    fwr_node *node;
    fwr_branch *branch;
    fwr_participant *participant;
    int channel, piece;
} fwr_command;

/* Call until it returns false, after every event. */
bool fwr_sched_next(fwr_sched *sched, fwr_command *command);

/* ---- Events ---- */

/* Drops the jobs whose deadline has come. Call again by `next_deadline`. */
void fwr_sched_advance(fwr_sched *sched, int64_t now);

typedef enum fwr_step_result {
    FWR_RESULT_DONE,
    FWR_RESULT_FAILED,
    FWR_RESULT_DROPPED,  /* a reader has given this frame up, and goes on */
    FWR_RESULT_LEFT_OUT, /* a filter gives no frame, so the steps that depend on it are skipped */
    FWR_RESULT_END,      /* a reader has no such frame */
} fwr_step_result;

/* Once for each start, and once after each submit, with `channel` 0, when that frame is complete.
 */
void fwr_step_finished(fwr_job *job, fwr_node *node, int channel, fwr_step_result result);

typedef struct fwr_job_args {
    int priority;     /* above zero, with the flow's, is urgent */
    int64_t deadline; /* zero for none */
    fwr_participant_args timelines;
} fwr_job_args;

/* Whether its pool has a slot for a job that is not urgent. */
bool fwr_node_has_free_slot(const fwr_node *node);

bool fwr_node_can_lease(const fwr_node *pushed, int priority);
int fwr_node_lease(fwr_node *pushed, int priority);

/* Joins a leased slot to the oldest job that lacks this node's frame, in a flow that is not closed.
 * Fails if `args` close a cycle, and then the slot is still leased. `args` may be NULL. */
fwr_status fwr_node_submit(fwr_node *pushed, int slot, const fwr_job_args *args, fwr_job **job);

/* Makes a job in a flow on demand that is not closed and has an unused one. Fails likewise. */
fwr_status fwr_flow_request(fwr_flow *flow, int64_t position, const fwr_job_args *args,
                            fwr_job **job);

bool fwr_node_can_take(fwr_node *pulled);

/* Delivers the next frame, and leases its slot, of the node before, to the caller. */
int fwr_node_take(fwr_node *pulled, fwr_job **job);

/* Whether a node will never start another step. */
bool fwr_node_exhausted(const fwr_node *node);

/* Ends a lease: of a pushed node's own slot, or of the input slot of a sink. */
void fwr_node_release(fwr_node *node, int slot);

/* A node starts no new step while its gate is closed: it needs something from outside the flow. */
void fwr_node_set_gate(fwr_node *node, bool open);

/* Skips the steps that have not started. Returns false if that changes nothing. */
bool fwr_job_stop(fwr_job *job, fwr_outcome outcome);

void fwr_job_rerank(fwr_job *job, int priority);

/* Drops the jobs that wait at the branch's entrance or for its sink; false if there were none. */
bool fwr_branch_shed(fwr_branch *branch);

/* No more submits or requests; incomplete sets are dropped. Readers go on. */
void fwr_flow_close(fwr_flow *flow);

/* Also ends a flow of readers, before the first frame that is not being read yet. */
void fwr_flow_stop(fwr_flow *flow);

/* Also cancels every job, whoever waits for it. */
void fwr_flow_abort(fwr_flow *flow);

/* ---- Questions ---- */

/* Whether a reader may yet be asked for `position`, as far as is known now. */
bool fwr_node_wants(const fwr_node *reader, int64_t position);

typedef enum fwr_block_reason {
    FWR_NOT_BLOCKED,    /* it could start */
    FWR_BLOCKED_NO_JOB, /* no live job has a step left here */
    FWR_BLOCKED_INPUT,
    FWR_BLOCKED_POOL,
    FWR_BLOCKED_KEPT, /* it, or the caller, has as many frames as it may */
    FWR_BLOCKED_LANE,
    FWR_BLOCKED_GATE,
    FWR_BLOCKED_BRANCH, /* it has not been offered, or may not enter yet */
} fwr_block_reason;

/* What keeps `node->next` from starting at a node that is not pushed. */
fwr_block_reason fwr_node_block_reason(const fwr_node *node);

/* What the caller and every message call the job. Zero is no job. */
static inline long long fwr_job_id_of(const fwr_job *job) {
    return job->number + 1;
}

static inline fwr_job_step *fwr_step_at(const fwr_job *job, const fwr_node *node) {
    return &job->steps[node->index];
}

static inline fwr_visit *fwr_visit_at(const fwr_job *job, const fwr_branch *branch) {
    return &job->visits[branch->index];
}

static inline fwr_node *fwr_node_input(const fwr_node *node, int input) {
    return &node->flow->nodes[node->plan.inputs[input]];
}

#endif
