/* The model's timelines: who needs whom, who inherits what, and who could never end. */
#include "sim.h"

#include <string.h>

void model_add_participant(sim *s, sim_participant *participant) {
    s->participants[s->participant_count++] = participant;
    s->ranks_stale = true;
}

void model_remove_participant(sim *s, const sim_participant *participant) {
    int at = 0;

    while (s->participants[at] != participant)
        at++;
    s->participants[at] = s->participants[--s->participant_count];
    s->ranks_stale = true;
}

static sim_sync_point declare(sim *s, const char *verb, const fwr_sync_point_args *args) {
    SIM_TRACE(s, "  and %s %s = %llu%s", verb, args->counter->name, (unsigned long long)args->value,
              args->donates ? "" : ", donating nothing");
    s->ranks_stale = true;
    return (sim_sync_point){args->counter, args->value, args->donates, s->declarations++};
}

void model_declare(sim *s, sim_participant *participant, const fwr_participant_args *args) {
    s->earlier_declarations = s->declarations;
    for (int i = 0; i < args->wait_count; i++) {
        if (args->waits[i].value > s->values[args->waits[i].counter - s->counters])
            participant->waits[participant->wait_count++] =
                declare(s, "waits for", &args->waits[i]);
    }
    for (int i = 0; i < args->signal_count; i++)
        participant->signals[participant->signal_count++] =
            declare(s, "signals", &args->signals[i]);
}

/* The participant's lowest signal that satisfies a wait, or NULL. */
static const sim_sync_point *signal_for(const sim_participant *participant,
                                        const sim_sync_point *wait) {
    const sim_sync_point *lowest = NULL;

    for (int i = 0; i < participant->signal_count; i++) {
        const sim_sync_point *signal = &participant->signals[i];

        if (signal->counter == wait->counter && signal->value >= wait->value &&
            (!lowest || signal->value < lowest->value))
            lowest = signal;
    }
    return lowest;
}

static bool declares(const sim_participant *participant, const sim_sync_point *wait) {
    const sim_sync_point *signal = signal_for(participant, wait);

    return signal && signal->value == wait->value;
}

static bool a_job_may_have_signalled(const sim *s, const fwr_counter *counter) {
    const sim_sync_point reached = {.counter = counter, .value = counter->value};

    for (int i = 0; i < s->participant_count; i++) {
        const sim_job *job = s->participants[i]->job;

        if (job && job->participant.wait_count == 0 &&
            (job->done | job->skipped | job->flow->pulled) == job->flow->all &&
            declares(&job->participant, &reached))
            return true;
    }
    return false;
}

void model_observe_counters(sim *s) {
    if (!s->odds.timeline)
        return;

    for (int i = 0; i < s->participant_count; i++) {
        sim_participant *participant = s->participants[i];

        for (int k = participant->wait_count - 1; k >= 0; k--) {
            if (participant->waits[k].counter->value >= participant->waits[k].value) {
                participant->waits[k] = participant->waits[--participant->wait_count];
                s->ranks_stale = true;
            }
        }
    }

    for (int i = 0; i < SIM_COUNTERS; i++) {
        const fwr_counter *counter = &s->counters[i];

        SIM_CHECK(s,
                  counter->value == s->values[i] ||
                      (counter->value > s->values[i] && a_job_may_have_signalled(s, counter)),
                  "timeline %s is at %llu, which nobody was to signal yet", counter->name,
                  (unsigned long long)counter->value);
        s->values[i] = counter->value;
    }
}

/* The other participant that has declared the lowest signal for a wait, and the first of equals. */
static sim_participant *signaller(const sim *s, const sim_participant *waiter,
                                  const sim_sync_point *wait) {
    const sim_sync_point *best = NULL;
    sim_participant *participant = NULL;

    for (int i = 0; i < s->participant_count; i++) {
        const sim_sync_point *signal =
            s->participants[i] == waiter ? NULL : signal_for(s->participants[i], wait);

        if (signal && (!best || signal->value < best->value ||
                       (signal->value == best->value && signal->declared < best->declared))) {
            best = signal;
            participant = s->participants[i];
        }
    }
    return participant;
}

static void forget_finds(const sim *s) {
    for (int i = 0; i < s->participant_count; i++)
        s->participants[i]->found = false;
}

static void find_signallers(const sim *s, const sim_participant *waiter) {
    for (int i = 0; i < waiter->wait_count; i++) {
        sim_participant *participant = signaller(s, waiter, &waiter->waits[i]);

        if (participant && !participant->found) {
            participant->found = true;
            find_signallers(s, participant);
        }
    }
}

