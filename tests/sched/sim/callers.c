/* The simulated callers: the work that they owe their flows. */
#include "sim.h"

int sim_some_priority(sim *s) {
    return sim_chance(s, s->odds.priority) ? sim_between(s, -2, 3) : 0;
}

/* Values just ahead of the counters make waits and signals meet often. */
static int generate_sync_points(sim *s, fwr_sync_point_args *points) {
    int count = 0;

    while (count < FWR_MAX_SYNC_POINTS / 2 && sim_chance(s, count ? 25 : 60)) {
        fwr_counter *counter = &s->counters[sim_between(s, 0, SIM_COUNTERS - 1)];
        const int ahead = sim_chance(s, 5) ? 0 : sim_between(s, 1, 3);

        points[count++] = (fwr_sync_point_args){counter, counter->value + ahead, sim_chance(s, 90)};
    }
    return count;
}

void sim_generate_timelines(sim *s, fwr_participant_args *args) {
    args->wait_count = generate_sync_points(s, args->waits);
    args->signal_count = generate_sync_points(s, args->signals);
}

static fwr_job_args generate_args(sim *s, int priority) {
    fwr_job_args args = {.priority = priority};

    if (sim_chance(s, s->odds.deadline))
        args.deadline = s->now + (sim_chance(s, 10) ? 0 : sim_between(s, 1, 300));
    if (sim_chance(s, s->odds.timeline))
        sim_generate_timelines(s, &args.timelines);
    return args;
}

void sim_set_priority(sim *s, sim_job *job, int priority) {
    if (job->outcome == FWR_OUTCOME_DELIVERED)
        job->participant.priority = job->flow->plan.priority + priority;
    s->ranks_stale = true;
}

/* Tells the model of arguments that the scheduler has answered with `status`. */
static void check_args(sim *s, sim_job *job, const fwr_job_args *args, fwr_status status) {
    const sim_participant before = job->participant;

    SIM_TRACE(s, JOB " has priority %d and deadline %lld%s", JOB_OF(job), args->priority,
              (long long)args->deadline, status == FWR_OK ? "" : ", and is refused");
    if (job->halted) {
        SIM_CHECK(s, status == FWR_OK, JOB " was stopped, yet refuses a frame", JOB_OF(job));
        return;
    }

    model_declare(s, &job->participant, &args->timelines);
    if (args->timelines.wait_count + args->timelines.signal_count > 0 || status != FWR_OK)
        model_check_refusal(s, &job->participant, status);
    if (status != FWR_OK) {
        job->participant = before;
        return;
    }
    if (args->priority)
        sim_set_priority(s, job, args->priority);
    if (args->deadline)
        job->deadline = FWR_MIN(job->deadline, args->deadline);
}

/* `unused` is the entry that the scheduler used, or tried to. */
static sim_job *open_job(sim *s, sim_flow *flow, fwr_job *unused, int64_t position,
                         const fwr_job_args *args, fwr_status status) {
    sim_job *job = model_add_job(s, flow, unused, position);

    check_args(s, job, args, status);
    if (status != FWR_OK) {
        model_remove_participant(s, &job->participant);
        flow->job_count--;
        flow->made--;
    }
    return job;
}

static void request(sim *s, sim_flow *flow) {
    const fwr_job_args args = generate_args(s, sim_some_priority(s));
    const int64_t position = sim_between(s, 0, flow->nodes[0].frames);
    fwr_job *unused = TAILQ_FIRST(&flow->real->unused), *real;

    flow->requests--;
    open_job(s, flow, unused, position, &args,
             fwr_flow_request(flow->real, position, &args, &real));
}

sim_job *sim_set_that_lacks(const sim_flow *flow, unsigned nodes) {
    for (int i = 0; i < flow->job_count; i++) {
        if (flow->jobs[i]->pending & nodes)
            return flow->jobs[i];
    }
    return NULL;
}

static void submit(sim *s, sim_node *node, int held) {
    sim_flow *flow = node->flow;
    const fwr_job_args args = generate_args(s, node->held_priority[held]);
    const int slot = node->held[held];
    sim_job *job = sim_set_that_lacks(flow, node->bit);
    fwr_job *unused = TAILQ_FIRST(&flow->real->unused), *real;

    SIM_CHECK(s, job || unused, "a frame was leased at " NODE " with no job for it", NODE_OF(node));
    const fwr_status status = fwr_node_submit(node->real, slot, &args, &real);
    if (job)
        check_args(s, job, &args, status);
    else
        job = open_job(s, flow, unused, flow->made, &args, status);
    if (status != FWR_OK)
        return;

    SIM_CHECK(s, real == job->real, "a frame of " NODE " joins the wrong job", NODE_OF(node));
    node->held_count--;
    node->held[held] = node->held[node->held_count];
    node->held_priority[held] = node->held_priority[node->held_count];
    node->leased--;
    node->slots[slot].leases--;
    node->slots[slot].owner = job;
    model_begin(s, job, node, 0);
    sim_launch(s, job, node, 0);
}

static void borrow(sim *s, sim_node *node, int priority) {
    const int slot = fwr_node_lease(node->real, priority);

    SIM_TRACE(s, NODE " leases slot %d", NODE_OF(node), slot);
    model_take_slot(s, node, slot, NULL, priority + node->flow->plan.priority > 0);
    node->slots[slot].leases++;
    node->leased++;
    node->frames--;
    node->held_priority[node->held_count] = priority;
    node->held[node->held_count++] = slot;
}

