/* Generates a device, its flows and the behaviour of their callers from a seed. */
#include "sim.h"

#include <stdlib.h>
#include <string.h>

int sim_between(sim *s, int low, int high) {
    return low + (int)(((int64_t)nrand48(s->random) * (high - low + 1)) >> 31);
}

bool sim_chance(sim *s, int percent) {
    return percent > 0 && sim_between(s, 0, 99) < percent;
}

/* Neighbouring seeds would otherwise give related numbers. */
static void seed_random(sim *s) {
    uint64_t mixed = (s->seed + 1) * 0x9e3779b97f4a7c15U;

    mixed = (mixed ^ (mixed >> 31)) * 0xbf58476d1ce4e5b9U;
    for (int i = 0; i < 3; i++)
        s->random[i] = (unsigned short)(mixed >> (16 * (i + 1)));
}

/* Zero for half of the seeds. */
static int sometimes_up_to(sim *s, int high) {
    return sim_chance(s, 50) ? sim_between(s, 1, high) : 0;
}

static sim_lane *add_lane(sim *s, int channels, bool urgent_channel) {
    sim_lane *lane = &s->lanes[s->lane_count++];

    *lane = (sim_lane){
        .channels = channels, .depth = sim_between(s, 1, 2), .urgent_channel = urgent_channel};
    fwr_lane_init(&lane->real, channels, lane->depth, urgent_channel);
    return lane;
}

static int channel_of(void *user, int64_t position) {
    const sim_node *node = user;

    return (int)(position / node->group % node->plan.channels);
}

static sim_node *add_node(sim *s, sim_flow *flow, fwr_role role) {
    const int index = flow->plan.node_count++;
    sim_node *node = &flow->nodes[index];

    *node = (sim_node){.flow = flow, .index = index, .bit = 1U << index, .last_finished = -1};
    node->plan = (fwr_node_plan){
        .role = role, .inputs = node->inputs, .channels = 1, .pieces = 1, .user = node};
    node->duration = sim_chance(s, 20) ? 200 : 20;
    node->holds_most = sim_chance(s, 50);
    flow->all |= node->bit;
    return node;
}

static void connect(sim_node *from, sim_node *to) {
    if (to->input_bits & from->bit)
        return;
    to->inputs[to->plan.input_count++] = from->index;
    to->input_bits |= from->bit;
    from->consumer_bits |= to->bit;
    from->kept += to->plan.keeps;
}

static void put_in_lane(sim *s, sim_node *node, sim_lane *lane) {
    node->lane = lane;
    node->gated = sim_chance(s, 10);
    lane->most_nodes++;
    node->plan.lane = &lane->real;
    node->plan.channels = sim_between(s, 1, lane->channels);
}

static void add_source(sim *s, sim_flow *flow, bool pushed, int frames) {
    sim_node *node = add_node(s, flow, pushed ? FWR_ROLE_PUSHED : FWR_ROLE_READER);

    node->frames = frames + (sim_chance(s, 30) ? sim_between(s, 1, 3) : 0);
    if (pushed) {
        node->plan.keeps = sim_between(s, 1, 3);
        flow->pushed |= node->bit;
        return;
    }

    put_in_lane(s, node, add_lane(s, sim_between(s, 1, SIM_CHANNELS), false));
    node->group = sim_between(s, 1, 4);
    if (node->plan.channels > 1 && sim_chance(s, 80))
        node->plan.channel_of = channel_of;
    else
        node->plan.ordered = !flow->plan.on_demand && sim_chance(s, 80);
    flow->readers |= node->bit;
}

/* Lane 0 computes, and those after it are the copy engines. */
static void add_filter(sim *s, sim_flow *flow, int engines, int ordered_odds) {
    const int earlier = flow->plan.node_count;
    sim_node *node = add_node(s, flow, FWR_ROLE_FILTER);

    connect(&flow->nodes[sim_chance(s, 60) ? earlier - 1 : sim_between(s, 0, earlier - 1)], node);
    for (int i = 0; i < earlier; i++) {
        if (sim_chance(s, flow->nodes[i].consumer_bits ? 10 : 60))
            connect(&flow->nodes[i], node);
    }

    if (sim_chance(s, 45)) {
        put_in_lane(s, node, &s->lanes[sim_between(s, 1, engines)]);
        node->plan.pieces = sim_between(s, 1, 4);
    } else if (sim_chance(s, 80)) {
        put_in_lane(s, node, &s->lanes[0]);
        node->plan.pieces = sim_chance(s, 10) ? 2 : 1;
    } else {
        put_in_lane(s, node, add_lane(s, sim_between(s, 1, 2), sim_chance(s, 50)));
    }
    node->plan.ordered = sim_chance(s, ordered_odds);
    node->plan.rotates = node->plan.ordered && node->plan.pieces == 1 && sim_chance(s, 40);
}

