/* What must hold when a step starts, when the scheduler has nothing more to say, and at the end. */
#include "sim.h"

bool model_slot_held(const sim_node *node, int slot) {
    const sim_job *owner = node->slots[slot].owner;

    return node->slots[slot].leases > 0 ||
           (owner && ((owner->pending | owner->running) & (node->bit | node->consumer_bits)));
}

typedef struct pool_use {
    int free, plain, urgent;
    int ahead; /* taken by jobs that passed the oldest */
} pool_use;

static pool_use use_of(const sim_node *node, const sim_job *oldest) {
    pool_use use = {0};

    for (int i = 0; i < node->plan.slots; i++) {
        if (!model_slot_held(node, i)) {
            use.free++;
            continue;
        }
        use.urgent += node->slots[i].urgent;
        use.plain += !node->slots[i].urgent;
        use.ahead += oldest && node->slots[i].age > oldest->age;
    }
    return use;
}

static bool has_slot(const sim_node *node, const pool_use *use, bool urgent, bool oldest) {
    const int for_urgent = urgent ? 0 : node->plan.urgent_slots;

    /* The promise to urgent jobs, whatever the rules below may come to. */
    if (urgent && use->urgent < node->plan.urgent_slots)
        return true;
    if (use->free == 0 || use->plain + for_urgent >= node->plan.slots)
        return false;
    return oldest || use->ahead + node->kept + for_urgent + 1 < node->plan.slots;
}

static const sim_job *oldest_at(const sim_node *node) {
    const sim_job *oldest = NULL;

    for (int i = 0; i < node->flow->job_count; i++) {
        const sim_job *job = node->flow->jobs[i];

        if (job->live && (job->pending & node->bit) && (!oldest || job->age < oldest->age))
            oldest = job;
    }
    return oldest;
}

static bool outranks(const sim_job *a, const sim_job *b) {
    if (a->participant.rank != b->participant.rank)
        return a->participant.rank > b->participant.rank;
    return a->participant.priority > b->participant.priority;
}

static int jobs_before(const sim_job *job, const sim_node *node) {
    int count = 0;

    for (int i = 0; i < node->flow->job_count; i++) {
        const sim_job *other = node->flow->jobs[i];

        count += other->live && (other->pending & node->bit) &&
                 (outranks(other, job) || (!outranks(job, other) && other->age < job->age));
    }
    return count;
}

static bool may_use_channel(const sim_job *job, const sim_node *node, int channel) {
    const sim_lane *lane = node->lane;

    if (lane->load[channel] >= lane->depth)
        return false;
    if (node->plan.channel_of)
        return channel == node->plan.channel_of(node->plan.user, job->position);
    if (node->plan.ordered && node->running > 0) {
        const bool moves_on = node->plan.rotates && node->channel < lane->channels;

        if (channel != (moves_on ? (node->channel + 1) % node->plan.channels : node->channel))
            return false;
    }
    return lane->urgent_channel && job->participant.rank > 0 ? channel == lane->channels
                                                             : channel < node->plan.channels;
}

static bool has_channel(const sim_job *job, const sim_node *node) {
    for (int channel = 0; node->lane && channel <= node->lane->channels; channel++) {
        if (may_use_channel(job, node, channel))
            return true;
    }
    return !node->lane;
}

bool model_could_start(const sim_job *job, const sim_node *node) {
    if (!job->live || !(job->pending & node->bit) || (node->input_bits & ~job->done) ||
        (node->gate_closed && !(job->begun & node->bit)) || !has_channel(job, node) ||
        !model_may_enter(job, node))
        return false;

    const sim_job *oldest = oldest_at(node);
    if (job != oldest && (node->plan.ordered || !(node->plan.channel_of || outranks(job, oldest))))
        return false;
    if ((job->begun | job->flow->sinks) & node->bit)
        return true;

    const pool_use use = use_of(node, oldest);
    if (job != oldest && node->plan.role == FWR_ROLE_READER && jobs_before(job, node) >= use.free)
        return false;
    return has_slot(node, &use, job->participant.rank > 0, job == oldest);
}

static bool sink_is_full(const sim_node *node) {
    return (node->flow->sinks & node->bit) &&
           node->leased >= node->plan.keeps + (node->plan.role == FWR_ROLE_SINK);
}

static const sim_job *highest_startable(const sim_node *node) {
    const sim_job *highest = NULL;

    for (int i = 0; !sink_is_full(node) && i < node->flow->job_count; i++) {
        const sim_job *job = node->flow->jobs[i];

        if ((!highest || outranks(job, highest)) && model_could_start(job, node))
            highest = job;
    }
    return highest;
}

