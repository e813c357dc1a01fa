/* The life cycle of jobs: how they go live, are stopped and end, singly or as their flow closes. */
#include "sched/job.h"

#include "base/arith.h"
#include "base/os/clock.h"
#include "sched/dependents.h"
#include "sched/dirty.h"
#include "sched/participant.h"
#include "sched/queue.h"
#include "sched/rank.h"
#include "sched/state.h"
#include "sched/step.h"

static bool has_pending_step(const fwr_job *job) {
    for (int i = 0; i < job->flow->plan.node_count; i++) {
        if (fwr_step_pending(&job->steps[i]))
            return true;
    }
    return false;
}

void fwr_job_halt(fwr_job *job, fwr_outcome outcome) {
    fwr_flow *flow = job->flow;

    if (job->outcome == FWR_OUTCOME_DELIVERED)
        job->outcome = outcome;
    job->kept_for_signal = false;
    fwr_participant_set_priority(flow->sched, &job->participant, FWR_NO_PRIORITY);
    fwr_participant_drop_waits(&job->participant);
    fwr_participant_end_signals(&job->participant, false);
    fwr_steps_cancel(job);
    fwr_flow_mark_dirty(flow);
}

void fwr_job_try_retire(fwr_job *job) {
    fwr_flow *flow = job->flow;

    if (!job->in_use)
        return;
    if (job->live && job->open_work == 0)
        fwr_participant_end_signals(&job->participant, true);

    /* A job kept for its signal must go live to signal, even if it has no step left. */
    if (job->open_steps > 0 || (job->kept_for_signal && !job->live))
        return;

    fwr_participant_unregister(flow->sched, &job->participant, false);
    TAILQ_REMOVE(job->live ? &flow->live : &flow->waiting, job, link);
    TAILQ_INSERT_TAIL(&flow->sched->ended, job, link);
    job->in_use = false;
    fwr_flow_mark_dirty(flow);
}

void fwr_job_go_live(fwr_job *job) {
    fwr_flow *flow = job->flow;

    TAILQ_REMOVE(&flow->waiting, job, link);
    TAILQ_INSERT_TAIL(&flow->live, job, link);
    job->live = true;
    job->order = flow->next_order++;

    for (int i = 0; i < flow->plan.node_count; i++) {
        fwr_node *node = &flow->nodes[i];

        if (node->plan.role == FWR_ROLE_PUSHED || !fwr_step_pending(&job->steps[i]))
            continue;
        if (!node->next)
            node->next = job;
        if (job->steps[i].missing == 0)
            fwr_step_enqueue(job, node);
    }
    for (int i = 0; i < flow->plan.branch_count; i++) {
        if (!flow->branches[i].next && job->visits[i].state == FWR_VISIT_UPSTREAM)
            flow->branches[i].next = job;
    }
    fwr_flow_mark_dirty(flow);
}

static bool can_go_live(const fwr_job *job) {
    return job && job->in_use && !job->live && job->missing_frames == 0 &&
           job->participant.unmet == 0;
}

void fwr_job_advance(fwr_job *job) {
    fwr_flow *flow = job->flow;

    for (fwr_job *next; can_go_live(next = flow->ordered ? TAILQ_FIRST(&flow->waiting) : job);) {
        fwr_job_go_live(next);
        fwr_job_try_retire(next);
    }
    fwr_job_try_retire(job);
}

/* Only the delivery to the caller is given up; the signal stands for all the rest. */
static void keep_for_signal(fwr_job *job, fwr_outcome outcome) {
    job->outcome = outcome;
    job->kept_for_signal = true;
    fwr_participant_set_priority(job->flow->sched, &job->participant,
                                 FWR_MIN(job->participant.priority, job->flow->plan.priority));
    for (int i = 0; i < job->flow->plan.node_count; i++) {
        fwr_node *node = &job->flow->nodes[i];

        if (node->plan.role == FWR_ROLE_PULLED && job->steps[i].progress == FWR_STEP_WAITING)
            fwr_step_skip(job, node);
    }
    fwr_flow_mark_dirty(job->flow);
}

bool fwr_job_stop(fwr_job *job, fwr_outcome outcome) {
    if (job->outcome != FWR_OUTCOME_DELIVERED || !has_pending_step(job))
        return false;

    if (fwr_participant_needed(job->flow->sched, &job->participant))
        keep_for_signal(job, outcome);
    else
        fwr_job_halt(job, outcome);
    fwr_job_advance(job);
    return true;
}