bool model_needed(sim *s, sim_participant *participant) {
    forget_finds(s);
    for (int i = 0; i < s->participant_count; i++) {
        if (!s->participants[i]->job || s->participants[i]->job->outcome == FWR_OUTCOME_DELIVERED)
            find_signallers(s, s->participants[i]);
    }
    return participant->found;
}

static bool comes_after(const sim_participant *participant, const sim_participant *other) {
    const sim_job *a = participant->job, *b = other->job;

    return a && b && a->flow == b->flow && a->flow->ordered && a->number > b->number;
}

static void donate(const sim *s, sim_participant *participant, int rank) {
    const sim_flow *flow = participant->job ? participant->job->flow : NULL;

    if (participant->rank >= rank)
        return;
    participant->rank = rank;

    for (int i = 0; i < participant->wait_count; i++) {
        sim_participant *donee = participant->waits[i].donates
                                     ? signaller(s, participant, &participant->waits[i])
                                     : NULL;

        if (donee)
            donate(s, donee, rank);
    }
    for (int i = 0; flow && flow->ordered && flow->jobs[i] != participant->job; i++)
        donate(s, &flow->jobs[i]->participant, rank);
}

void model_check_ranks(sim *s) {
    for (int i = 0; s->ranks_stale && i < s->participant_count; i++)
        s->participants[i]->rank = SIM_NO_PRIORITY;
    for (int i = 0; s->ranks_stale && i < s->participant_count; i++)
        donate(s, s->participants[i], s->participants[i]->priority);
    s->ranks_stale = false;

    for (int i = 0; i < s->participant_count; i++) {
        const sim_participant *participant = s->participants[i];

        if (participant->real->rank == participant->rank || participant->rank == SIM_NO_PRIORITY)
            continue;
        SIM_CHECK(s, participant->job, "an external participant has rank %d, but inherits %d",
                  participant->real->rank, participant->rank);
        sim_fail(s, JOB " has rank %d, but inherits %d", JOB_OF(participant->job),
                 participant->real->rank, participant->rank);
    }
}

bool model_promised(const sim *s, const sim_sync_point *wait) {
    for (int i = 0; i < s->participant_count; i++) {
        if (declares(s->participants[i], wait))
            return true;
    }
    return false;
}

static bool ends_after_those_found(const sim *s, const sim_participant *participant) {
    for (int k = 0; k < participant->wait_count; k++) {
        bool over = !model_promised(s, &participant->waits[k]);

        for (int i = 0; !over && i < s->participant_count; i++)
            over =
                s->participants[i]->found && signal_for(s->participants[i], &participant->waits[k]);
        if (!over)
            return false;
    }
    for (int i = 0; i < s->participant_count; i++) {
        if (!s->participants[i]->found && comes_after(participant, s->participants[i]))
            return false;
    }
    return true;
}

/* Plays the future: lets participants end, one after another, for as long as any can. */
bool model_can_end(sim *s, const sim_participant *participant) {
    forget_finds(s);
    for (bool moved = true; moved && !participant->found;) {
        moved = false;
        for (int i = 0; i < s->participant_count; i++) {
            if (!s->participants[i]->found && ends_after_those_found(s, s->participants[i]))
                moved = s->participants[i]->found = true;
        }
    }
    return participant->found;
}

/* A cycle that another signaller would have opened closes if that one fails, with no call to
 * refuse. Whether the participant waits for such a cycle rather than closing one. */
static bool others_are_stuck_without(sim *s, sim_participant *participant) {
    const sim_participant whole = *participant, nobody = {0};
    bool stuck = false;

    while (participant->wait_count > 0 &&
           participant->waits[participant->wait_count - 1].declared >= s->earlier_declarations)
        participant->wait_count--;
    while (participant->signal_count > 0 &&
           participant->signals[participant->signal_count - 1].declared >= s->earlier_declarations)
        participant->signal_count--;

    model_can_end(s, &nobody);
    for (int i = 0; i < s->participant_count; i++)
        stuck |= !s->participants[i]->found;
    *participant = whole;
    return stuck;
}

void model_check_refusal(sim *s, sim_participant *participant, fwr_status status) {
    const bool can_end = model_can_end(s, participant);

    if (status == FWR_OK) {
        SIM_CHECK(s, can_end || others_are_stuck_without(s, participant), "a cycle is not refused");
        return;
    }
    SIM_CHECK(s, status == FWR_ERR_DEADLOCK && !can_end, "refused, though there is no cycle: %s",
              fwr_last_error());
    SIM_CHECK(s, strstr(fwr_last_error(), "waits for timeline"), "no cycle is spelled out in: %s",
              fwr_last_error());
    s->coverage[SIM_SAW_CYCLE]++;
}
