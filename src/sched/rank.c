/* Priority inheritance: a party ranks as high as the most urgent party that depends on it.
 *
 * Ranks are worked out afresh whenever a priority or a dependency changes, so one that was lent is
 * gone as soon as its lender is. */
#include "sched/private.h"

/* Urgent jobs come in spells, and whole copies that are already queued would hold the next one up.
 */
#define URGENT_SPELL FWR_SECONDS(2)

void fwr_party_set_priority(fwr_sched *sched, fwr_party *party, int priority) {
    if (party->priority == priority)
        return;
    sched->prioritised += (priority != 0) - (party->priority != 0);
    party->priority = priority;
    sched->ranks_stale = true;
}

void fwr_job_rerank(fwr_job *job, int priority) {
    if (job->outcome == FWR_OUTCOME_DELIVERED)
        fwr_party_set_priority(job->flow->sched, &job->party, job->flow->plan.priority + priority);
}

static bool lend(fwr_party *to, int rank) {
    if (to->rank >= rank)
        return false;
    to->rank = rank;
    return true;
}

static bool lend_through_timelines(fwr_sched *sched) {
    bool changed = false;
    fwr_party *party;

    /* Newest first, since waits mostly point back in time. */
    TAILQ_FOREACH_REVERSE(party, &sched->parties, fwr_party_list, link) {
        for (int i = 0; party->unmet > 0 && i < party->wait_count; i++) {
            const fwr_mark *wait = &party->waits[i];
            const fwr_mark *signal = wait->counter && wait->lends ? fwr_mark_signaller(wait) : NULL;

            if (signal)
                changed |= lend(signal->party, party->rank);
        }
    }
    return changed;
}

static bool lend_to_older(struct fwr_job_list *jobs, int *rank) {
    bool changed = false;
    fwr_job *job;

    TAILQ_FOREACH_REVERSE(job, jobs, fwr_job_list, link) {
        if (job->outcome != FWR_OUTCOME_DELIVERED && !job->obliged)
            continue;
        changed |= lend(&job->party, *rank);
        *rank = job->party.rank;
    }
    return changed;
}

static bool lend_through_order(fwr_sched *sched) {
    bool changed = false;
    fwr_flow *flow;

    TAILQ_FOREACH(flow, &sched->flows, link) {
        int rank = INT32_MIN;

        if (flow->ordered) {
            changed |= lend_to_older(&flow->waiting, &rank);
            changed |= lend_to_older(&flow->live, &rank);
        }
    }
    return changed;
}

/* Ends the work of stopped jobs whose signal nobody waits for any more. */
static void release_obliged(fwr_sched *sched) {
    fwr_party *party = TAILQ_FIRST(&sched->parties);

    while (party && sched->obliged > 0) {
        fwr_job *job = party->job;

        if (!job || !job->obliged || fwr_party_needed(party)) {
            party = TAILQ_NEXT(party, link);
            continue;
        }
        fwr_job_halt(job, job->outcome);
        fwr_flow_promote(job->flow);
        fwr_job_settle(job);
        party = TAILQ_FIRST(&sched->parties);
    }
}

void fwr_sched_rank(fwr_sched *sched) {
    fwr_party *party;
    fwr_flow *flow;

    if (!sched->ranks_stale)
        return;
    release_obliged(sched);
    sched->ranks_stale = false;

    TAILQ_FOREACH(party, &sched->parties, link) {
        party->rank = party->priority;
    }
    for (bool changed = sched->prioritised > 0; changed;) {
        changed = lend_through_timelines(sched);
        changed |= lend_through_order(sched);
    }

    TAILQ_FOREACH(flow, &sched->flows, link) {
        flow->ranked = false;
        fwr_flow_touch(flow);
    }
    TAILQ_FOREACH(party, &sched->parties, link) {
        if (!party->job)
            continue;
        flow = party->job->flow;
        flow->ranked |= party->rank != flow->plan.priority || party->priority != party->rank;
        if (party->rank > 0)
            sched->urgent_until = sched->now + URGENT_SPELL;
    }
}
