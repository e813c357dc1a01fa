/* The model's branches: which jobs they hold, which may enter, and which are given up. */
#include "sim.h"

static bool holds(const sim_branch *branch, const sim_job *job) {
    return (job->offered & branch->nodes) && ((job->pending | job->running) & branch->nodes);
}

static bool is_inside(const sim_branch *branch, const sim_job *job) {
    return holds(branch, job) && (job->begun & branch->nodes);
}

static bool is_queued(const sim_branch *branch, const sim_job *job) {
    return holds(branch, job) && !(job->begun & branch->nodes);
}

static bool is_upstream(const sim_branch *branch, const sim_job *job) {
    return job->live && !(job->offered & branch->nodes) && (job->pending & branch->nodes);
}

static bool waits_for_the_sink(const sim_branch *branch, const sim_job *job) {
    const sim_node *sink = branch->sink;

    return sink && is_inside(branch, job) && (job->pending & ~job->begun & sink->bit) &&
           !(sink->input_bits & ~job->done);
}

typedef bool job_test(const sim_branch *branch, const sim_job *job);

static int count_of(const sim_flow *flow, const sim_branch *branch, job_test *test) {
    int count = 0;

    for (int i = 0; i < flow->job_count; i++)
        count += test(branch, flow->jobs[i]);
    return count;
}

/* A flow with branches keeps order, so its jobs are listed by age. */
static sim_job *oldest_of(const sim_flow *flow, const sim_branch *branch, job_test *test) {
    for (int i = 0; i < flow->job_count; i++) {
        if (test(branch, flow->jobs[i]))
            return flow->jobs[i];
    }
    return NULL;
}

bool model_may_enter(const sim_job *job, const sim_node *node) {
    const sim_branch *branch = node->branch;

    return !branch || is_inside(branch, job) ||
           (job == oldest_of(job->flow, branch, is_queued) &&
            count_of(job->flow, branch, is_inside) < branch->plan.inside);
}

static sim_job *due_offer(const sim_flow *flow, const sim_branch *branch) {
    sim_job *job = oldest_of(flow, branch, is_upstream);

    return job && !(branch->input_edges & ~job->done) ? job : NULL;
}

static void lose(sim *s, sim_job *job, unsigned lost) {
    SIM_TRACE(s, JOB " is dropped at nodes %#x", JOB_OF(job), lost);
    SIM_CHECK(s, !(lost & job->running), JOB " is dropped while it runs", JOB_OF(job));
    job->skipped |= lost & job->pending;
    if (job->outcome == FWR_OUTCOME_DELIVERED)
        job->dropped |= lost & job->pending;
    job->pending &= ~lost;
}

/* Whatever would lack an input goes too, and with any node its whole branch. */
static void drop(sim *s, sim_job *job, const sim_branch *branch) {
    const sim_flow *flow = job->flow;
    unsigned lost = branch->nodes;

    for (unsigned before = 0; lost != before;) {
        before = lost;
        for (int i = 0; i < flow->plan.node_count; i++)
            lost |= flow->nodes[i].input_bits & lost ? flow->nodes[i].branch->nodes : 0;
    }

    s->coverage[SIM_SAW_DROP]++;
    s->coverage[SIM_SAW_SHARED_DROP] += lost != branch->nodes;
    lose(s, job, lost);
}

/* In the filter's own branch, what does not depend on it goes on. */
void model_leave_out(sim *s, sim_job *job, const sim_node *filter) {
    const sim_flow *flow = job->flow;
    unsigned lost = filter->bit;

    for (unsigned before = 0; lost != before;) {
        before = lost;
        for (const sim_node *n = flow->nodes; n < flow->nodes + flow->plan.node_count; n++) {
            if (n->input_bits & lost && n->bit & job->pending)
                lost |= n->branch == filter->branch ? n->bit : n->branch->nodes;
        }
    }
    lose(s, job, lost & ~filter->bit);
}

static sim_job *victim_of(sim *s, sim_job *newest, const sim_branch *branch) {
    const sim_flow *flow = newest->flow;
    sim_job *stale = NULL;

    if (branch->plan.drops_newest)
        return newest;
    for (int i = 0; i < flow->job_count; i++) {
        sim_job *job = flow->jobs[i];

        if (waits_for_the_sink(branch, job) &&
            ++job->drops_survived[branch->sink->index] > branch->plan.quota && !stale)
            stale = job;
    }
    s->coverage[SIM_SAW_STALE_DROP] += stale != NULL;
    return stale ? stale : oldest_of(flow, branch, is_queued);
}

void model_offer(sim *s, sim_job *job, const sim_branch *branch) {
    SIM_TRACE(s, JOB " is offered to nodes %#x", JOB_OF(job), branch->nodes);
    SIM_CHECK(s, job == due_offer(job->flow, branch), JOB " is offered out of turn", JOB_OF(job));

    job->offered |= branch->nodes;
    job->must_count = true;
    if (count_of(job->flow, branch, holds) > branch->plan.quota)
        drop(s, victim_of(s, job, branch), branch);
}

bool model_shed(sim *s, sim_flow *flow, const sim_branch *branch) {
    bool any = false;

    for (int i = 0; i < flow->job_count; i++) {
        if (is_queued(branch, flow->jobs[i]) || waits_for_the_sink(branch, flow->jobs[i])) {
            drop(s, flow->jobs[i], branch);
            any = true;
        }
    }
    return any;
}

void check_branches(const sim *s, const sim_flow *flow) {
    for (int i = 0; i < flow->plan.branch_count; i++) {
        const sim_job *job = due_offer(flow, &flow->branches[i]);

        SIM_CHECK(s, !job, JOB " is not offered to its branch", JOB_OF(job));
    }
}

/* Nothing moves, and the flow's stubborn sinks have yet to take a frame. */
void check_isolation(sim *s, const sim_flow *flow) {
    unsigned stuck = 0;
    int quotas = 0;

    for (int i = 0; i < flow->plan.node_count; i++) {
        if (flow->nodes[i].never_pulls) {
            stuck |= flow->nodes[i].branch->nodes;
            quotas += flow->nodes[i].branch->plan.quota;
        }
    }

    /* A stuck job keeps its entry in the table, and the signals that others may wait for. */
    if (!stuck || quotas >= flow->plan.jobs || s->odds.timeline)
        return;
    SIM_CHECK(s, flow->closed, "a sink that may drop holds up the source of flow %d", flow->index);
    for (int i = 0; i < flow->job_count; i++)
        SIM_CHECK(s, !(flow->jobs[i]->pending & ~stuck), "a sink that may drop holds up " JOB,
                  JOB_OF(flow->jobs[i]));
    s->coverage[SIM_SAW_STUCK_SINK]++;
}