static void add_sink(sim *s, sim_flow *flow, sim_node *input, int ordered_odds) {
    const bool pulled = sim_chance(s, 55);
    sim_node *node = add_node(s, flow, pulled ? FWR_ROLE_PULLED : FWR_ROLE_SINK);

    node->plan.keeps = pulled ? sim_between(s, 1, 2) : sometimes_up_to(s, 2);
    node->plan.ordered = sim_chance(s, 2 * ordered_odds);
    connect(input, node);
    flow->sinks |= node->bit;

    if (pulled)
        flow->pulled |= node->bit;
    else
        put_in_lane(s, node, sim_chance(s, 20) ? &s->lanes[0] : add_lane(s, 1, false));
}

static unsigned sinks_behind(const sim_node *node) {
    unsigned sinks = node->consumer_bits ? 0 : node->bit;

    for (int i = node->index + 1; i < node->flow->plan.node_count; i++)
        sinks |= node->consumer_bits >> i & 1 ? sinks_behind(&node->flow->nodes[i]) : 0;
    return sinks;
}

static void join_branch(sim *s, sim_flow *flow, sim_node *node) {
    for (int i = 0; i < node->index; i++) {
        if (flow->nodes[i].branch && sinks_behind(&flow->nodes[i]) == sinks_behind(node))
            node->branch = flow->nodes[i].branch;
    }
    if (!node->branch) {
        const int quota = sim_between(s, 1, SIM_QUOTA);

        node->branch = &flow->branches[flow->plan.branch_count++];
        node->branch->plan = (fwr_branch_plan){quota, sim_between(s, 1, quota), sim_chance(s, 40)};
    }

    sim_branch *branch = node->branch;
    for (int i = 0; i < node->index; i++) {
        if (node->input_bits & ~(branch->nodes | branch->input_edges) & flow->nodes[i].bit)
            flow->nodes[i].kept += branch->plan.quota;
    }
    branch->input_edges |= node->input_bits & ~branch->nodes;
    branch->nodes |= node->bit;
    node->plan.branch = (int)(branch - flow->branches) + 1;

    if (flow->sinks & node->bit) {
        branch->sink = node;
        node->plan.ordered = true;
        node->never_pulls = (flow->pulled & node->bit) && sim_chance(s, 40);
    }
}

static void make_branches(sim *s, sim_flow *flow) {
    unsigned blocking = 0;

    for (int i = 0; i < flow->plan.node_count; i++)
        blocking |= sim_chance(s, s->odds.drop) ? 0 : flow->nodes[i].bit;
    for (int i = 0; s->odds.drop && i < flow->plan.node_count; i++) {
        if (flow->nodes[i].input_bits && !(sinks_behind(&flow->nodes[i]) & blocking))
            join_branch(s, flow, &flow->nodes[i]);
    }
}

static void size_pools(sim *s, sim_flow *flow) {
    const int slack = sometimes_up_to(s, 4), urgent = sometimes_up_to(s, 2);

    for (int i = 0; i < flow->plan.node_count; i++) {
        sim_node *node = &flow->nodes[i];

        flow->ordered |= node->plan.ordered;
        if (flow->sinks & node->bit)
            continue;
        node->plan.urgent_slots = sim_chance(s, 90) ? urgent : 0;
        node->plan.slots = node->kept + node->plan.urgent_slots + 1 + sim_between(s, 0, slack);

        /* Without a queue at the entrance, no two jobs would ever meet. */
        if (node->plan.input_count == 0 && sim_chance(s, 60))
            node->plan.slots += sim_between(s, 1, 6);
    }
}