static void drop_incomplete_sets(fwr_flow *flow) {
    for (int i = 0; i < flow->plan.node_count; i++) {
        if (flow->nodes[i].plan.role == FWR_ROLE_PUSHED)
            flow->nodes[i].next = NULL;
    }

    for (fwr_job *job = TAILQ_LAST(&flow->waiting, fwr_job_list), *older;
         job && job->missing_frames > 0; job = older) {
        older = TAILQ_PREV(job, fwr_job_list, link);
        fwr_job_halt(job, FWR_OUTCOME_DROPPED);
        for (int i = 0; i < flow->plan.node_count; i++) {
            if (job->steps[i].progress == FWR_STEP_WAITING)
                fwr_step_skip(job, &flow->nodes[i]);
        }
        job->missing_frames = 0;
        fwr_job_advance(job);
    }
}

static void close_flow(fwr_flow *flow) {
    flow->closed = true;
    drop_incomplete_sets(flow);
    fwr_flow_mark_dirty(flow);
}

static void halt_from(fwr_flow *flow, int64_t position, fwr_outcome outcome) {
    /* All are halted before any is settled, so that none gives a signal for another's sake. */
    for (int i = 0; i < flow->plan.jobs; i++) {
        fwr_job *job = &flow->jobs[i];

        if (job->in_use && job->position >= position &&
            (job->kept_for_signal || has_pending_step(job)))
            fwr_job_halt(job, outcome);
    }
    close_flow(flow);
    for (int i = 0; i < flow->plan.jobs; i++)
        fwr_job_advance(&flow->jobs[i]);
}

static void end_flow_at(fwr_flow *flow, int64_t position) {
    halt_from(flow, position, FWR_OUTCOME_DROPPED);
}

void fwr_flow_close(fwr_flow *flow) {
    if (!fwr_flow_is_free_running(flow))
        close_flow(flow);
}

void fwr_flow_stop(fwr_flow *flow) {
    int64_t end = FWR_NEVER;

    for (int i = 0; fwr_flow_is_free_running(flow) && i < flow->plan.node_count; i++) {
        const fwr_node *node = &flow->nodes[i];

        if (node->plan.role == FWR_ROLE_READER && node->next)
            end = FWR_MIN(end, node->next->position);
    }
    if (end == FWR_NEVER)
        close_flow(flow);
    else
        end_flow_at(flow, end);
}

void fwr_flow_abort(fwr_flow *flow) {
    halt_from(flow, INT64_MIN, FWR_OUTCOME_CANCELLED);
}

void fwr_sched_advance(fwr_sched *sched, int64_t now) {
    fwr_flow *flow;

    sched->now = FWR_MAX(sched->now, now);
    if (sched->now < sched->next_deadline)
        return;

    sched->next_deadline = FWR_NEVER;
    TAILQ_FOREACH(flow, &sched->flows, link) {
        for (int i = 0; i < flow->plan.jobs; i++) {
            fwr_job *job = &flow->jobs[i];

            if (job->in_use && job->deadline <= sched->now)
                fwr_job_stop(job, FWR_OUTCOME_DROPPED);
            else if (job->in_use)
                sched->next_deadline = FWR_MIN(sched->next_deadline, job->deadline);
        }
    }
}

void fwr_step_finished(fwr_job *job, fwr_node *node, int channel, fwr_step_result result) {
    fwr_job_step *step = fwr_step_at(job, node);
    fwr_flow *flow = job->flow;

    if (node->plan.lane)
        node->plan.lane->load[channel]--;
    node->running--;

    if (result == FWR_RESULT_LEFT_OUT) {
        fwr_job_admit(job);
        fwr_job_skip_dependents(job, node);
    } else if (result != FWR_RESULT_DONE) {
        step->output_invalid = true;
        if (result != FWR_RESULT_END && job->outcome == FWR_OUTCOME_DELIVERED)
            fwr_job_admit(job);
        fwr_job_halt(job, result == FWR_RESULT_FAILED ? FWR_OUTCOME_FAILED : FWR_OUTCOME_DROPPED);
    }
    if (++step->finished == step->pieces)
        fwr_step_complete(job, node);

    if (result == FWR_RESULT_END && !flow->plan.on_demand)
        end_flow_at(flow, job->position);
    fwr_job_advance(job);
    fwr_flow_mark_dirty(flow);
}
