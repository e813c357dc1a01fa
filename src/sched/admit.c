/* How jobs enter a flow: pushed, requested, or made for each frame of its readers. */
#include "sched/admit.h"

#include "base/arith.h"
#include "base/error.h"
#include "base/os/clock.h"
#include "sched/dirty.h"
#include "sched/job.h"
#include "sched/participant.h"
#include "sched/slots.h"
#include "sched/state.h"
#include "sched/step.h"

static fwr_job *new_job(fwr_flow *flow, int64_t position) {
    fwr_job *job = TAILQ_FIRST(&flow->unused);

    TAILQ_REMOVE(&flow->unused, job, link);
    flow->unused_count--;
    *job = (fwr_job){.flow = flow,
                     .table_index = job->table_index,
                     .steps = job->steps,
                     .visits = job->visits,
                     .number = flow->next_number++,
                     .position = position,
                     .deadline = FWR_NEVER,
                     .in_use = true,
                     .open_steps = flow->plan.node_count,
                     .missing_frames = flow->pushed_count,
                     .open_reads = flow->reader_count};

    for (int i = 0; i < flow->plan.node_count; i++) {
        job->steps[i] = (fwr_job_step){.missing = flow->nodes[i].plan.input_count, .slot = -1};
        job->open_work += flow->nodes[i].plan.role != FWR_ROLE_PULLED;
    }
    for (int i = 0; i < flow->plan.branch_count; i++)
        job->visits[i] = (fwr_visit){.missing = flow->branches[i].input_edges,
                                     .open_steps = flow->branches[i].node_count};
    TAILQ_INSERT_TAIL(&flow->waiting, job, link);
    fwr_participant_add(flow->sched, &job->participant, job, flow->plan.priority);
    return job;
}

/* Undoes the last new_job(). */
static void discard_job(fwr_job *job) {
    fwr_flow *flow = job->flow;

    fwr_participant_unregister(flow->sched, &job->participant, false);
    TAILQ_REMOVE(&flow->waiting, job, link);
    TAILQ_INSERT_HEAD(&flow->unused, job, link);
    job->in_use = false;
    flow->unused_count++;
    flow->next_number--;
}

void fwr_flow_feed(fwr_flow *flow) {
    while (fwr_flow_is_free_running(flow) && !flow->closed && flow->unused_count > 0)
        fwr_job_go_live(new_job(flow, flow->next_number));
}

static fwr_status apply_args(fwr_job *job, const fwr_job_args *args) {
    fwr_sched *sched = job->flow->sched;

    /* A job that was cancelled before all its frames came discards the rest. */
    if (!args || (job->outcome != FWR_OUTCOME_DELIVERED && !job->kept_for_signal))
        return FWR_OK;
    FWR_TRY(fwr_participant_declare(sched, &job->participant, &args->timelines));

    if (args->priority)
        fwr_job_rerank(job, args->priority);
    if (args->deadline) {
        job->deadline = FWR_MIN(job->deadline, args->deadline);
        sched->next_deadline = FWR_MIN(sched->next_deadline, job->deadline);
    }
    return FWR_OK;
}

static fwr_status open_job(fwr_flow *flow, int64_t position, const fwr_job_args *args,
                           fwr_job **result) {
    fwr_job *job = new_job(flow, position);
    const fwr_status status = apply_args(job, args);

    if (status != FWR_OK) {
        discard_job(job);
        return status;
    }
    fwr_job_admit(job);
    for (int i = 0; i < flow->plan.node_count; i++) {
        if (flow->nodes[i].plan.role == FWR_ROLE_PUSHED && !flow->nodes[i].next)
            flow->nodes[i].next = job;
    }
    *result = job;
    return FWR_OK;
}

fwr_status fwr_flow_request(fwr_flow *flow, int64_t position, const fwr_job_args *args,
                            fwr_job **job) {
    FWR_TRY(open_job(flow, position, args, job));
    fwr_job_advance(*job);
    return FWR_OK;
}

bool fwr_node_can_lease(const fwr_node *pushed, int priority) {
    const fwr_flow *flow = pushed->flow;
    const bool urgent = priority + flow->plan.priority > 0;
    const int64_t free_jobs = flow->next_number - pushed->submitted + flow->unused_count;
    const int limit = pushed->plan.keeps + (urgent ? pushed->plan.urgent_slots : 0);

    return !flow->closed && pushed->leased < limit && pushed->leased < free_jobs &&
           fwr_slot_free_for(pushed, urgent);
}

int fwr_node_lease(fwr_node *pushed, int priority) {
    pushed->leased++;
    fwr_flow_mark_dirty(pushed->flow);
    return fwr_slot_take(pushed, pushed->borrowed++, priority + pushed->flow->plan.priority > 0);
}

fwr_status fwr_node_submit(fwr_node *pushed, int slot, const fwr_job_args *args, fwr_job **result) {
    fwr_flow *flow = pushed->flow;
    fwr_job *job = pushed->next;

    FWR_TRY(job ? apply_args(job, args) : open_job(flow, flow->next_number, args, &job));

    /* Incomplete sets are the last of the waiting jobs, in their order. */
    pushed->next = TAILQ_NEXT(job, link);
    pushed->leased--;
    pushed->submitted++;
    pushed->running++;
    *fwr_step_at(job, pushed) =
        (fwr_job_step){.progress = FWR_STEP_RUNNING, .slot = slot, .pieces = 1, .started = 1};
    job->missing_frames--;

    fwr_job_advance(job);
    fwr_flow_mark_dirty(flow);
    *result = job;
    return FWR_OK;
}

bool fwr_node_wants(const fwr_node *reader, int64_t position) {
    const fwr_flow *flow = reader->flow;

    if (!flow->plan.on_demand && position >= flow->next_number)
        return !flow->closed;

    for (int i = 0; i < flow->plan.jobs; i++) {
        const fwr_job *job = &flow->jobs[i];

        if (job->in_use && job->position == position &&
            (job->outcome == FWR_OUTCOME_DELIVERED || job->kept_for_signal) &&
            fwr_step_at(job, reader)->progress <= FWR_STEP_RUNNING)
            return true;
    }
    return false;
}
