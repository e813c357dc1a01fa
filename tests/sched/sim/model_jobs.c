/* The model's jobs: which steps they may still start, and how they end. */
#include "sim.h"

sim_job *model_add_job(sim *s, sim_flow *flow, fwr_job *real, int64_t position) {
    sim_job *job = &flow->table[real->table_index];

    for (int i = 0; i < flow->job_count; i++)
        SIM_CHECK(s, flow->jobs[i] != job, "the entry of " JOB " is reused", JOB_OF(job));

    *job = (sim_job){
        .participant = {.job = job, .real = &real->participant, .priority = flow->plan.priority},
        .flow = flow,
        .real = real,
        .number = flow->made++,
        .position = position,
        .deadline = FWR_NEVER,
        .must_count = !flow->self_fed,
        .pending = flow->all};
    flow->jobs[flow->job_count++] = job;
    model_add_participant(s, &job->participant);
    return job;
}

void model_take_slot(sim *s, sim_node *node, int slot, sim_job *job, bool urgent) {
    SIM_CHECK(s, slot >= 0 && slot < node->plan.slots, NODE " has no slot %d", NODE_OF(node), slot);
    SIM_CHECK(s, !model_slot_held(node, slot), "slot %d of " NODE " is reused while it is held",
              slot, NODE_OF(node));
    node->slots[slot] = (sim_slot){.owner = job, .age = job ? job->age : 0, .urgent = urgent};
}

void model_begin(sim *s, sim_job *job, sim_node *node, int channel) {
    sim_flow *flow = job->flow;
    const int n = node->index;

    if (!(job->begun & node->bit)) {
        job->slot[n] = job->real->steps[n].slot;
        job->pieces[n] = job->real->steps[n].pieces;

        if (flow->sinks & node->bit) {
            flow->nodes[node->inputs[0]].slots[job->slot[node->inputs[0]]].leases +=
                node->plan.keeps > 0;
            node->leased += node->plan.keeps > 0;
        } else if (!(flow->pushed & node->bit)) {
            model_take_slot(s, node, job->slot[n], job, job->participant.rank > 0);
        }
        job->must_count |= (flow->sinks & node->bit) || !(flow->readers & ~job->done);
    }

    job->begun |= node->bit;
    job->running |= node->bit;
    job->in_flight[n]++;
    if (++job->started[n] == job->pieces[n])
        job->pending &= ~node->bit;
    job->start[n] = node->starts++;
    node->running++;
    node->channel = channel;
    if (node->lane)
        node->lane->load[channel]++;
}

void model_finish(sim *s, sim_job *job, sim_node *node, int channel, fwr_step_result result) {
    const int n = node->index;

    if (node->plan.rotates) {
        /* Its scratch memory is given out in turn, for so many steps. */
        SIM_CHECK(s, node->starts - job->start[n] <= node->plan.channels * node->lane->depth,
                  NODE " has gone all the way round while " JOB " ran", NODE_OF(node), JOB_OF(job));
    } else if (node->plan.ordered) {
        SIM_CHECK(s, job->number >= node->last_finished, NODE " finishes " JOB " out of order",
                  NODE_OF(node), JOB_OF(job));
        node->last_finished = job->number;
    }
    node->running--;
    if (node->lane)
        node->lane->load[channel]--;

    if (result == FWR_RESULT_LEFT_OUT) {
        job->must_count = true;
        model_leave_out(s, job, node);
    } else if (result != FWR_RESULT_DONE) {
        s->coverage[SIM_SAW_FAILURE] += result == FWR_RESULT_FAILED;
        job->must_count |= result != FWR_RESULT_END && job->outcome == FWR_OUTCOME_DELIVERED;
        job->output_invalid |= node->bit;
        model_halt(s, job, result == FWR_RESULT_FAILED ? FWR_OUTCOME_FAILED : FWR_OUTCOME_DROPPED);
    }
    if (--job->in_flight[n] == 0) {
        job->running &= ~node->bit;
        if (job->started[n] == job->pieces[n])
            job->done |= node->bit & ~job->output_invalid;
    }
    if (result == FWR_RESULT_END && !job->flow->plan.on_demand)
        model_halt_from(s, job->flow, job->position, FWR_OUTCOME_DROPPED);
}

void model_halt(sim *s, sim_job *job, fwr_outcome outcome) {
    s->coverage[SIM_SAW_CANCEL_IN_FLIGHT] += job->running && !job->halted;
    s->coverage[SIM_SAW_CUT_COPY] += (job->pending & job->begun) != 0;

    if (job->outcome == FWR_OUTCOME_DELIVERED)
        job->outcome = outcome;
    job->halted = true;
    job->kept_for_signal = false;
    job->pending &= job->flow->pushed;
    job->participant.priority = SIM_NO_PRIORITY;
    job->participant.wait_count = job->participant.signal_count = 0;
    s->ranks_stale = true;
}

bool model_stop(sim *s, sim_job *job, fwr_outcome outcome) {
    if (job->outcome != FWR_OUTCOME_DELIVERED || !job->pending)
        return false;

    job->outcome = outcome;
    job->kept_for_signal = true;
    job->pending &= ~job->flow->pulled;
    job->participant.priority = FWR_MIN(job->participant.priority, job->flow->plan.priority);
    s->ranks_stale = true;
    if (!model_needed(s, &job->participant))
        model_halt(s, job, outcome);
    return true;
}