static void check_safety(const sim *s, const sim_job *job, const sim_node *node, int channel) {
    SIM_CHECK(s, !job->halted, JOB " starts a step after it was stopped", JOB_OF(job));
    SIM_CHECK(s, job->live, JOB " starts before its frames and timelines are there", JOB_OF(job));
    SIM_CHECK(s, job->pending & node->bit, JOB " has no step left at " NODE, JOB_OF(job),
              NODE_OF(node));

    for (int i = 0; i < node->plan.input_count; i++) {
        const sim_node *input = &job->flow->nodes[node->inputs[i]];

        SIM_CHECK(s,
                  (job->done & input->bit) && input->slots[job->slot[input->index]].owner == job &&
                      job->real->steps[input->index].slot == job->slot[input->index],
                  JOB " starts without its frame from " NODE, JOB_OF(job), NODE_OF(input));
    }

    SIM_CHECK(s, !node->plan.ordered || job == oldest_at(node), NODE " starts " JOB " out of order",
              NODE_OF(node), JOB_OF(job));
    SIM_CHECK(s, !node->gate_closed || (job->begun & node->bit), JOB " passes a closed gate",
              JOB_OF(job));
    SIM_CHECK(s, model_may_enter(job, node), JOB " enters a branch out of turn", JOB_OF(job));
    SIM_CHECK(s, !sink_is_full(node), NODE " is given more frames than it may hold", NODE_OF(node));
    SIM_CHECK(s,
              !node->lane || (channel >= 0 && channel <= node->lane->channels &&
                              may_use_channel(job, node, channel)),
              JOB " starts on channel %d, which is full or not for it", JOB_OF(job), channel);
}

static void check_pieces(const sim *s, const sim_job *job, const sim_node *node, int piece) {
    const int pieces = job->real->steps[node->index].pieces;
    bool urgent_work = job->participant.rank > 0;

    for (int i = 0; i < s->flow_count; i++)
        urgent_work |= s->flows[i].real && s->flows[i].plan.urgent;
    SIM_CHECK(s, piece == job->started[node->index], JOB " skips or repeats a piece", JOB_OF(job));
    SIM_CHECK(s, piece > 0 || pieces == node->plan.pieces || (pieces == 1 && !urgent_work),
              JOB " goes in %d pieces at " NODE, JOB_OF(job), pieces, NODE_OF(node));
}

static void check_fairness(sim *s, const sim_job *job, sim_node *node) {
    sim_node *const *competitors = node->lane ? node->lane->nodes : &node;
    const int count = node->lane ? node->lane->node_count : 1;
    const int most = node->lane ? node->lane->most_nodes : 1;
    const bool is_oldest = job == oldest_at(node);
    bool turn = false;

    for (int i = 0; i < count; i++) {
        const sim_job *highest = highest_startable(competitors[i]);
        if (!highest)
            continue;

        if (outranks(highest, job)) {
            SIM_CHECK(s, is_oldest && node->passed >= SIM_TURN,
                      JOB " passes " JOB " of higher rank", JOB_OF(job), JOB_OF(highest));
            turn = true;
        }

        /* Each of the other nodes may be owed a turn first. */
        const sim_job *oldest = oldest_at(competitors[i]);
        if ((oldest != job || competitors[i] != node) && model_could_start(oldest, competitors[i]))
            SIM_CHECK(s, ++competitors[i]->passed <= (SIM_TURN + 1) * most, JOB " starves at " NODE,
                      JOB_OF(oldest), NODE_OF(competitors[i]));
    }

    if (is_oldest)
        node->passed = 0;
    if (node->lane) {
        node->lane->turns += turn;
        SIM_CHECK(s, node->lane->turns * (SIM_TURN + 1) <= ++node->lane->starts,
                  "background work has more than its share of turns");
    }
    s->coverage[SIM_SAW_TURN] += turn;
    s->coverage[SIM_SAW_OVERTAKE] += !is_oldest;
}

void check_start(sim *s, sim_job *job, sim_node *node, int channel, int piece) {
    SIM_TRACE(s, JOB " starts at " NODE ": rank %d, channel %d, piece %d, slot %d", JOB_OF(job),
              NODE_OF(node), job->participant.rank, channel, piece,
              job->real->steps[node->index].slot);
    check_safety(s, job, node, channel);
    check_pieces(s, job, node, piece);
    check_fairness(s, job, node);

    if (piece == 0 && node->plan.urgent_slots > 0 &&
        use_of(node, NULL).plain == node->plan.slots - node->plan.urgent_slots) {
        SIM_CHECK(s, job->participant.rank > 0, JOB " takes the slot of urgent jobs", JOB_OF(job));
        s->coverage[SIM_SAW_URGENT_SLOT]++;
    }
    s->coverage[SIM_SAW_STEP]++;
    s->coverage[SIM_SAW_INHERITANCE] += job->participant.rank > job->participant.priority;
    s->coverage[SIM_SAW_KEPT_FOR_SIGNAL_STEP] += job->kept_for_signal;
}

