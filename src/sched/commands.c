/* Gives out the scheduler's commands. */
#include "base/os/clock.h"
#include "sched/admit.h"
#include "sched/drop.h"
#include "sched/job.h"
#include "sched/participant.h"
#include "sched/pick.h"
#include "sched/rank.h"

void fwr_sched_init(fwr_sched *sched) {
    *sched = (fwr_sched){.next_deadline = FWR_NEVER};
    TAILQ_INIT(&sched->flows);
    TAILQ_INIT(&sched->changed);
    TAILQ_INIT(&sched->dirty);
    TAILQ_INIT(&sched->ended);
    TAILQ_INIT(&sched->participants);
    TAILQ_INIT(&sched->ready);
    TAILQ_INIT(&sched->to_review);
    TAILQ_INIT(&sched->rank_dirty);
}

void fwr_lane_init(fwr_lane *lane, int channels, int depth, bool urgent_channel) {
    *lane = (fwr_lane){.channels = channels, .depth = depth, .urgent_channel = urgent_channel};
    TAILQ_INIT(&lane->nodes);
}

static bool next_ended_job(fwr_sched *sched, fwr_command *command) {
    fwr_job *job = TAILQ_FIRST(&sched->ended);
    if (!job)
        return false;

    TAILQ_REMOVE(&sched->ended, job, link);
    TAILQ_INSERT_TAIL(&job->flow->unused, job, link);
    job->flow->unused_count++;
    *command = (fwr_command){.kind = FWR_COMMAND_JOB_ENDED, .flow = job->flow, .job = job};
    return true;
}

static bool next_ready_participant(fwr_sched *sched, fwr_command *command) {
    fwr_participant *participant = TAILQ_FIRST(&sched->ready);
    if (!participant)
        return false;

    TAILQ_REMOVE(&sched->ready, participant, ready_link);
    participant->in_ready_list = false;
    *command = (fwr_command){.kind = FWR_COMMAND_PARTICIPANT_READY, .participant = participant};
    return true;
}

static bool next_offer(fwr_sched *sched, fwr_command *command) {
    fwr_flow *flow;

    TAILQ_FOREACH(flow, &sched->changed, changed_link) {
        for (int i = 0; i < flow->plan.branch_count; i++) {
            if (fwr_branch_offer(&flow->branches[i], command))
                return true;
        }
    }
    return false;
}

static bool next_start(fwr_sched *sched, fwr_command *command) {
    for (fwr_lane *lane; (lane = TAILQ_FIRST(&sched->dirty));) {
        if (fwr_lane_pick(lane, command))
            return true;
        TAILQ_REMOVE(&sched->dirty, lane, dirty_link);
        lane->dirty = false;
    }
    return false;
}

static bool next_changed_flow(fwr_sched *sched, fwr_command *command) {
    fwr_flow *flow = TAILQ_FIRST(&sched->changed);
    if (!flow)
        return false;

    TAILQ_REMOVE(&sched->changed, flow, changed_link);
    flow->changed = false;
    flow->drained = flow->closed && flow->unused_count == flow->plan.jobs;
    *command = (fwr_command){.kind = FWR_COMMAND_FLOW_CHANGED, .flow = flow};
    return true;
}

/* Jobs whose waits are over, or that may no longer be needed. A list rather than calls from where
 * that happens, since one job's signal may release the next, down a chain of any length. */
static void review_jobs(fwr_sched *sched) {
    for (fwr_participant *participant; (participant = TAILQ_FIRST(&sched->to_review));) {
        fwr_job *job = participant->job;

        TAILQ_REMOVE(&sched->to_review, participant, ready_link);
        participant->in_ready_list = false;
        if (job->kept_for_signal && !fwr_participant_needed(sched, participant))
            fwr_job_halt(job, job->outcome);
        fwr_job_advance(job);
    }
}

bool fwr_sched_next(fwr_sched *sched, fwr_command *command) {
    fwr_flow *flow;

    if (sched->overfull)
        fwr_branch_trim(sched->overfull);
    /* A job may have come with its deadline already past. */
    if (sched->now >= sched->next_deadline)
        fwr_sched_advance(sched, sched->now);
    review_jobs(sched);
    fwr_sched_rank(sched);
    if (next_ended_job(sched, command) || next_ready_participant(sched, command))
        return true;

    TAILQ_FOREACH(flow, &sched->changed, changed_link) {
        fwr_flow_feed(flow);
    }
    fwr_sched_rank(sched);
    return (sched->branch_count > 0 && next_offer(sched, command)) || next_start(sched, command) ||
           next_changed_flow(sched, command);
}