static bool push(sim *s, sim_node *node) {
    int priority = sim_some_priority(s);

    if (!fwr_node_can_lease(node->real, priority))
        priority = 0;
    if (node->frames > 0 && fwr_node_can_lease(node->real, priority) &&
        (node->holds_most || node->held_count == 0)) {
        borrow(s, node, priority);
        return true;
    }
    if (node->held_count == 0)
        return false;

    const int held = sim_between(s, 0, node->held_count - 1);
    if (node->flow->closed || sim_chance(s, 2))
        sim_release(s, node, held);
    else
        submit(s, node, held);
    return true;
}

static void take(sim *s, sim_node *node) {
    fwr_job *real;
    const int slot = fwr_node_take(node->real, &real);
    sim_job *job = &node->flow->table[real->table_index];

    check_start(s, job, node, 0, 0);
    SIM_CHECK(s, slot == job->slot[node->inputs[0]], JOB " is delivered in another's slot",
              JOB_OF(job));
    model_begin(s, job, node, 0);
    model_finish(s, job, node, 0, FWR_RESULT_DONE);
    node->held[node->held_count++] = slot;
}

static bool empty(sim *s, sim_node *node) {
    const sim_flow *flow = node->flow;
    bool must_let_go = false;

    if (node->plan.role == FWR_ROLE_PULLED && !s->undispatched && !node->never_pulls) {
        if (flow->open & node->bit) {
            take(s, node);
            return true;
        }
        for (int i = 0; node->holds_most && node->held_count > 0 && i < flow->job_count; i++)
            must_let_go |= model_could_start(flow->jobs[i], node);
    }
    if (node->held_count == 0 || (node->holds_most && !must_let_go))
        return false;
    sim_release(s, node, sim_between(s, 0, node->held_count - 1));
    return true;
}

static void start_flow(sim *s, sim_flow *flow) {
    fwr_node_plan plans[SIM_NODES];
    fwr_branch_plan branches[SIM_NODES];

    for (int i = 0; i < flow->plan.node_count; i++) {
        plans[i] = flow->nodes[i].plan;
        branches[i] = flow->branches[i].plan;
    }
    flow->plan.branches = branches;
    flow->plan.nodes = plans;
    SIM_CHECK(s, fwr_flow_create(&s->sched, &flow->plan, &flow->real) == FWR_OK, "%s",
              fwr_last_error());
    flow->plan.nodes = NULL;
    flow->plan.branches = NULL;
    flow->started = true;

    for (int i = 0; i < flow->plan.node_count; i++) {
        sim_node *node = &flow->nodes[i];

        node->real = &flow->real->nodes[i];
        if (node->lane)
            node->lane->nodes[node->lane->node_count++] = node;
    }
    sim_dispatch(s);
}

void sim_close_flow(sim *s, sim_flow *flow) {
    SIM_TRACE(s, "flow %d is closed", flow->index);
    if (!flow->self_fed)
        model_close(s, flow);
    fwr_flow_close(flow->real);
}

/* The pushed nodes whose caller has pushed all that it has. */
unsigned sim_spent_inputs(const sim_flow *flow) {
    unsigned spent = 0;

    for (int i = 0; i < flow->plan.node_count; i++) {
        if (flow->nodes[i].frames == 0 && flow->nodes[i].held_count == 0)
            spent |= flow->nodes[i].bit;
    }
    return spent & flow->pushed;
}

static bool serve_node(sim *s, sim_node *node) {
    sim_flow *flow = node->flow;

    if (node->gate_closed && (!node->holds_most || s->task_count == 0)) {
        sim_set_gate(s, node, true);
        return true;
    }
    if (flow->pushed & node->bit)
        return push(s, node);
    if (flow->sinks & node->bit)
        return empty(s, node);
    if (flow->closed || flow->requests == 0 || flow->real->unused_count == 0)
        return false;
    request(s, flow);
    return true;
}

static bool serve_flow(sim *s, sim_flow *flow) {
    const int count = flow->plan.node_count;

    if (!flow->started) {
        start_flow(s, flow);
        return true;
    }
    for (int i = 0, first = sim_between(s, 0, count - 1); flow->real && i < count; i++) {
        if (serve_node(s, &flow->nodes[(first + i) % count]))
            return true;
    }
    if (flow->closed || flow->self_fed || flow->requests > 0 ||
        sim_spent_inputs(flow) != flow->pushed)
        return false;
    sim_close_flow(s, flow);
    return true;
}

void sim_unregister_external(sim *s, sim_external *external, bool signal) {
    SIM_TRACE(s, "external participant %d leaves%s", (int)(external - s->externals),
              signal ? ", and signals" : "");
    for (int i = 0; signal && i < external->participant.signal_count; i++) {
        const sim_sync_point *point = &external->participant.signals[i];
        uint64_t *value = &s->values[point->counter - s->counters];

        *value = FWR_MAX(*value, point->value);
    }
    model_remove_participant(s, &external->participant);
    external->present = false;
    fwr_participant_unregister(&s->sched, &external->real, signal);
}

static bool unregister_a_ready_external(sim *s) {
    for (int i = 0; i < SIM_EXTERNALS; i++) {
        if (s->externals[i].present && s->externals[i].ready) {
            sim_unregister_external(s, &s->externals[i], true);
            return true;
        }
    }
    return false;
}

bool sim_caller_works(sim *s) {
    if (s->odds.timeline && sim_chance(s, 10) && unregister_a_ready_external(s))
        return true;
    for (int i = 0, first = sim_between(s, 0, s->flow_count - 1); i < s->flow_count; i++) {
        if (serve_flow(s, &s->flows[(first + i) % s->flow_count]))
            return true;
    }
    return s->task_count == 0 && unregister_a_ready_external(s);
}
