/* Counters, and the waits and signals that parties declare on them. */
#include "base/error.h"
#include "sched/private.h"

#include <stdio.h>

/* Who depends on whom matters only while somebody has a priority to lend, or works for another. */
static void dependencies_changed(fwr_sched *sched) {
    sched->ranks_stale |= sched->prioritised > 0 || sched->obliged > 0;
}

void fwr_counter_init(fwr_counter *counter, fwr_sched *sched, const char *name, uint64_t value) {
    *counter = (fwr_counter){.sched = sched, .name = name, .value = value};
    TAILQ_INIT(&counter->waits);
    TAILQ_INIT(&counter->signals);
}

static void end_wait(fwr_mark *wait) {
    if (!wait->counter)
        return;
    TAILQ_REMOVE(&wait->counter->waits, wait, link);
    dependencies_changed(wait->counter->sched);
    wait->counter = NULL;
    wait->party->unmet--;
}

static void end_signal(fwr_mark *signal) {
    if (!signal->counter)
        return;
    TAILQ_REMOVE(&signal->counter->signals, signal, link);
    dependencies_changed(signal->counter->sched);
    signal->counter = NULL;
}

void fwr_counter_raise(fwr_counter *counter, uint64_t value) {
    fwr_sched *sched = counter->sched;
    fwr_flow *flow;

    if (value <= counter->value)
        return;
    counter->value = value;

    for (fwr_mark *wait = TAILQ_FIRST(&counter->waits), *next; wait; wait = next) {
        fwr_party *party = wait->party;

        next = TAILQ_NEXT(wait, link);
        if (wait->value > value)
            continue;
        end_wait(wait);
        if (party->unmet == 0 && !party->job) {
            party->announced = true;
            TAILQ_INSERT_TAIL(&sched->ready, party, ready_link);
        }
    }

    TAILQ_FOREACH(flow, &sched->flows, link) {
        if (!TAILQ_EMPTY(&flow->waiting))
            fwr_flow_promote(flow);
    }
}

const fwr_mark *fwr_mark_signaller(const fwr_mark *wait) {
    const fwr_mark *signal, *nearest = NULL;

    TAILQ_FOREACH(signal, &wait->counter->signals, link) {
        if (signal->value >= wait->value && signal->party != wait->party &&
            (!nearest || signal->value < nearest->value))
            nearest = signal;
    }
    return nearest;
}

const fwr_mark *fwr_party_unmet_wait(const fwr_party *party) {
    for (int i = 0; i < party->wait_count; i++) {
        if (party->waits[i].counter)
            return &party->waits[i];
    }
    return NULL;
}

bool fwr_party_needed(const fwr_party *party) {
    for (int i = 0; i < party->signal_count; i++) {
        const fwr_mark *signal = &party->signals[i], *wait;

        if (!signal->counter)
            continue;
        TAILQ_FOREACH(wait, &signal->counter->waits, link) {
            if (wait->value <= signal->value && fwr_mark_signaller(wait) == signal)
                return true;
        }
    }
    return false;
}

void fwr_party_describe(const fwr_party *party, char *text, size_t size) {
    if (party->job)
        snprintf(text, size, "job %lld", (long long)party->job->number);
    else
        snprintf(text, size, "%s", party->name);
}

void fwr_party_add(fwr_sched *sched, fwr_party *party, fwr_job *job, int priority) {
    *party = (fwr_party){.job = job, .rank = priority};
    TAILQ_INSERT_TAIL(&sched->parties, party, link);
    fwr_party_set_priority(sched, party, priority);
    dependencies_changed(sched);
}

static fwr_mark mark_of(fwr_party *party, const fwr_mark_terms *terms) {
    return (fwr_mark){
        .counter = terms->counter, .value = terms->value, .lends = terms->lends, .party = party};
}

static void add_marks(fwr_party *party, const fwr_party_terms *terms) {
    for (int i = 0; i < terms->wait_count; i++) {
        if (terms->waits[i].counter->value >= terms->waits[i].value)
            continue;

        fwr_mark *wait = &party->waits[party->wait_count++];
        *wait = mark_of(party, &terms->waits[i]);
        TAILQ_INSERT_TAIL(&wait->counter->waits, wait, link);
        party->unmet++;
    }
    for (int i = 0; i < terms->signal_count; i++) {
        fwr_mark *signal = &party->signals[party->signal_count++];

        *signal = mark_of(party, &terms->signals[i]);
        TAILQ_INSERT_TAIL(&signal->counter->signals, signal, link);
    }
}

fwr_status fwr_party_declare(fwr_sched *sched, fwr_party *party, const fwr_party_terms *terms) {
    const int waits = party->wait_count, signals = party->signal_count;

    if (terms->wait_count == 0 && terms->signal_count == 0)
        return FWR_OK;
    if (waits + terms->wait_count > FWR_MAX_MARKS || signals + terms->signal_count > FWR_MAX_MARKS)
        return fwr_fail(FWR_ERR_USAGE, "a job may wait for %d timelines and signal %d, no more",
                        FWR_MAX_MARKS, FWR_MAX_MARKS);

    add_marks(party, terms);
    dependencies_changed(sched);

    const fwr_status status = fwr_party_check_cycle(sched, party);
    if (status != FWR_OK) {
        while (party->wait_count > waits)
            end_wait(&party->waits[--party->wait_count]);
        while (party->signal_count > signals)
            end_signal(&party->signals[--party->signal_count]);
    }
    return status;
}

void fwr_party_drop_waits(fwr_sched *sched, fwr_party *party) {
    for (int i = 0; i < party->wait_count; i++)
        end_wait(&party->waits[i]);
    dependencies_changed(sched);
}

void fwr_party_end_signals(fwr_party *party, bool give) {
    for (int i = 0; i < party->signal_count; i++) {
        fwr_counter *counter = party->signals[i].counter;

        end_signal(&party->signals[i]);
        if (counter && give)
            fwr_counter_raise(counter, party->signals[i].value);
    }
}

fwr_status fwr_party_enter(fwr_sched *sched, fwr_party *party, const char *name, int priority,
                           const fwr_party_terms *terms) {
    fwr_party_add(sched, party, NULL, priority);
    party->name = name;

    const fwr_status status = fwr_party_declare(sched, party, terms);
    if (status != FWR_OK)
        fwr_party_leave(sched, party, false);
    return status;
}

void fwr_party_leave(fwr_sched *sched, fwr_party *party, bool signal) {
    if (party->announced)
        TAILQ_REMOVE(&sched->ready, party, ready_link);
    party->announced = false;

    fwr_party_drop_waits(sched, party);
    fwr_party_set_priority(sched, party, 0);
    TAILQ_REMOVE(&sched->parties, party, link);
    fwr_party_end_signals(party, signal);
}
