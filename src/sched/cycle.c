/* Finds parties that could never end because they wait for each other, and spells the cycle out.
 *
 * A wait with no declared signaller is taken to be one that the host will satisfy. A wait with
 * several needs only one of them. In a flow that keeps order, a job also waits for the one before
 * it. */
#include "base/error.h"
#include "sched/private.h"

#include <stdio.h>

static bool wait_can_end(const fwr_mark *wait, const fwr_mark **stuck) {
    const fwr_mark *signal;

    *stuck = NULL;
    if (!wait->counter)
        return true;
    TAILQ_FOREACH(signal, &wait->counter->signals, link) {
        if (signal->value < wait->value)
            continue;
        if (signal->party->can_end)
            return true;
        if (!*stuck)
            *stuck = signal;
    }
    return !*stuck;
}

/* The party that keeps this one from ending, or NULL; `*wait` is NULL if that is only by order. */
static fwr_party *blocker(const fwr_party *party, const fwr_mark **wait) {
    const fwr_job *job = party->job;
    const fwr_mark *signal;

    for (int i = 0; i < party->wait_count; i++) {
        *wait = &party->waits[i];
        if (!wait_can_end(*wait, &signal))
            return signal->party;
    }

    *wait = NULL;
    if (!job || job->live || !job->flow->ordered)
        return NULL;
    fwr_job *older = TAILQ_PREV(job, fwr_job_list, link);
    return older && !older->party.can_end ? &older->party : NULL;
}

static void find_who_can_end(fwr_sched *sched) {
    const fwr_mark *wait;
    fwr_party *party;

    TAILQ_FOREACH(party, &sched->parties, link) {
        party->can_end = party->visited = false;
    }
    for (bool changed = true; changed;) {
        changed = false;
        TAILQ_FOREACH(party, &sched->parties, link) {
            if (!party->can_end && !blocker(party, &wait))
                party->can_end = changed = true;
        }
    }
}

static fwr_status refuse(fwr_party *party) {
    fwr_set_error("this would deadlock:");

    for (fwr_party *next; party && !party->visited; party = next) {
        char name[96], next_name[96];
        const fwr_mark *wait;

        party->visited = true;
        next = blocker(party, &wait);
        if (!next)
            break;
        fwr_party_describe(party, name, sizeof name);
        fwr_party_describe(next, next_name, sizeof next_name);

        if (wait)
            fwr_set_error("%s %s waits for timeline \"%s\" to reach %llu, which %s signals;",
                          fwr_last_error(), name, wait->counter->name,
                          (unsigned long long)wait->value, next_name);
        else
            fwr_set_error("%s %s comes after %s in a pipeline that keeps order;", fwr_last_error(),
                          name, next_name);
    }
    return fwr_fail(FWR_ERR_DEADLOCK, "%s remove one of these waits", fwr_last_error());
}

/* A cycle has to lead back to the party, through a wait that its signals satisfy, or through the
 * jobs behind it. This spares the common case the full search. */
static bool anybody_depends_on(const fwr_party *party) {
    if (party->job && party->job->flow->ordered && TAILQ_NEXT(party->job, link))
        return true;

    for (int i = 0; i < party->signal_count; i++) {
        const fwr_mark *signal = &party->signals[i], *other, *wait;
        uint64_t covered = 0;

        if (!signal->counter)
            continue;

        /* Waits that an older party satisfies could end before, and still can. */
        TAILQ_FOREACH(other, &signal->counter->signals, link) {
            if (other->party != party && other->value > covered && !TAILQ_NEXT(party, link))
                covered = other->value;
        }
        TAILQ_FOREACH(wait, &signal->counter->waits, link) {
            if (wait->value > covered && wait->value <= signal->value)
                return true;
        }
    }
    return false;
}

fwr_status fwr_party_check_cycle(fwr_sched *sched, fwr_party *party) {
    if (!anybody_depends_on(party))
        return FWR_OK;
    find_who_can_end(sched);
    return party->can_end ? FWR_OK : refuse(party);
}
