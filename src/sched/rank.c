/* Priority inheritance: a participant ranks as high as the most urgent participant that depends on
 * it.
 *
 * Whoever may have gained or lost a donor is marked dirty. Before the next step is picked, those
 * and all who may owe their rank to them fall back to their own priority, and inherit afresh. So a
 * rank is gone as soon as its donor is, even among participants that donate to each other in a
 * cycle, and an event costs no more than the ranks that it marks dirty. */
#include "sched/rank.h"

#include "base/arith.h"
#include "sched/queue.h"
#include "sched/state.h"

void fwr_participant_mark_dirty(fwr_sched *sched, fwr_participant *participant) {
    if (participant->rank_dirty)
        return;
    participant->rank_dirty = true;
    TAILQ_INSERT_TAIL(&sched->rank_dirty, participant, dirty_link);
}

static void clear_dirty(fwr_sched *sched, fwr_participant *participant) {
    TAILQ_REMOVE(&sched->rank_dirty, participant, dirty_link);
    participant->rank_dirty = false;
}

void fwr_participant_set_priority(fwr_sched *sched, fwr_participant *participant, int priority) {
    if (participant->priority == priority)
        return;
    if (participant->priority >= participant->rank || priority > participant->rank)
        fwr_participant_mark_dirty(sched, participant);
    participant->priority = priority;
    if (participant->job && !participant->rank_dirty)
        fwr_job_update_sort_key(participant->job);
}

void fwr_job_rerank(fwr_job *job, int priority) {
    if (job->outcome == FWR_OUTCOME_DELIVERED)
        fwr_participant_set_priority(job->flow->sched, &job->participant,
                                     job->flow->plan.priority + priority);
}

void fwr_participant_stop_donating(fwr_sched *sched, fwr_participant *participant) {
    fwr_job *older = fwr_job_older(participant->job);

    /* One that only handed the next job's rank on leaves no gap. */
    if (older &&
        (participant->rank_dirty || (participant->rank == participant->priority &&
                                     older->participant.rank > older->participant.priority)))
        fwr_participant_mark_dirty(sched, &older->participant);
    if (participant->rank_dirty)
        clear_dirty(sched, participant);
}

/* Those that the participant donates its rank to; returns how many. */
static int donees_of(const fwr_participant *participant,
                     fwr_participant *donees[FWR_MAX_SYNC_POINTS + 1]) {
    fwr_job *older = fwr_job_older(participant->job);
    int count = 0;

    if (older)
        donees[count++] = &older->participant;
    for (int i = 0; i < participant->wait_count; i++) {
        if (participant->waits[i].signaller && participant->waits[i].donates)
            donees[count++] = participant->waits[i].signaller->participant;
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
    fwr_participant *participant, *donees[FWR_MAX_SYNC_POINTS + 1];

    TAILQ_FOREACH(participant, &sched->rank_dirty, dirty_link) {
        for (int i = donees_of(participant, donees) - 1; i >= 0; i--) {
            if (donees[i]->rank == participant->rank && donees[i]->rank > donees[i]->priority)
                fwr_participant_mark_dirty(sched, donees[i]);
        }
        participant->rank = participant->priority;
    }

    while ((participant = TAILQ_FIRST(&sched->rank_dirty))) {
        clear_dirty(sched, participant);
        inherit(participant);
        for (int i = donees_of(participant, donees) - 1; i >= 0; i--) {
            if (donees[i]->rank < participant->rank)
                fwr_participant_mark_dirty(sched, donees[i]);
        }
        if (participant->job)
            fwr_job_update_sort_key(participant->job);
    }
}
