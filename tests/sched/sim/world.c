/* The simulated executor and device: carries out commands, finishes steps, and keeps time. */
#include "sim.h"

void sim_launch(sim *s, sim_job *job, sim_node *node, int channel) {
    const int slowdown = sim_chance(s, 3) ? 20 : 1;
    int64_t end = sim_between(s, 1, node->duration * slowdown);

    /* A channel runs its steps in order; the caller's streams are independent. */
    if (node->lane)
        end = node->lane->busy_until[channel] =
            FWR_MAX(s->now, node->lane->busy_until[channel]) + end;
    else
        end = s->now + (sim_chance(s, 70) ? 0 : end);
    s->tasks[s->task_count++] = (sim_task){job, node, channel, end};
}

void sim_release(sim *s, sim_node *node, int held) {
    const int slot = node->held[held];
    sim_node *pool = node->plan.input_count ? &node->flow->nodes[node->inputs[0]] : node;

    SIM_TRACE(s, NODE " gives slot %d back", NODE_OF(node), slot);
    node->held_count--;
    node->held[held] = node->held[node->held_count];
    node->held_priority[held] = node->held_priority[node->held_count];
    node->leased--;
    pool->slots[slot].leases--;
    fwr_node_release(node->real, slot);
}

void sim_set_gate(sim *s, sim_node *node, bool open) {
    SIM_TRACE(s, "the gate of " NODE " %s", NODE_OF(node), open ? "opens" : "closes");
    s->coverage[SIM_SAW_GATE] += !open;
    node->gate_closed = !open;
    fwr_node_set_gate(node->real, open);
}

void sim_abort(sim *s, sim_flow *flow) {
    SIM_TRACE(s, "flow %d is aborted", flow->index);
    model_halt_from(s, flow, INT64_MIN, FWR_OUTCOME_CANCELLED);
    fwr_flow_abort(flow->real);
}

static void finish(sim *s, int index) {
    const sim_task task = s->tasks[index];
    sim_node *node = task.node;
    fwr_step_result result = FWR_RESULT_DONE;

    s->tasks[index] = s->tasks[--s->task_count];
    if (node->plan.role == FWR_ROLE_READER && task.job->position >= node->frames)
        result = FWR_RESULT_END;
    else if (sim_chance(s, s->odds.failure))
        result = FWR_RESULT_FAILED;
    else if (node->plan.role == FWR_ROLE_READER && sim_chance(s, s->odds.drop / 20))
        result = FWR_RESULT_DROPPED;
    else if (node->plan.role == FWR_ROLE_FILTER && node->plan.pieces == 1 &&
             sim_chance(s, s->odds.drop / 20))
        result = FWR_RESULT_LEFT_OUT;

    /* An encoder lets go of a frame only when it is given another. */
    if (node->plan.role == FWR_ROLE_SINK && node->plan.keeps > 0) {
        node->held[node->held_count++] = task.job->slot[node->inputs[0]];
        if (node->held_count > node->plan.keeps)
            sim_release(s, node, sim_between(s, 0, node->held_count - 1));
    }

    SIM_TRACE(
        s, JOB " finishes at " NODE "%s", JOB_OF(task.job), NODE_OF(node),
        (const char *[]){"", ": failed", ": dropped", ": left out", ": past the end"}[result]);
    model_finish(s, task.job, node, task.channel, result);
    fwr_step_finished(task.job->real, node->real, task.channel, result);
    model_observe_counters(s);

    if (result == FWR_RESULT_FAILED && sim_chance(s, 30))
        sim_abort(s, node->flow);
}

static void retire(sim *s, sim_flow *flow) {
    check_counts(s, flow);
    for (int i = 0; i < flow->plan.node_count; i++) {
        while (flow->nodes[i].held_count > 0)
            sim_release(s, &flow->nodes[i], 0);
    }

    for (int i = 0; i < flow->plan.node_count; i++) {
        const sim_node *node = &flow->nodes[i];

        SIM_CHECK(s, node->real->free_slots == node->plan.slots && node->real->normal_slots == 0,
                  "a slot of " NODE " was not released", NODE_OF(node));
        for (int k = 0; node->lane && k < node->lane->node_count; k++) {
            if (node->lane->nodes[k] == node)
                node->lane->nodes[k] = node->lane->nodes[--node->lane->node_count];
        }
    }

    for (fwr_command command; fwr_sched_next(&s->sched, &command);)
        SIM_CHECK(s, command.kind == FWR_COMMAND_FLOW_CHANGED, "a drained flow set off more work");
    fwr_flow_destroy(flow->real);
    flow->real = NULL;
}

static void external_is_ready(sim *s, const fwr_participant *real) {
    int i = 0;

    while (&s->externals[i].real != real)
        i++;
    SIM_CHECK(s,
              s->externals[i].present && !s->externals[i].ready &&
                  !s->externals[i].participant.wait_count,
              "external participant %d is wrongly told that its waits are over", i);
    s->externals[i].ready = true;
}

