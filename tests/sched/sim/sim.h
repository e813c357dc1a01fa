/* The simulator: a seeded world that drives the real scheduler, and a model that judges it.
 *
 * The model learns of the same events as the scheduler and of the commands that follow. It keeps
 * plain facts only, such as which steps have started, and works everything else out from scratch
 * by the slowest and most obvious method. Sets of nodes are bit masks. */
#ifndef TESTS_SCHED_SIM_H
#define TESTS_SCHED_SIM_H

#include "base/arith.h"
#include "base/error.h"
#include "base/os/clock.h"
#include "sched/sched.h"

enum {
    SIM_FLOWS = 3,
    SIM_NODES = 12, /* of a flow */
    SIM_JOBS = 12,  /* of a flow at once */
    SIM_QUOTA = 3,
    /* Two sinks that keep 2, 2 urgent, 1, 10 of slack, and five branches. */
    SIM_SLOTS = 17 + 5 * SIM_QUOTA,
    SIM_SHARED_LANES = 4,
    SIM_LANES = SIM_SHARED_LANES + SIM_FLOWS * SIM_NODES,
    SIM_CHANNELS = 4,
    SIM_COUNTERS = 3,
    SIM_EXTERNALS = 4,
    SIM_PARTICIPANTS = SIM_FLOWS * SIM_JOBS + SIM_EXTERNALS,
    SIM_TASKS = SIM_FLOWS * SIM_NODES * SIM_SLOTS,

    SIM_TURN = 16, /* starts that may pass a job before it has a turn */
    SIM_NO_PRIORITY = -1000,
};

typedef struct sim_flow sim_flow;
typedef struct sim_job sim_job;

typedef struct sim_sync_point {
    const fwr_counter *counter;
    uint64_t value;
    bool donates;
    int declared; /* counts all declarations */
} sim_sync_point;

typedef struct sim_participant {
    sim_job *job; /* NULL for an external participant */
    const fwr_participant *real;
    int priority, rank;
    int wait_count, signal_count;
    sim_sync_point waits[FWR_MAX_SYNC_POINTS], signals[FWR_MAX_SYNC_POINTS];
    bool found; /* scratch of searches */
} sim_participant;

/* A participant of the caller's. */
typedef struct sim_external {
    sim_participant participant;
    fwr_participant real;
    bool present, ready;
} sim_external;

struct sim_job {
    sim_participant participant;
    sim_flow *flow;
    fwr_job *real;
    int64_t number, position, deadline;
    int64_t age; /* its place among live jobs */
    fwr_outcome outcome;
    bool live, kept_for_signal, halted, must_count;

    unsigned pending, begun, running, output_invalid, done; /* `done` is complete and valid */
    /* Nodes of the branches that it has reached; that they gave up; and so counted as dropped. */
    unsigned offered, skipped, dropped;
    int drops_survived[SIM_NODES];
    int slot[SIM_NODES], pieces[SIM_NODES], started[SIM_NODES], in_flight[SIM_NODES];
    int start[SIM_NODES]; /* how many steps the node had started before its own */
};

typedef struct sim_slot {
    sim_job *owner; /* the last job to take it, until that ends */
    int64_t age;
    int leases;
    bool urgent;
} sim_slot;

typedef struct sim_lane {
    fwr_lane real;
    int channels, depth;
    bool urgent_channel;
    int load[SIM_CHANNELS + 1];
    int64_t busy_until[SIM_CHANNELS + 1];
    int node_count, most_nodes;
    struct sim_node *nodes[SIM_FLOWS * SIM_NODES];
    int starts, turns;
} sim_lane;

typedef struct sim_branch {
    fwr_branch_plan plan;
    unsigned nodes, input_edges; /* the latter are the nodes outside that it reads */
    const struct sim_node *sink;
} sim_branch;

