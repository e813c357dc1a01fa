/* A step's life, and with it a job's: started, finished or skipped, and the slots that this frees.
 */
#include "sched/private.h"

static void advance(fwr_node *node) {
    if (node->plan.role == FWR_ROLE_PUSHED)
        return;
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

void fwr_step_start(fwr_job *job, fwr_node *node, int way) {
    fwr_job_step *step = fwr_step_at(job, node);

    if (step->progress == FWR_STEP_WAITING)
        begin(job, node);
    step->started++;

    if (node->plan.lane)
        node->plan.lane->load[way]++;
    node->running++;
    node->way = way;
    node->served = ++job->flow->sched->starts;
    advance(node);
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
            consumer->missing--;
            node->slots[slot].references++;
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
    job->open_reads -= node->plan.role == FWR_ROLE_READER && !step->spoiled;

    release_inputs(job, node);
    if (fwr_role_is_sink(node->plan.role))
        node->outcomes[step->spoiled ? job->outcome : FWR_OUTCOME_DELIVERED]++;
    else
        hand_on(job, node);
}

void fwr_step_skip(fwr_job *job, fwr_node *node) {
    fwr_step_at(job, node)->progress = FWR_STEP_SKIPPED;
    job->open_steps--;

    release_inputs(job, node);
    if (fwr_role_is_sink(node->plan.role) && job->admitted)
        node->outcomes[job->outcome]++;
    advance(node);
}

static void cut_short(fwr_job *job, fwr_node *node) {
    fwr_job_step *step = fwr_step_at(job, node);

    step->pieces = step->started;
    step->spoiled = true;
    advance(node);
    if (step->finished == step->pieces)
        complete(job, node);
}

static void set_obliged(fwr_job *job, bool obliged) {
    job->flow->sched->obliged += obliged - job->obliged;
    job->obliged = obliged;
}

static void set_outcome(fwr_job *job, fwr_outcome outcome) {
    if (job->outcome == FWR_OUTCOME_DELIVERED)
        job->outcome = outcome;
    fwr_party_set_priority(job->flow->sched, &job->party, job->flow->plan.priority);
}

static bool has_pending_step(const fwr_job *job) {
    for (int i = 0; i < job->flow->plan.node_count; i++) {
        if (fwr_step_pending(&job->steps[i]))
            return true;
    }
    return false;
}

/* Skips all that has not started, but for the places of pushed frames that have yet to come. */
void fwr_job_halt(fwr_job *job, fwr_outcome outcome) {
    fwr_flow *flow = job->flow;

    if (!has_pending_step(job) && outcome != FWR_OUTCOME_FAILED)
        return;
    set_outcome(job, outcome);
    set_obliged(job, false);
    fwr_party_drop_waits(flow->sched, &job->party);
    fwr_party_end_signals(&job->party, false);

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

/* Gives the job's signals once its work is done, and ends it once all its steps are. */
void fwr_job_settle(fwr_job *job) {
    fwr_flow *flow = job->flow;

    if (job->in_use && job->live && job->open_work == 0)
        fwr_party_end_signals(&job->party, true);
    if (!job->in_use || job->open_steps > 0)
        return;

    set_obliged(job, false);
    fwr_party_leave(flow->sched, &job->party, false);
    TAILQ_REMOVE(job->live ? &flow->live : &flow->waiting, job, link);
    TAILQ_INSERT_TAIL(&flow->sched->ended, job, link);
    job->in_use = false;
    fwr_flow_touch(flow);
}

/* Only the delivery to the caller is given up; the signal stands for all the rest. */
static void oblige(fwr_job *job, fwr_outcome outcome) {
    set_outcome(job, outcome);
    set_obliged(job, true);
    for (int i = 0; i < job->flow->plan.node_count; i++) {
        fwr_node *node = &job->flow->nodes[i];

        if (node->plan.role == FWR_ROLE_PULLED && job->steps[i].progress == FWR_STEP_WAITING)
            fwr_step_skip(job, node);
    }
}

bool fwr_job_stop(fwr_job *job, fwr_outcome outcome) {
    if (job->outcome != FWR_OUTCOME_DELIVERED || !has_pending_step(job))
        return false;

    if (fwr_party_needed(&job->party))
        oblige(job, outcome);
    else
        fwr_job_halt(job, outcome);

    /* An obliged job must go live to signal, even if it has no step left. */
    fwr_flow_promote(job->flow);
    fwr_job_settle(job);
    return true;
}

void fwr_step_finished(fwr_job *job, fwr_node *node, int way, fwr_step_result result) {
    fwr_job_step *step = fwr_step_at(job, node);
    fwr_flow *flow = job->flow;

    if (node->plan.lane)
        node->plan.lane->load[way]--;
    node->running--;

    if (result != FWR_RESULT_DONE) {
        step->spoiled = true;
        if (result == FWR_RESULT_FAILED && job->outcome == FWR_OUTCOME_DELIVERED)
            fwr_job_admit(job);
        fwr_job_halt(job, result == FWR_RESULT_FAILED ? FWR_OUTCOME_FAILED : FWR_OUTCOME_DROPPED);
    }
    if (++step->finished == step->pieces)
        complete(job, node);

    if (result == FWR_RESULT_END && !flow->plan.on_demand)
        fwr_flow_end_at(flow, job->position);
    else if (result != FWR_RESULT_DONE)
        fwr_flow_promote(flow);
    fwr_job_settle(job);
    fwr_flow_touch(flow);
}
