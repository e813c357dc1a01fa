/* Finds participants that could never end because they wait for each other, and describes the
 * cycle.
 *
 * A wait for a value that nobody has declared is taken to be one that the host will satisfy, even
 * if a higher value is declared: a job may well wait for 1 and signal 2. Any other wait needs one
 * of the participants that signal its value or more. In a flow that keeps order, a job also waits
 * for the one before it. */
#include "sched/cycle.h"

#include "base/arith.h"
#include "base/error.h"
#include "sched/state.h"

#include <stdio.h>

/* Who has declared the very value of a wait that is not over, or NULL. */
static fwr_participant *exact_signaller(const fwr_sync_point *wait) {
    fwr_participant *participant = wait->participant;

    if (wait->signaller && wait->signaller->value == wait->value)
        return wait->signaller->participant;
    for (int i = 0; i < participant->signal_count; i++) {
        if (participant->signals[i].counter == wait->counter &&
            participant->signals[i].value == wait->value)
            return participant;
    }
    return NULL;
}

/* The participant that keeps this one from ending, or NULL; `*wait` is NULL if that is only by
 * order. Those that are known to end have been seen by search `ending`. */
static fwr_participant *blocker(const fwr_participant *participant, uint64_t ending,
                                const fwr_sync_point **wait) {
    for (int i = 0; i < participant->wait_count; i++) {
        *wait = &participant->waits[i];
        if ((*wait)->counter && (*wait)->counter->reach < (*wait)->value && exact_signaller(*wait))
            return exact_signaller(*wait);
    }

    fwr_job *older = fwr_job_older(participant->job);
    *wait = NULL;
    return older && !older->live && older->participant.seen != ending ? &older->participant : NULL;
}

/* Puts the participant on the stack if it now turns out to end. */
static void try_to_end(fwr_participant *participant, uint64_t ending, fwr_participant **stack) {
    const fwr_sync_point *wait;

    if (participant->seen == ending || blocker(participant, ending, &wait))
        return;
    participant->seen = ending;
    participant->next_seen = *stack;
    *stack = participant;
}

/* Following each participant that ends to those that wait for it settles a chain in one pass. */
static void follow(fwr_participant *stack, uint64_t ending) {
    while (stack) {
        const fwr_participant *participant = stack;
        fwr_job *younger = fwr_job_younger(participant->job);

        stack = participant->next_seen;
        if (younger)
            try_to_end(&younger->participant, ending, &stack);

        for (int i = 0; i < participant->signal_count; i++) {
            const fwr_sync_point *signal = &participant->signals[i], *wait;

            if (signal->counter)
                signal->counter->reach = FWR_MAX(signal->counter->reach, signal->value);
            LIST_FOREACH(wait, &signal->waiters, waiter_link) {
                try_to_end(wait->participant, ending, &stack);
            }
        }
    }
}

static void find_those_that_can_end(fwr_sched *sched, uint64_t ending) {
    fwr_participant *participant;

    TAILQ_FOREACH(participant, &sched->participants, link) {
        for (int i = 0; i < participant->wait_count; i++) {
            if (participant->waits[i].counter)
                participant->waits[i].counter->reach = 0;
        }
    }
    for (bool changed = true; changed;) {
        changed = false;
        TAILQ_FOREACH(participant, &sched->participants, link) {
            fwr_participant *stack = NULL;

            try_to_end(participant, ending, &stack);
            changed |= stack != NULL;
            follow(stack, ending);
        }
    }
}

void fwr_participant_describe(const fwr_participant *participant, char *text, size_t size) {
    if (participant->job)
        snprintf(text, size, "job %lld", fwr_job_id_of(participant->job));
    else
        snprintf(text, size, "%s", participant->name);
}

static fwr_status refuse(fwr_sched *sched, fwr_participant *participant, uint64_t ending) {
    const uint64_t visited = ++sched->searches;

    fwr_set_error("this would deadlock:");

    for (fwr_participant *next; participant->seen != visited; participant = next) {
        char name[96], next_name[96];
        const fwr_sync_point *wait;

        participant->seen = visited;
        next = blocker(participant, ending, &wait);
        if (!next)
            break;
        fwr_participant_describe(participant, name, sizeof name);
        fwr_participant_describe(next, next_name, sizeof next_name);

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

/* A cycle has to leave the participant and lead back to it. This spares most the full search. */
static bool may_lie_on_a_cycle(const fwr_participant *participant, bool had_signals) {
    const fwr_job *older = fwr_job_older(participant->job);
    bool leaves = older && !older->live;
    /* An earlier signal may be all that keeps a cycle open, though it is nobody's nearest. */
    bool returns = had_signals || fwr_job_younger(participant->job);

    for (int i = 0; i < participant->wait_count; i++) {
        const fwr_participant *other =
            participant->waits[i].counter ? exact_signaller(&participant->waits[i]) : NULL;

        leaves |= other != NULL;
        returns |= other == participant;
    }
    for (int i = 0; i < participant->signal_count; i++)
        returns |= !LIST_EMPTY(&participant->signals[i].waiters);
    return leaves && returns;
}

fwr_status fwr_participant_check_cycle(fwr_sched *sched, fwr_participant *participant,
                                       bool had_signals) {
    if (!may_lie_on_a_cycle(participant, had_signals))
        return FWR_OK;

    const uint64_t ending = ++sched->searches;
    find_those_that_can_end(sched, ending);
    return participant->seen == ending ? FWR_OK : refuse(sched, participant, ending);
}