void check_pools(sim *s, const sim_flow *flow) {
    for (int i = 0; i < flow->plan.node_count; i++) {
        const sim_node *node = &flow->nodes[i];

        for (int slot = 0; slot < node->plan.slots; slot++) {
            const bool held = model_slot_held(node, slot);

            if (held != (node->real->slots[slot].references > 0))
                sim_fail(s, "slot %d of " NODE " is %s", slot, NODE_OF(node),
                         held ? "free while it is held" : "lost");
        }
    }
}

static bool check_leasing(const sim *s, const sim_node *node, bool urgent) {
    const sim_flow *flow = node->flow;
    const pool_use use = use_of(node, NULL);
    int free_jobs = flow->plan.jobs;

    for (int i = 0; i < flow->job_count; i++)
        free_jobs -= !(flow->jobs[i]->pending & node->bit);

    const bool can = !flow->closed && node->leased < free_jobs &&
                     node->leased < node->plan.keeps + (urgent ? node->plan.urgent_slots : 0) &&
                     has_slot(node, &use, urgent, true);
    SIM_CHECK(s, fwr_node_can_lease(node->real, urgent - flow->plan.priority) == can,
              NODE " should%s lease to %s job", NODE_OF(node), can ? "" : " not",
              urgent ? "an urgent" : "a plain");
    return can;
}

static bool check_taking(const sim *s, const sim_node *node) {
    const bool can = highest_startable(node) != NULL;

    SIM_CHECK(s, fwr_node_can_take(node->real) == can, NODE " should%s have a frame", NODE_OF(node),
              can ? "" : " not");
    for (int i = 0; fwr_node_exhausted(node->real) && i < node->flow->job_count; i++)
        SIM_CHECK(s, !(node->flow->jobs[i]->pending & node->bit),
                  NODE " says too early that it has no more frames", NODE_OF(node));
    return can;
}

static void check_wants(sim *s, const sim_node *reader) {
    const sim_flow *flow = reader->flow;
    const int64_t position = sim_between(s, 0, reader->frames);
    bool wanted = !flow->plan.on_demand && !flow->closed && position >= flow->made;

    for (int i = 0; i < flow->job_count; i++) {
        const sim_job *job = flow->jobs[i];

        wanted |= job->position == position && !job->halted && !(job->done & reader->bit);
    }
    SIM_CHECK(s, fwr_node_wants(reader->real, position) == wanted, NODE " should%s want frame %lld",
              NODE_OF(reader), wanted ? "" : " not", (long long)position);
}

void check_at_rest(sim *s, sim_flow *flow) {
    unsigned open = (unsigned)flow->closed << 31;

    check_pools(s, flow);
    check_branches(s, flow);
    for (int i = 0; i < flow->plan.node_count; i++) {
        const sim_node *node = &flow->nodes[i];

        if (flow->pushed & node->bit) {
            open |= check_leasing(s, node, false) ? node->bit : 0;
            open |= check_leasing(s, node, true) ? node->bit << SIM_NODES : 0;
        } else if (flow->pulled & node->bit) {
            open |= check_taking(s, node) ? node->bit : 0;
            open |= fwr_node_exhausted(node->real) ? node->bit << SIM_NODES : 0;
        } else {
            const sim_job *idle = highest_startable(node);

            SIM_CHECK(s, !idle, "%s" JOB " could start at " NODE ", but is kept out",
                      idle->participant.rank > 0 ? "urgent " : "", JOB_OF(idle), NODE_OF(node));
        }
        if ((flow->readers & node->bit) && sim_chance(s, 10))
            check_wants(s, node);
    }

    open |= (unsigned)(flow->job_count < flow->plan.jobs) << 30;
    SIM_CHECK(s, flow->visited || !(open & ~flow->open), "the callers of flow %d are not woken",
              flow->index);
    SIM_CHECK(s, flow->drained == (flow->closed && flow->job_count == 0),
              "flow %d should%s have drained", flow->index, flow->drained ? " not" : "");
    flow->open = open;
    flow->visited = false;
}

void check_counts(sim *s, const sim_flow *flow) {
    SIM_CHECK(s, flow->real->admitted == flow->counted,
              "flow %d admitted %lld jobs instead of %lld", flow->index,
              (long long)flow->real->admitted, (long long)flow->counted);

    for (int i = 0; i < flow->plan.node_count; i++) {
        const sim_node *node = &flow->nodes[i];
        int64_t sum = 0;

        for (int outcome = 0; outcome < FWR_OUTCOMES; outcome++) {
            SIM_CHECK(s, node->real->outcomes[outcome] == node->outcomes[outcome],
                      NODE " miscounts outcome %d", NODE_OF(node), outcome);
            sum += node->real->outcomes[outcome];
        }
        SIM_CHECK(s, !(flow->sinks & node->bit) || sum == flow->real->admitted,
                  "the counts of " NODE " do not add up", NODE_OF(node));
        SIM_CHECK(s, !(flow->pulled & node->bit) || fwr_node_exhausted(node->real),
                  NODE " does not say that it has no more frames", NODE_OF(node));
    }
}
