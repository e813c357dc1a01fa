/* Priority inheritance: a party ranks as high as the most urgent party that depends on it.
 *
 * Whoever may have gained or lost a lender is DOUBTED. Before the next step is picked, the doubted
 * and all who may owe their rank to them fall back to their own priority, and inherit afresh. So a
 * rank is gone as soon as its lender is, even among parties that lend to each other in a ring, and
 * an event costs no more than the ranks that it puts in doubt. */
#include "sched/rank.h"

#include "base/arith.h"
#include "sched/queue.h"
#include "sched/state.h"

void fwr_participant_doubt(fwr_sched *sched, fwr_participant *participant) {
    if (participant->rank_dirty)
        return;
    participant->rank_dirty = true;
    TAILQ_INSERT_TAIL(&sched->rank_dirty, participant, doubt_link);
}

static void clear_doubt(fwr_sched *sched, fwr_participant *participant) {
    TAILQ_REMOVE(&sched->rank_dirty, participant, doubt_link);
    participant->rank_dirty = false;
}

void fwr_participant_set_priority(fwr_sched *sched, fwr_participant *participant, int priority) {
    if (participant->priority == priority)
        return;
    if (participant->priority >= participant->rank || priority > participant->rank)
        fwr_participant_doubt(sched, participant);
    participant->priority = priority;
    if (participant->job && !participant->rank_dirty)
        fwr_job_update_sort_key(participant->job);
}

void fwr_job_rerank(fwr_job *job, int priority) {
    if (job->outcome == FWR_OUTCOME_DELIVERED)
        fwr_participant_set_priority(job->flow->sched, &job->participant,
                                     job->flow->plan.priority + priority);
}

void fwr_participant_stop_lending(fwr_sched *sched, fwr_participant *participant) {
    fwr_job *older = fwr_job_older(participant->job);

    /* One that only handed the next job's rank on leaves no gap. */
    if (older &&
        (participant->rank_dirty || (participant->rank == participant->priority &&
                                     older->participant.rank > older->participant.priority)))
        fwr_participant_doubt(sched, &older->participant);
    if (participant->rank_dirty)
        clear_doubt(sched, participant);
}

/* Those that the party lends its rank to; returns how many. */
static int heirs_of(const fwr_participant *participant,
                    fwr_participant *heirs[FWR_MAX_SYNC_POINTS + 1]) {
    fwr_job *older = fwr_job_older(participant->job);
    int count = 0;

    if (older)
        heirs[count++] = &older->participant;
    for (int i = 0; i < participant->wait_count; i++) {
        if (participant->waits[i].signaller && participant->waits[i].donates)
            heirs[count++] = participant->waits[i].signaller->participant;
    }
    return count;
}

static void inherit(fwr_participant *participant) {
    const fwr_job *younger = fwr_job_younger(participant->job);
    const fwr_sync_point *wait;

    if (younger)
        participant->rank = FWR_MAX(participant->rank, younger->participant.rank);
    for (int i = 0; i < participant->signal_count; i++) {
        LIST_FOREACH(wait, &participant->signals[i].waiters, waiter_link) {
            if (wait->donates)
                participant->rank = FWR_MAX(participant->rank, wait->participant->rank);
        }
    }
}

void fwr_sched_rank(fwr_sched *sched) {
    fwr_participant *participant, *heirs[FWR_MAX_SYNC_POINTS + 1];

    TAILQ_FOREACH(participant, &sched->rank_dirty, doubt_link) {
        for (int i = heirs_of(participant, heirs) - 1; i >= 0; i--) {
            if (heirs[i]->rank == participant->rank && heirs[i]->rank > heirs[i]->priority)
                fwr_participant_doubt(sched, heirs[i]);
        }
        participant->rank = participant->priority;
    }

    while ((participant = TAILQ_FIRST(&sched->rank_dirty))) {
        clear_doubt(sched, participant);
        inherit(participant);
        for (int i = heirs_of(participant, heirs) - 1; i >= 0; i--) {
            if (heirs[i]->rank < participant->rank)
                fwr_participant_doubt(sched, heirs[i]);
        }
        if (participant->job)
            fwr_job_update_sort_key(participant->job);
    }
}