void model_close(sim *s, sim_flow *flow) {
    flow->closed = true;
    for (int i = 0; i < flow->job_count; i++) {
        if (flow->jobs[i]->pending & flow->pushed) {
            s->coverage[SIM_SAW_INCOMPLETE_SET]++;
            model_halt(s, flow->jobs[i], FWR_OUTCOME_DROPPED);
            flow->jobs[i]->pending = 0;
        }
    }
}

void model_halt_from(sim *s, sim_flow *flow, int64_t position, fwr_outcome outcome) {
    for (int i = 0; i < flow->job_count; i++) {
        sim_job *job = flow->jobs[i];

        if (job->position >= position && (job->pending || job->kept_for_signal))
            model_halt(s, job, outcome);
    }
    model_close(s, flow);
}

static void check_signals_given(const sim *s, const sim_job *job) {
    for (int i = 0; i < job->participant.signal_count; i++) {
        const sim_sync_point *signal = &job->participant.signals[i];

        SIM_CHECK(s, signal->counter->value >= signal->value, JOB " withholds its signal",
                  JOB_OF(job));
    }
}

void model_end_job(sim *s, sim_job *job) {
    sim_flow *flow = job->flow;
    int at = 0;

    while (at < flow->job_count && flow->jobs[at] != job)
        at++;
    SIM_CHECK(s, at < flow->job_count, JOB " ends twice", JOB_OF(job));
    SIM_TRACE(s, JOB " ends", JOB_OF(job));
    SIM_CHECK(s, !job->pending && !job->running, JOB " ends with a step left", JOB_OF(job));
    SIM_CHECK(s, job->real->outcome == job->outcome, JOB " ends with outcome %d instead of %d",
              JOB_OF(job), job->real->outcome, job->outcome);
    SIM_CHECK(s, job->real->dropped_sinks == __builtin_popcount(job->skipped & flow->sinks),
              JOB " miscounts the sinks that dropped it", JOB_OF(job));
    check_signals_given(s, job);

    flow->counted += job->must_count;
    for (int i = 0; i < flow->plan.node_count; i++) {
        sim_node *node = &flow->nodes[i];

        if (flow->sinks & job->dropped & node->bit)
            node->outcomes[FWR_OUTCOME_DROPPED]++;
        else if (flow->sinks & node->bit)
            node->outcomes[job->done & node->bit ? FWR_OUTCOME_DELIVERED : job->outcome] +=
                job->must_count;
        else if ((job->begun & node->bit) && node->slots[job->slot[i]].owner == job)
            node->slots[job->slot[i]].owner = NULL;
    }

    for (flow->job_count--; at < flow->job_count; at++)
        flow->jobs[at] = flow->jobs[at + 1];
    model_remove_participant(s, &job->participant);
}

void model_settle(sim *s) {
    for (int i = 0; s->odds.deadline && i < s->participant_count; i++) {
        sim_job *job = s->participants[i]->job;

        if (job && job->deadline <= s->now && model_stop(s, job, FWR_OUTCOME_DROPPED)) {
            SIM_TRACE(s, JOB " misses its deadline", JOB_OF(job));
            s->coverage[SIM_SAW_DEADLINE]++;
        }
    }

    for (int i = 0; s->odds.timeline && i < s->participant_count; i++) {
        sim_job *job = s->participants[i]->job;

        if (job && job->kept_for_signal && !model_needed(s, &job->participant)) {
            SIM_TRACE(s, JOB " is no longer needed", JOB_OF(job));
            model_halt(s, job, job->outcome);
        }
    }
}

static void adopt_fed_jobs(sim *s, sim_flow *flow) {
    while (!flow->closed && flow->job_count < flow->plan.jobs) {
        fwr_job *real = flow->real->jobs, *end = real + flow->plan.jobs;

        while (real < end && !(real->in_use && real->position == flow->made))
            real++;
        SIM_CHECK(s, real < end, "flow %d makes no job for its next frame", flow->index);
        model_add_job(s, flow, real, flow->made);
    }
}

static void refresh_flow(sim *s, sim_flow *flow) {
    bool held_up = false;

    if (flow->self_fed)
        adopt_fed_jobs(s, flow);

    for (int i = 0; i < flow->job_count; i++) {
        sim_job *job = flow->jobs[i];

        job->live = !held_up && !(job->pending & flow->pushed) && job->participant.wait_count == 0;
        held_up = flow->ordered && !job->live;
        job->age = flow->ordered ? job->number : job->real->order;

        SIM_CHECK(s, job->real->live == job->live, JOB " should%s be live", JOB_OF(job),
                  job->live ? "" : " not");
        SIM_CHECK(s, job->pending || job->running || (job->kept_for_signal && !job->live),
                  JOB " has no step left, but does not end", JOB_OF(job));
        if (job->live && (job->done | job->skipped | flow->pulled) == flow->all)
            check_signals_given(s, job);
    }
}

void model_refresh(sim *s) {
    for (int i = 0; i < s->flow_count; i++) {
        if (s->flows[i].real)
            refresh_flow(s, &s->flows[i]);
    }
    model_check_ranks(s);
}