typedef struct sim_node {
    sim_flow *flow;
    sim_branch *branch;
    sim_lane *lane;
    fwr_node *real;
    fwr_node_plan plan;
    int index, inputs[SIM_NODES];
    unsigned bit, input_bits, consumer_bits;
    int kept; /* the most of its slots that sinks and branches may keep */

    /* How the world behaves here. */
    int duration;
    int frames;      /* that a reader has, or that the caller has yet to push */
    int group;       /* of positions that share a channel */
    bool holds_most; /* the caller or the sink holds as many frames as it may, as long as it may */
    bool gated, gate_closed;
    bool never_pulls; /* it may drop, and its caller pulls nothing while anything else can move */
    int held_count, held[SIM_SLOTS], held_priority[SIM_SLOTS];

    sim_slot slots[SIM_SLOTS];
    int leased, running, channel, starts;
    int passed; /* starts since its oldest job's last, at which that job could have started */
    int64_t last_finished;
    int64_t outcomes[FWR_OUTCOMES];
} sim_node;

struct sim_flow {
    int index;
    fwr_flow *real; /* NULL before it starts and after it has drained */
    fwr_flow_plan plan;
    sim_node nodes[SIM_NODES];
    sim_branch branches[SIM_NODES];
    unsigned pushed, readers, pulled, sinks, all;
    bool ordered, self_fed;
    int requests; /* that the caller has yet to make */

    sim_job table[SIM_JOBS];
    sim_job *jobs[SIM_JOBS]; /* that have not ended, by number */
    int job_count;
    int64_t made, counted;
    bool started, closed, drained;
    bool visited;  /* of a change, by the commands in hand */
    unsigned open; /* the calls that would not have had to wait, after the last commands */
};

typedef struct sim_task {
    sim_job *job;
    sim_node *node;
    int channel;
    int64_t end;
} sim_task;

/* Coverage: the situations without which the checks would have nothing to judge. */
typedef enum sim_coverage {
    SIM_SAW_STEP,
    SIM_SAW_OVERTAKE,
    SIM_SAW_TURN,
    SIM_SAW_URGENT_SLOT,
    SIM_SAW_INHERITANCE,
    SIM_SAW_CANCEL_IN_FLIGHT,
    SIM_SAW_CUT_COPY,
    SIM_SAW_KEPT_FOR_SIGNAL_STEP,
    SIM_SAW_DEADLINE,
    SIM_SAW_FAILURE,
    SIM_SAW_INCOMPLETE_SET,
    SIM_SAW_CYCLE,
    SIM_SAW_GATE,
    SIM_SAW_DROP,
    SIM_SAW_SHARED_DROP,
    SIM_SAW_STALE_DROP,
    SIM_SAW_STUCK_SINK,
    SIM_COVERAGE_POINTS
} sim_coverage;

typedef struct sim {
    uint64_t seed;
    unsigned short random[3];
    bool tracing;
    int64_t *coverage;

    /* In percent; many schedules have none of one kind, so that the others run long. */
    struct {
        int priority, deadline, timeline, cancel, failure, ending, batch, drop;
    } odds;
    int gap;          /* the longest that callers pause */
    int disturbances; /* disturbances left */

    fwr_sched sched;
    int64_t now;
    bool undispatched, ranks_stale;
    int flow_count, lane_count, participant_count, task_count;
    int declarations, earlier_declarations; /* in all, and before the last arguments */
    fwr_counter counters[SIM_COUNTERS];
    uint64_t values[SIM_COUNTERS];
    sim_participant *participants[SIM_PARTICIPANTS];
    sim_external externals[SIM_EXTERNALS];

    /* Each is cleared when it comes into use. */
    sim_flow flows[SIM_FLOWS];
    sim_lane lanes[SIM_LANES];
    sim_task tasks[SIM_TASKS];
} sim;

/* ---- main.c ---- */

_Noreturn void sim_fail(const sim *s, const char *format, ...) FWR_PRINTF(2);
void sim_print(const sim *s, const char *format, ...) FWR_PRINTF(2);

#define SIM_CHECK(s, condition, ...) ((condition) ? (void)0 : sim_fail(s, __VA_ARGS__))
#define SIM_TRACE(s, ...) ((s)->tracing ? sim_print(s, __VA_ARGS__) : (void)0)

