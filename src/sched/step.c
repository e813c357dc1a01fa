/* The life cycle of a step: started, completed or skipped, and the slots that this frees. */
#include "sched/step.h"

#include "base/arith.h"
#include "sched/branch.h"
#include "sched/queue.h"
#include "sched/slots.h"
#include "sched/state.h"

/* The job has nothing left to start at this node. */
static void advance_node(fwr_job *job, fwr_node *node) {
    if (node->plan.role == FWR_ROLE_PUSHED)
        return;
    fwr_step_dequeue(job, node);
    while (node->next && !fwr_step_pending(fwr_step_at(node->next, node)))
        node->next = TAILQ_NEXT(node->next, link);
}

static int input_slot(const fwr_job *job, const fwr_node *node, int input) {
    return job->steps[node->plan.inputs[input]].slot;
}

static bool splits_copies(const fwr_sched *sched) {
    return sched->urgent_flows > 0 || sched->now < sched->urgent_until;
}

void fwr_job_admit(fwr_job *job) {
    if (job->admitted)
        return;
    job->admitted = true;
    job->admitted_at = job->flow->sched->now;
    job->flow->admitted++;
}

static void begin(fwr_job *job, fwr_node *node) {
    fwr_job_step *step = fwr_step_at(job, node);
    const fwr_role role = node->plan.role;

    step->progress = FWR_STEP_RUNNING;
    step->pieces = splits_copies(job->flow->sched) ? node->plan.pieces : 1;
    if (node->branch)
        fwr_branch_step_begins(node->branch, job);

    if (!fwr_role_is_sink(role)) {
        step->slot = fwr_slot_take(node, job->order, fwr_job_urgent(job));
    } else if (node->plan.keeps > 0) {
        fwr_node_input(node, 0)->slots[input_slot(job, node, 0)].references++;
        node->leased++;
    }

    /* Until every reader has answered, the job may turn out to lie past the end. */
    if (fwr_role_is_sink(role) || job->open_reads == 0)
        fwr_job_admit(job);
}

void fwr_step_start(fwr_job *job, fwr_node *node, int channel) {
    fwr_job_step *step = fwr_step_at(job, node);

    if (step->progress == FWR_STEP_WAITING)
        begin(job, node);
    step->started++;

    if (node->plan.lane)
        node->plan.lane->load[channel]++;
    node->running++;
    node->channel = channel;
    node->served = ++job->flow->sched->starts;
    if (job == node->next) {
        node->next_served = node->served;
        node->overtakes = 0;
    }
    if (step->started == step->pieces)
        advance_node(job, node);
}

/* A complete output has one reference for each step that was waiting for it at the time. */
static void release_inputs(fwr_job *job, fwr_node *node) {
    for (int i = 0; i < node->plan.input_count; i++) {
        if (job->steps[node->plan.inputs[i]].progress == FWR_STEP_DONE)
            fwr_slot_release(fwr_node_input(node, i), input_slot(job, node, i));
    }
}

static void pass_to_consumers(fwr_job *job, fwr_node *node) {
    const int slot = fwr_step_at(job, node)->slot;

    for (int i = 0; i < node->consumer_count; i++) {
        fwr_job_step *consumer = fwr_step_at(job, node->consumers[i]);

        if (consumer->progress == FWR_STEP_WAITING) {
            const fwr_branch *branch = node->consumers[i]->branch;

            node->slots[slot].references++;
            if (branch != node->branch)
                fwr_visit_at(job, branch)->missing--;
            if (--consumer->missing == 0 && job->live)
                fwr_step_enqueue(job, node->consumers[i]);
        }
    }
    fwr_slot_release(node, slot);
}

void fwr_step_complete(fwr_job *job, fwr_node *node) {
    fwr_job_step *step = fwr_step_at(job, node);

    step->progress = FWR_STEP_DONE;
    job->open_steps--;
    job->open_work -= node->plan.role != FWR_ROLE_PULLED;
    job->open_reads -= node->plan.role == FWR_ROLE_READER && !step->output_invalid;

    release_inputs(job, node);
    if (fwr_role_is_sink(node->plan.role))
        node->outcomes[step->output_invalid ? job->outcome : FWR_OUTCOME_DELIVERED]++;
    else
        pass_to_consumers(job, node);
    if (node->branch)
        fwr_branch_step_ends(node->branch, job);
}

void fwr_step_skip(fwr_job *job, fwr_node *node) {
    fwr_step_at(job, node)->progress = FWR_STEP_SKIPPED;
    job->open_steps--;

    release_inputs(job, node);
    if (fwr_role_is_sink(node->plan.role) && job->admitted)
        node->outcomes[job->outcome == FWR_OUTCOME_DELIVERED ? FWR_OUTCOME_DROPPED
                                                             : job->outcome]++;
    advance_node(job, node);
    if (node->branch)
        fwr_branch_step_ends(node->branch, job);
}

static void cut_short(fwr_job *job, fwr_node *node) {
    fwr_job_step *step = fwr_step_at(job, node);

    step->pieces = step->started;
    step->output_invalid = true;
    advance_node(job, node);
    if (step->finished == step->pieces)
        fwr_step_complete(job, node);
}

void fwr_steps_cancel(fwr_job *job) {
    fwr_flow *flow = job->flow;

    /* Consumers first, so that a step that is cut short finds none waiting for it. */
    for (int i = flow->plan.node_count - 1; i >= 0; i--) {
        fwr_node *node = &flow->nodes[i];

        if (node->plan.role == FWR_ROLE_PUSHED || !fwr_step_pending(&job->steps[i]))
            continue;
        if (job->steps[i].progress == FWR_STEP_WAITING)
            fwr_step_skip(job, node);
        else
            cut_short(job, node);
    }
}