static void generate_flow(sim *s, sim_flow *flow, int engines, int frames) {
    const int kind = sim_between(s, 0, 9), ordered_odds = sometimes_up_to(s, 50);
    const int sources = sim_chance(s, 65) ? 1 : sim_between(s, 2, 3);

    memset(flow, 0, sizeof *flow);
    flow->index = (int)(flow - s->flows);
    flow->self_fed = kind < 2;
    flow->plan = (fwr_flow_plan){.jobs = sim_between(s, 1, SIM_JOBS),
                                 .on_demand = kind >= 7,
                                 .urgent = sim_chance(s, 10),
                                 .user = flow};
    if (s->odds.priority && sim_chance(s, 40))
        flow->plan.priority = sim_between(s, -2, 2);
    flow->requests = flow->plan.on_demand ? frames : 0;

    /* A job holds the timelines of two pushed frames. */
    for (int i = 0; i < sources; i++)
        add_source(s, flow, kind >= 2 && kind < 7 && (i == 0 || (i == 1 && sim_chance(s, 70))),
                   frames);
    for (int i = sim_between(s, 0, 3); i > 0; i--)
        add_filter(s, flow, engines, ordered_odds);

    const int producers = flow->plan.node_count;
    for (int i = 0; i < producers; i++) {
        if (!flow->nodes[i].consumer_bits)
            add_sink(s, flow, &flow->nodes[i], ordered_odds);
    }
    if (flow->plan.node_count < SIM_NODES && sim_chance(s, 30))
        add_sink(s, flow, &flow->nodes[sim_between(s, 0, producers - 1)], ordered_odds);
    make_branches(s, flow);
    size_pools(s, flow);
}

static void trace_flow(const sim *s, const sim_flow *flow) {
    static const char *const roles[] = {"pushed", "reader", "filter", "sink", "pulled"};

    sim_print(s, "flow %d: %d jobs, priority %d%s", flow->index, flow->plan.jobs,
              flow->plan.priority, flow->plan.on_demand ? ", on demand" : "");
    for (int i = 0; i < flow->plan.node_count; i++) {
        const sim_node *node = &flow->nodes[i];
        const fwr_node_plan *plan = &node->plan;

        sim_print(
            s, "  " NODE ": %s%s%s, inputs %#x, lane %d, %d slots (%d urgent), keeps %d, branch %d",
            NODE_OF(node), roles[plan->role],
            plan->rotates   ? ", rotating"
            : plan->ordered ? ", ordered"
                            : "",
            plan->channel_of ? ", pinned" : "", node->input_bits,
            node->lane ? (int)(node->lane - s->lanes) : -1, plan->slots, plan->urgent_slots,
            plan->keeps, plan->branch);
    }
}

void sim_generate(sim *s) {
    static const char *const names[SIM_COUNTERS] = {"a", "b", "c"};

    seed_random(s);
    fwr_sched_init(&s->sched);
    for (int i = 0; i < SIM_COUNTERS; i++)
        fwr_counter_init(&s->counters[i], &s->sched, names[i], 0);

    s->odds.priority = sim_chance(s, 70) ? sim_between(s, 10, 90) : 0;
    s->odds.deadline = sim_chance(s, 50) ? sometimes_up_to(s, 40) : 0;
    s->odds.timeline = sometimes_up_to(s, 80);
    s->odds.cancel = sometimes_up_to(s, 100);
    s->odds.failure = sim_chance(s, 40) ? sometimes_up_to(s, 4) : 0;
    s->odds.ending = sim_chance(s, 40) ? sometimes_up_to(s, 20) : 0;
    s->odds.batch = sometimes_up_to(s, 70);
    s->odds.drop = sim_chance(s, 30) ? sim_between(s, 30, 100) : 0;
    s->gap = 1 << sim_between(s, 0, 5);

    const int engines = sim_between(s, 1, 3);
    add_lane(s, sim_between(s, 1, SIM_CHANNELS), sim_chance(s, 60));
    for (int i = 0; i < engines; i++)
        add_lane(s, 1, false);

    /* Most faults show in a few frames. Starvation takes many. */
    const int frames = sim_chance(s, 2) ? 120 : 12;
    s->disturbances = sim_between(s, 0, frames);
    s->flow_count = sim_between(s, 1, SIM_FLOWS);
    for (int i = 0; i < s->flow_count; i++) {
        generate_flow(s, &s->flows[i], engines, sim_between(s, 0, frames));
        if (s->tracing)
            trace_flow(s, &s->flows[i]);
    }
}
