/* Priority inheritance: a party ranks as high as the most urgent party that depends on it.
 *
 * Whoever may have gained or lost a lender is DOUBTED. Before the next step is picked, the doubted
 * and all who may owe their rank to them fall back to their own priority, and inherit afresh. So a
 * rank is gone as soon as its lender is, even among parties that lend to each other in a ring, and
 * an event costs no more than the ranks that it puts in doubt. */
#include "base/arith.h"
#include "sched/private.h"

void fwr_party_doubt(fwr_sched *sched, fwr_party *party) {
    if (party->doubted)
        return;
    party->doubted = true;
    TAILQ_INSERT_TAIL(&sched->doubted, party, doubt_link);
}

static void clear_doubt(fwr_sched *sched, fwr_party *party) {
    TAILQ_REMOVE(&sched->doubted, party, doubt_link);
    party->doubted = false;
}

void fwr_party_set_priority(fwr_sched *sched, fwr_party *party, int priority) {
    if (party->priority == priority)
        return;
    if (party->priority >= party->rank || priority > party->rank)
        fwr_party_doubt(sched, party);
    party->priority = priority;
    if (party->job && !party->doubted)
        fwr_job_update_standing(party->job);
}

void fwr_job_rerank(fwr_job *job, int priority) {
    if (job->outcome == FWR_OUTCOME_DELIVERED)
        fwr_party_set_priority(job->flow->sched, &job->party, job->flow->plan.priority + priority);
}

/* The party is leaving, and has no waits or signals left. */
void fwr_party_stop_lending(fwr_sched *sched, fwr_party *party) {
    fwr_job *older = fwr_job_older(party->job);

    /* One that only handed the next job's rank on leaves no gap. */
    if (older && (party->doubted ||
                  (party->rank == party->priority && older->party.rank > older->party.priority)))
        fwr_party_doubt(sched, &older->party);
    if (party->doubted)
        clear_doubt(sched, party);
}

/* Those that the party lends its rank to; returns how many. */
static int heirs_of(const fwr_party *party, fwr_party *heirs[FWR_MAX_MARKS + 1]) {
    fwr_job *older = fwr_job_older(party->job);
    int count = 0;

    if (older)
        heirs[count++] = &older->party;
    for (int i = 0; i < party->wait_count; i++) {
        if (party->waits[i].signaller && party->waits[i].lends)
            heirs[count++] = party->waits[i].signaller->party;
    }
    return count;
}

static void inherit(fwr_party *party) {
    const fwr_job *younger = fwr_job_younger(party->job);
    const fwr_mark *wait;

    if (younger)
        party->rank = FWR_MAX(party->rank, younger->party.rank);
    for (int i = 0; i < party->signal_count; i++) {
        LIST_FOREACH(wait, &party->signals[i].waiters, waiter_link) {
            if (wait->lends)
                party->rank = FWR_MAX(party->rank, wait->party->rank);
        }
    }
}

void fwr_sched_rank(fwr_sched *sched) {
    fwr_party *party, *heirs[FWR_MAX_MARKS + 1];

    TAILQ_FOREACH(party, &sched->doubted, doubt_link) {
        for (int i = heirs_of(party, heirs) - 1; i >= 0; i--) {
            if (heirs[i]->rank == party->rank && heirs[i]->rank > heirs[i]->priority)
                fwr_party_doubt(sched, heirs[i]);
        }
        party->rank = party->priority;
    }

    while ((party = TAILQ_FIRST(&sched->doubted))) {
        clear_doubt(sched, party);
        inherit(party);
        for (int i = heirs_of(party, heirs) - 1; i >= 0; i--) {
            if (heirs[i]->rank < party->rank)
                fwr_party_doubt(sched, heirs[i]);
        }
        if (party->job)
            fwr_job_update_standing(party->job);
    }
}
