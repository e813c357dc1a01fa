/* Which step goes next: by rank, then in turns between nodes, then by age. */
#include "sched/private.h"

/* After this many starts in a row that passed a job of lower rank, that job has a turn. */
enum {
    MAX_OVERTAKES = 16
};

typedef struct choice {
    fwr_job *job;
    fwr_node *node;
    int way;
} choice;

/* What rank picks, and what would be picked if all ranks were equal. */
typedef struct choices {
    choice best, fair;
} choices;

static int least_loaded_way(const fwr_node *node) {
    const int *load = node->plan.lane->load;
    int way = 0;

    for (int i = 1; i < node->plan.ways; i++) {
        if (load[i] < load[way])
            way = i;
    }
    return way;
}

/* -1 if the job must wait for its way. */
static int way_for(const fwr_node *node, const fwr_job *job) {
    const fwr_lane *lane = node->plan.lane;
    if (!lane)
        return 0;

    const bool urgent = lane->urgent_way && fwr_job_urgent(job);
    int way;

    if (node->plan.way_of) {
        way = node->plan.way_of(node->plan.user, job->position);
    } else if (node->plan.ordered && node->running > 0) {
        /* Only one way keeps order, so changing to or from the urgent one waits for it to empty. */
        if (urgent != (node->way == lane->ways))
            return -1;
        way = node->way;
    } else {
        way = urgent ? lane->ways : least_loaded_way(node);
    }
    return lane->load[way] < lane->depth ? way : -1;
}

static fwr_obstacle obstacle(const fwr_node *node, const fwr_job *job, const fwr_job *oldest,
                             int *way) {
    const fwr_job_step *step = fwr_step_at(job, node);
    const fwr_role role = node->plan.role;

    if (step->missing > 0)
        return FWR_OBSTACLE_INPUT;
    *way = way_for(node, job);
    if (*way < 0)
        return FWR_OBSTACLE_LANE;
    if (step->progress == FWR_STEP_RUNNING)
        return FWR_OBSTACLE_NONE;

    if (!fwr_role_is_sink(role))
        return fwr_slot_available(node, job, oldest) ? FWR_OBSTACLE_NONE : FWR_OBSTACLE_POOL;

    /* A sink's step needs its new frame beside those that it keeps. */
    const int limit = node->plan.keeps + (role == FWR_ROLE_SINK);
    return node->lent < limit ? FWR_OBSTACLE_NONE : FWR_OBSTACLE_KEPT;
}

fwr_obstacle fwr_node_obstacle(const fwr_node *node) {
    int way;

    return node->next ? obstacle(node, node->next, node->next, &way) : FWR_OBSTACLE_NO_JOB;
}

static bool outranks(const choice *a, const choice *b) {
    if (a->job->party.rank != b->job->party.rank)
        return a->job->party.rank > b->job->party.rank;
    if (a->job->party.priority != b->job->party.priority)
        return a->job->party.priority > b->job->party.priority;
    return a->node->served < b->node->served;
}

static void consider(choices *found, const choice *candidate) {
    if (!found->best.job || outranks(candidate, &found->best))
        found->best = *candidate;
    if (!found->fair.job || candidate->node->served < found->fair.node->served)
        found->fair = *candidate;
}

static void search(fwr_node *node, choices *found) {
    /* Without ranks, only a node whose ways have jobs of their own looks past its oldest job, and
     * no further than its pool could hold. */
    const bool ranked = node->flow->ranked && !node->plan.ordered;
    int window = node->plan.way_of ? node->free_slots : 1;
    const fwr_job *oldest = NULL;

    for (fwr_job *job = node->next; job && (ranked || window > 0); job = TAILQ_NEXT(job, link)) {
        const fwr_job_step *step = fwr_step_at(job, node);
        choice candidate = {job, node, 0};

        if (!fwr_step_pending(step))
            continue;
        if (!oldest && step->progress == FWR_STEP_WAITING)
            oldest = job;
        window--;

        if (found->fair.node == node && !outranks(&candidate, &found->best))
            continue;
        if (obstacle(node, job, oldest, &candidate.way) != FWR_OBSTACLE_NONE)
            continue;
        consider(found, &candidate);
        if (!ranked)
            return;
    }
}

static choice decide(const choices *found, int *overtakes) {
    const fwr_party *best = &found->best.job->party, *fair = &found->fair.job->party;
    const bool overtaking = best->rank > fair->rank || best->priority > fair->priority;

    if (overtaking && ++*overtakes <= MAX_OVERTAKES)
        return found->best;
    *overtakes = 0;
    return overtaking ? found->fair : found->best;
}

static bool lane_full(const fwr_lane *lane) {
    for (int way = 0; way < lane->ways + lane->urgent_way; way++) {
        if (lane->load[way] < lane->depth)
            return false;
    }
    return true;
}

bool fwr_lane_pick(fwr_lane *lane, fwr_command *command) {
    choices found = {0};
    fwr_node *node;

    if (lane_full(lane))
        return false;
    TAILQ_FOREACH(node, &lane->nodes, lane_link) {
        search(node, &found);
    }
    if (!found.best.job)
        return false;

    const choice chosen = decide(&found, &lane->overtakes);
    *command = (fwr_command){.kind = FWR_COMMAND_START,
                             .flow = chosen.job->flow,
                             .job = chosen.job,
                             .node = chosen.node,
                             .way = chosen.way,
                             .piece = fwr_step_at(chosen.job, chosen.node)->started};
    fwr_step_start(chosen.job, chosen.node, chosen.way);
    return true;
}

bool fwr_node_can_take(fwr_node *pulled) {
    choices found = {0};

    search(pulled, &found);
    return found.best.job != NULL;
}

int fwr_node_take(fwr_node *pulled, fwr_job **job) {
    choices found = {0};

    search(pulled, &found);
    *job = found.best.job ? decide(&found, &pulled->overtakes).job : NULL;
    if (!*job)
        return -1;

    fwr_step_start(*job, pulled, 0);
    fwr_step_finished(*job, pulled, 0, FWR_RESULT_DONE);
    return (*job)->steps[pulled->plan.inputs[0]].slot;
}

bool fwr_node_exhausted(const fwr_node *pulled) {
    return pulled->flow->closed && !pulled->next && TAILQ_EMPTY(&pulled->flow->waiting);
}