static void execute(sim *s, const fwr_command *command) {
    sim_flow *flow = command->flow ? command->flow->plan.user : NULL;

    if (!flow) {
        external_is_ready(s, command->participant);
    } else if (command->kind == FWR_COMMAND_FLOW_CHANGED) {
        flow->visited = true;
        flow->drained = command->flow->drained;
    } else if (command->kind == FWR_COMMAND_JOB_ENDED) {
        model_end_job(s, &flow->table[command->job->table_index]);
    } else {
        sim_job *job = &flow->table[command->job->table_index];
        sim_node *node = command->node->plan.user;

        check_start(s, job, node, command->channel, command->piece);
        model_begin(s, job, node, command->channel);
        sim_launch(s, job, node, command->channel);
        if (node->gated && sim_chance(s, 50))
            sim_set_gate(s, node, false);
    }
}

/* An offer may drop a job, which is an event of its own; then this returns true. */
static bool execute_up_to_an_offer(sim *s) {
    fwr_command command;
    bool more = fwr_sched_next(&s->sched, &command);

    model_observe_counters(s);
    model_settle(s);
    for (; more && command.kind == FWR_COMMAND_JOB_ENDED;
         more = fwr_sched_next(&s->sched, &command))
        execute(s, &command);
    for (; more && command.kind == FWR_COMMAND_PARTICIPANT_READY;
         more = fwr_sched_next(&s->sched, &command))
        execute(s, &command);
    model_refresh(s);

    if (more && command.kind == FWR_COMMAND_OFFERED) {
        sim_flow *flow = command.flow->plan.user;

        model_offer(s, &flow->table[command.job->table_index],
                    &flow->branches[command.branch->index]);
        return true;
    }
    for (; more; more = fwr_sched_next(&s->sched, &command)) {
        SIM_CHECK(s, command.kind != FWR_COMMAND_OFFERED, "a job is offered after a start");
        execute(s, &command);
    }
    return false;
}

void sim_dispatch(sim *s) {
    while (execute_up_to_an_offer(s))
        continue;

    for (int i = 0; i < SIM_EXTERNALS; i++) {
        const sim_external *external = &s->externals[i];

        SIM_CHECK(s, !external->present || external->ready || external->participant.wait_count > 0,
                  "external participant %d is not told that its waits are over", i);
    }
    for (int i = 0; i < s->flow_count; i++) {
        if (s->flows[i].real)
            check_at_rest(s, &s->flows[i]);
        if (s->flows[i].real && s->flows[i].drained)
            retire(s, &s->flows[i]);
    }
    s->undispatched = false;
}

static void pass_time(sim *s, int64_t until) {
    const bool due = until >= s->sched.next_deadline;

    s->now = FWR_MAX(s->now, until);
    fwr_sched_advance(&s->sched, s->now);
    if (due)
        sim_dispatch(s);
}

/* The executor may post several events before it asks for commands. */
static void after_event(sim *s) {
    model_observe_counters(s);
    s->undispatched = true;
    if (!sim_chance(s, s->odds.batch)) {
        sim_dispatch(s);
        return;
    }
    for (int i = 0; i < s->flow_count; i++) {
        if (s->flows[i].real)
            check_pools(s, &s->flows[i]);
    }
}

static int first_task(const sim *s) {
    int first = s->task_count - 1;

    for (int i = 0; i < s->task_count; i++) {
        if (s->tasks[i].end < s->tasks[first].end)
            first = i;
    }
    return first;
}

static void check_the_end(const sim *s) {
    for (int i = 0; i < s->flow_count; i++)
        SIM_CHECK(s, s->flows[i].drained, "deadlock: flow %d has %d jobs that cannot move", i,
                  s->flows[i].job_count);
    SIM_CHECK(s, s->participant_count == 0, "deadlock: an external participant waits forever");
    SIM_CHECK(s, TAILQ_EMPTY(&s->sched.participants) && s->sched.urgent_flows == 0,
              "the scheduler remembers what has gone");

    for (int i = 0; i < SIM_COUNTERS; i++)
        SIM_CHECK(s, TAILQ_EMPTY(&s->counters[i].waits) && TAILQ_EMPTY(&s->counters[i].signals),
                  "a timeline remembers a participant that has gone");
}

void sim_run(sim *s) {
    for (int64_t callers_wake = 1;;) {
        const int task = first_task(s);

        if (task >= 0 && s->tasks[task].end <= callers_wake) {
            pass_time(s, s->tasks[task].end);
            finish(s, task);
            after_event(s);
            continue;
        }

        pass_time(s, callers_wake);
        callers_wake = s->now + sim_between(s, 0, s->gap);
        if ((sim_chance(s, 15) && sim_caller_disturbs(s)) || sim_caller_works(s)) {
            after_event(s);
        } else if (s->undispatched) {
            sim_dispatch(s);
        } else if (s->task_count > 0) {
            callers_wake = s->tasks[first_task(s)].end + sim_between(s, 0, s->gap);
        } else {
            if (!sim_caller_gives_up_waiting(s))
                break;
            after_event(s);
        }
    }
    check_the_end(s);
}
