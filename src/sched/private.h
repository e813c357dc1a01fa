/* What the scheduler's files share. */
#ifndef FWR_SCHED_PRIVATE_H
#define FWR_SCHED_PRIVATE_H

#include "sched/sched.h"

/* The priority of a job that has been halted, and so lends nothing. */
#define FWR_NO_PRIORITY (-(1 << 30))

static inline bool fwr_role_is_sink(fwr_role role) {
    return role == FWR_ROLE_SINK || role == FWR_ROLE_PULLED;
}

/* Whether any piece of it has yet to start. */
static inline bool fwr_step_pending(const fwr_job_step *step) {
    return step->progress == FWR_STEP_WAITING ||
           (step->progress == FWR_STEP_RUNNING && step->started < step->pieces);
}

static inline bool fwr_job_urgent(const fwr_job *job) {
    return job->participant.rank > 0;
}

/* The job just before this one in a flow that keeps order, or NULL. */
static inline fwr_job *fwr_job_older(const fwr_job *job) {
    if (!job || !job->flow->ordered)
        return NULL;

    fwr_job *older = TAILQ_PREV(job, fwr_job_list, link);
    return older || job->live ? older : TAILQ_LAST(&job->flow->live, fwr_job_list);
}

static inline fwr_job *fwr_job_younger(const fwr_job *job) {
    if (!job || !job->flow->ordered)
        return NULL;

    fwr_job *younger = TAILQ_NEXT(job, link);
    return younger || !job->live ? younger : TAILQ_FIRST(&job->flow->waiting);
}

/* flow.c: notes that something in the flow or lane may be able to start now. */
void fwr_flow_touch(fwr_flow *flow);
void fwr_lane_stir(fwr_sched *sched, fwr_lane *lane);

/* slots.c. How many more slots may go to jobs that pass `node->next`, urgent ones included. */
int fwr_slots_to_spare(const fwr_node *node);
bool fwr_slot_free_for(const fwr_node *node, bool urgent);
int fwr_slot_take(fwr_node *node, int64_t order, bool urgent);
void fwr_slot_release(fwr_node *node, int slot);

/* admit.c */
void fwr_flow_feed(fwr_flow *flow);
void fwr_flow_end_at(fwr_flow *flow, int64_t position);
void fwr_job_admit(fwr_job *job);
/* Lets the job go live, signal and end, as far as it can by now. */
void fwr_job_proceed(fwr_job *job);

/* branch.c. Whether the job may start a step in the branch. */
bool fwr_branch_admits(const fwr_branch *branch, const fwr_job *job);
void fwr_branch_step_begins(fwr_branch *branch, fwr_job *job);
/* The step is complete or skipped. */
void fwr_branch_step_ends(fwr_branch *branch, fwr_job *job);
/* Takes in the next job, if that is due. */
bool fwr_branch_offer(fwr_branch *branch, fwr_command *command);
/* Drops one job of a branch that is over its quota. */
void fwr_branch_trim(fwr_branch *branch);

/* queue.c */
void fwr_step_enqueue(fwr_job *job, fwr_node *node);
void fwr_step_dequeue(fwr_job *job, fwr_node *node);
void fwr_job_update_sort_key(fwr_job *job);

/* step.c */
void fwr_step_start(fwr_job *job, fwr_node *node, int channel);
void fwr_step_skip(fwr_job *job, fwr_node *node);
bool fwr_job_has_pending_step(const fwr_job *job);
void fwr_job_halt(fwr_job *job, fwr_outcome outcome);
void fwr_job_settle(fwr_job *job);

/* pick.c */
bool fwr_lane_pick(fwr_lane *lane, fwr_command *command);

/* rank.c */
void fwr_participant_set_priority(fwr_sched *sched, fwr_participant *participant, int priority);
/* Notes that what the party inherits may have changed; fwr_sched_rank() works it out. */
void fwr_participant_doubt(fwr_sched *sched, fwr_participant *participant);
void fwr_participant_stop_lending(fwr_sched *sched, fwr_participant *participant);
void fwr_sched_rank(fwr_sched *sched);

/* timeline.c */
void fwr_participant_add(fwr_sched *sched, fwr_participant *participant, fwr_job *job,
                         int priority);
fwr_status fwr_participant_declare(fwr_sched *sched, fwr_participant *participant,
                                   const fwr_participant_args *terms);
void fwr_participant_drop_waits(fwr_participant *participant);
void fwr_participant_end_signals(fwr_participant *participant, bool give);
/* Whether a party that was not stopped waits for its signal, directly or through obliged jobs. */
bool fwr_participant_needed(fwr_sched *sched, fwr_participant *participant);

/* cycle.c: fails, with the cycle in the message, if `participant` could never end. `had_signals`
 * says that it had declared some before the terms in question. */
fwr_status fwr_participant_check_cycle(fwr_sched *sched, fwr_participant *participant,
                                       bool had_signals);

#endif
