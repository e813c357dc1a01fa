/* All that the simulated callers may do beside their work, and what they do when nothing moves. */
#include "sim.h"

static void register_external(sim *s, sim_external *external) {
    const int priority = sim_some_priority(s);
    fwr_participant_args args;

    sim_generate_timelines(s, &args);
    const fwr_status status = fwr_participant_register(&s->sched, &external->real,
                                                       "an external participant", priority, &args);
    SIM_TRACE(s, "external participant %d enters with priority %d%s",
              (int)(external - s->externals), priority, status == FWR_OK ? "" : ", and is refused");

    external->participant = (sim_participant){.real = &external->real, .priority = priority};
    model_add_participant(s, &external->participant);
    model_declare(s, &external->participant, &args);
    model_check_refusal(s, &external->participant, status);
    external->present = status == FWR_OK;
    external->ready = external->participant.wait_count == 0;
    if (!external->present)
        model_remove_participant(s, &external->participant);
}

static void host_signals(sim *s, const fwr_counter *counter, uint64_t value) {
    const ptrdiff_t index = counter - s->counters;

    SIM_TRACE(s, "the host signals %s = %llu", counter->name, (unsigned long long)value);
    s->values[index] = FWR_MAX(s->values[index], value);
    fwr_counter_raise(&s->counters[index], value);
}

static void disturb_timelines(sim *s) {
    sim_external *external = &s->externals[sim_between(s, 0, SIM_EXTERNALS - 1)];
    const fwr_counter *counter = &s->counters[sim_between(s, 0, SIM_COUNTERS - 1)];

    if (sim_chance(s, 20))
        host_signals(s, counter, counter->value + sim_between(s, 0, 2));
    else if (external->present)
        sim_unregister_external(s, external, false);
    else
        register_external(s, external);
}

static void stop_flow(sim *s, sim_flow *flow) {
    const sim_job *unread = flow->self_fed ? sim_set_that_lacks(flow, flow->readers) : NULL;

    SIM_TRACE(s, "flow %d is stopped", flow->index);
    model_halt_from(s, flow, unread ? unread->position : FWR_NEVER, FWR_OUTCOME_DROPPED);
    fwr_flow_stop(flow->real);
}

static void shed(sim *s, const sim_node *node) {
    const bool any = model_shed(s, node->flow, node->branch);

    SIM_CHECK(s, fwr_branch_shed(node->real->branch) == any, "shedding gives the wrong answer");
}

static bool disturb_job(sim *s, sim_job *job) {
    /* It may have ended, with the command yet to come. */
    if (!job->real->in_use)
        return false;

    if (sim_chance(s, s->odds.cancel)) {
        SIM_TRACE(s, JOB " is cancelled", JOB_OF(job));
        const bool stops = model_stop(s, job, FWR_OUTCOME_CANCELLED);
        SIM_CHECK(s, fwr_job_stop(job->real, FWR_OUTCOME_CANCELLED) == stops,
                  "cancelling " JOB " gives the wrong answer", JOB_OF(job));
        return true;
    }

    const int priority = sim_some_priority(s);
    SIM_TRACE(s, JOB " is given priority %d", JOB_OF(job), priority);
    sim_set_priority(s, job, priority);
    fwr_job_rerank(job->real, priority);
    return true;
}

bool sim_caller_disturbs(sim *s) {
    sim_flow *flow = &s->flows[sim_between(s, 0, s->flow_count - 1)];

    if (s->disturbances == 0 || !flow->real || flow->job_count == 0)
        return false;
    s->disturbances--;

    sim_node *node = &flow->nodes[sim_between(s, 0, flow->plan.node_count - 1)];
    if (node->gated)
        sim_set_gate(s, node, node->gate_closed);
    else if (node->branch && sim_chance(s, 10))
        shed(s, node);
    else if (sim_chance(s, s->odds.timeline / 2))
        disturb_timelines(s);
    else if (!sim_chance(s, s->odds.ending))
        return disturb_job(s, flow->jobs[sim_between(s, 0, flow->job_count - 1)]);
    else if (sim_chance(s, 40))
        stop_flow(s, flow);
    else if (sim_chance(s, 50))
        sim_close_flow(s, flow);
    else
        sim_abort(s, flow);
    return true;
}

/* Whether a signal is due from a set that only the caller can complete. */
static bool half_a_set_signals(const sim *s) {
    for (int i = 0; i < s->participant_count; i++) {
        const sim_job *job = s->participants[i]->job;

        if (job && job->participant.signal_count > 0 && (job->pending & job->flow->pushed))
            return true;
    }
    return false;
}

static bool idle_callers_start_pulling(sim *s) {
    bool any = false;

    for (sim_flow *flow = s->flows; flow < s->flows + s->flow_count; flow++) {
        if (flow->real)
            check_isolation(s, flow);
        for (int i = 0; i < flow->plan.node_count; i++) {
            any |= flow->nodes[i].never_pulls;
            flow->nodes[i].never_pulls = false;
        }
    }
    return any;
}

/* Nothing moves. That is the scheduler's fault unless the host still owes a signal, one input has
 * run out before another, or a caller will not pull. */
bool sim_caller_gives_up_waiting(sim *s) {
    for (int i = 0; i < s->participant_count; i++) {
        const sim_participant *participant = s->participants[i];

        for (int k = 0; k < participant->wait_count; k++) {
            const sim_sync_point *wait = &participant->waits[k];

            if (!model_promised(s, wait) || half_a_set_signals(s) ||
                !model_can_end(s, participant)) {
                host_signals(s, wait->counter, wait->value);
                return true;
            }
        }
    }

    for (int i = 0; i < s->flow_count; i++) {
        if (!s->flows[i].closed && sim_spent_inputs(&s->flows[i])) {
            sim_close_flow(s, &s->flows[i]);
            return true;
        }
    }
    return idle_callers_start_pulling(s);
}