/* Job 7 of flow 1 is "1.7". */
#define JOB "job %d.%lld"
#define JOB_OF(job) (job)->flow->index, (long long)(job)->number
#define NODE "node %d.%d"
#define NODE_OF(node) (node)->flow->index, (node)->index

/* ---- scenario.c ---- */

int sim_between(sim *s, int low, int high);
bool sim_chance(sim *s, int percent);
void sim_generate(sim *s);

/* ---- world.c, callers.c and disturbances.c ---- */

void sim_run(sim *s);
void sim_dispatch(sim *s);
void sim_launch(sim *s, sim_job *job, sim_node *node, int channel);
void sim_release(sim *s, sim_node *node, int held);
void sim_set_gate(sim *s, sim_node *node, bool open);
void sim_abort(sim *s, sim_flow *flow);

int sim_some_priority(sim *s);
void sim_generate_timelines(sim *s, fwr_participant_args *args);
void sim_set_priority(sim *s, sim_job *job, int priority);
sim_job *sim_set_that_lacks(const sim_flow *flow, unsigned nodes);
void sim_close_flow(sim *s, sim_flow *flow);
unsigned sim_spent_inputs(const sim_flow *flow);
void sim_unregister_external(sim *s, sim_external *external, bool signal);

/* Each returns false if there was nothing that it could do. */
bool sim_caller_works(sim *s);
bool sim_caller_disturbs(sim *s);
bool sim_caller_gives_up_waiting(sim *s);

/* ---- model_jobs.c ---- */

sim_job *model_add_job(sim *s, sim_flow *flow, fwr_job *real, int64_t position);
void model_take_slot(sim *s, sim_node *node, int slot, sim_job *job, bool urgent);
void model_begin(sim *s, sim_job *job, sim_node *node, int channel);
void model_finish(sim *s, sim_job *job, sim_node *node, int channel, fwr_step_result result);
void model_halt(sim *s, sim_job *job, fwr_outcome outcome);
bool model_stop(sim *s, sim_job *job, fwr_outcome outcome);
void model_close(sim *s, sim_flow *flow);
void model_halt_from(sim *s, sim_flow *flow, int64_t position, fwr_outcome outcome);
void model_end_job(sim *s, sim_job *job);

/* Applies deadlines, and halts the jobs that nobody needs any more. */
void model_settle(sim *s);

/* Finds and checks the live jobs and the ranks, once those that ended have been reported. */
void model_refresh(sim *s);

/* ---- model_branches.c ---- */

bool model_may_enter(const sim_job *job, const sim_node *node);
void model_offer(sim *s, sim_job *job, const sim_branch *branch);
void model_leave_out(sim *s, sim_job *job, const sim_node *filter);
bool model_shed(sim *s, sim_flow *flow, const sim_branch *branch);
void check_branches(const sim *s, const sim_flow *flow);
void check_isolation(sim *s, const sim_flow *flow);

/* ---- model_participants.c ---- */

void model_add_participant(sim *s, sim_participant *participant);
void model_remove_participant(sim *s, const sim_participant *participant);
void model_declare(sim *s, sim_participant *participant, const fwr_participant_args *args);

/* Checks each rise of a counter that the model was not told of, and forgets waits that are over. */
void model_observe_counters(sim *s);

bool model_needed(sim *s, sim_participant *participant);
bool model_promised(const sim *s, const sim_sync_point *wait);
bool model_can_end(sim *s, const sim_participant *participant);
void model_check_refusal(sim *s, sim_participant *participant, fwr_status status);
void model_check_ranks(sim *s);

/* ---- checks.c ---- */

bool model_slot_held(const sim_node *node, int slot);

/* Whether nothing keeps the job from starting, other than the frames that a sink holds. */
bool model_could_start(const sim_job *job, const sim_node *node);

void check_start(sim *s, sim_job *job, sim_node *node, int channel, int piece);
void check_pools(sim *s, const sim_flow *flow);
void check_at_rest(sim *s, sim_flow *flow);
void check_counts(sim *s, const sim_flow *flow);

#endif
