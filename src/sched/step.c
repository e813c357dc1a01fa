/* A step's life, and with it a job's: started, finished or skipped, and the slots that this frees.
 */
#include "base/arith.h"
#include "sched/private.h"

/* The job has nothing left to start at this node. */
static void move_on(fwr_job *job, fwr_node *node) {
    if (node->plan.role == FWR_ROLE_PUSHED)
        return;
    fwr_step_dequeue(job, node);
    while (node->next && !fwr_step_pending(fwr_step_at(node->next, node)))
        node->next = TAILQ_NEXT(node->next, link);
}

static int input_slot(const fwr_job *job, const fwr_node *node, int input) {
    return job->steps[node->plan.inputs[input]].slot;
}

static bool cuts_copies(const fwr_sched *sched) {
    return sched->urgent_flows > 0 || sched->now < sched->urgent_until;
}

static void begin(fwr_job *job, fwr_node *node) {
    fwr_job_step *step = fwr_step_at(job, node);
    const fwr_role role = node->plan.role;

    step->progress = FWR_STEP_RUNNING;
    step->pieces = cuts_copies(job->flow->sched) ? node->plan.pieces : 1;
    if (node->branch)
        fwr_branch_step_begins(node->branch, job);

    if (!fwr_role_is_sink(role)) {
        step->slot = fwr_slot_take(node, job->order, fwr_job_urgent(job));
    } else if (node->plan.keeps > 0) {
        fwr_node_input(node, 0)->slots[input_slot(job, node, 0)].references++;
        node->lent++;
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
        move_on(job, node);
}

/* A complete output has one reference for each step that was waiting for it at the time. */
static void release_inputs(fwr_job *job, fwr_node *node) {
    for (int i = 0; i < node->plan.input_count; i++) {
        if (job->steps[node->plan.inputs[i]].progress == FWR_STEP_DONE)
            fwr_slot_release(fwr_node_input(node, i), input_slot(job, node, i));
    }
}

static void hand_on(fwr_job *job, fwr_node *node) {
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

/* The last piece that will ever run has finished. */
static void complete(fwr_job *job, fwr_node *node) {
    fwr_job_step *step = fwr_step_at(job, node);

    step->progress = FWR_STEP_DONE;
    job->open_steps--;
    job->open_work -= node->plan.role != FWR_ROLE_PULLED;
    job->open_reads -= node->plan.role == FWR_ROLE_READER && !step->output_invalid;

    release_inputs(job, node);
    if (fwr_role_is_sink(node->plan.role))
        node->outcomes[step->output_invalid ? job->outcome : FWR_OUTCOME_DELIVERED]++;
    else
        hand_on(job, node);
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
    move_on(job, node);
    if (node->branch)
        fwr_branch_step_ends(node->branch, job);
}

static void cut_short(fwr_job *job, fwr_node *node) {
    fwr_job_step *step = fwr_step_at(job, node);

    step->pieces = step->started;
    step->output_invalid = true;
    move_on(job, node);
    if (step->finished == step->pieces)
        complete(job, node);
}

bool fwr_job_has_pending_step(const fwr_job *job) {
    for (int i = 0; i < job->flow->plan.node_count; i++) {
        if (fwr_step_pending(&job->steps[i]))
            return true;
    }
    return false;
}

/* Skips all that has not started, but for the places of pushed frames that have yet to come. */
void fwr_job_halt(fwr_job *job, fwr_outcome outcome) {
    fwr_flow *flow = job->flow;

    if (job->outcome == FWR_OUTCOME_DELIVERED)
        job->outcome = outcome;
    job->kept_for_signal = false;
    fwr_participant_set_priority(flow->sched, &job->participant, FWR_NO_PRIORITY);
    fwr_participant_drop_waits(&job->participant);
    fwr_participant_end_signals(&job->participant, false);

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
    fwr_flow_touch(flow);
}

/* Gives the job's signals once its work is done, and ends it once all its steps are. */
void fwr_job_settle(fwr_job *job) {
    fwr_flow *flow = job->flow;

    if (!job->in_use)
        return;
    if (job->live && job->open_work == 0)
        fwr_participant_end_signals(&job->participant, true);

    /* An obliged job must go live to signal, even if it has no step left. */
    if (job->open_steps > 0 || (job->kept_for_signal && !job->live))
        return;

    fwr_participant_unregister(flow->sched, &job->participant, false);
    TAILQ_REMOVE(job->live ? &flow->live : &flow->waiting, job, link);
    TAILQ_INSERT_TAIL(&flow->sched->ended, job, link);
    job->in_use = false;
    fwr_flow_touch(flow);
}

/* Only the delivery to the caller is given up; the signal stands for all the rest. */
static void oblige(fwr_job *job, fwr_outcome outcome) {
    job->outcome = outcome;
    job->kept_for_signal = true;
    fwr_participant_set_priority(job->flow->sched, &job->participant,
                                 FWR_MIN(job->participant.priority, job->flow->plan.priority));
    for (int i = 0; i < job->flow->plan.node_count; i++) {
        fwr_node *node = &job->flow->nodes[i];

        if (node->plan.role == FWR_ROLE_PULLED && job->steps[i].progress == FWR_STEP_WAITING)
            fwr_step_skip(job, node);
    }
    fwr_flow_touch(job->flow);
}

bool fwr_job_stop(fwr_job *job, fwr_outcome outcome) {
    if (job->outcome != FWR_OUTCOME_DELIVERED || !fwr_job_has_pending_step(job))
        return false;

    if (fwr_participant_needed(job->flow->sched, &job->participant))
        oblige(job, outcome);
    else
        fwr_job_halt(job, outcome);
    fwr_job_proceed(job);
    return true;
}

void fwr_step_finished(fwr_job *job, fwr_node *node, int channel, fwr_step_result result) {
    fwr_job_step *step = fwr_step_at(job, node);
    fwr_flow *flow = job->flow;

    if (node->plan.lane)
        node->plan.lane->load[channel]--;
    node->running--;

    if (result != FWR_RESULT_DONE) {
        step->output_invalid = true;
        if (result != FWR_RESULT_END && job->outcome == FWR_OUTCOME_DELIVERED)
            fwr_job_admit(job);
        fwr_job_halt(job, result == FWR_RESULT_FAILED ? FWR_OUTCOME_FAILED : FWR_OUTCOME_DROPPED);
    }
    if (++step->finished == step->pieces)
        complete(job, node);

    if (result == FWR_RESULT_END && !flow->plan.on_demand)
        fwr_flow_end_at(flow, job->position);
    fwr_job_proceed(job);
    fwr_flow_touch(flow);
}
