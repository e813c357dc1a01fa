/* Counters, and the waits and signals that parties declare on them. */
#include "base/error.h"
#include "sched/private.h"

#include <stdio.h>

void fwr_counter_init(fwr_counter *counter, fwr_sched *sched, const char *name, uint64_t value) {
    *counter = (fwr_counter){.sched = sched, .name = name, .value = value};
    TAILQ_INIT(&counter->waits);
    TAILQ_INIT(&counter->signals);
}

static void announce(fwr_sched *sched, fwr_party *party) {
    struct fwr_party_list *list = party->job ? &sched->to_review : &sched->ready;

    if (party->announced)
        return;
    party->announced = true;
    TAILQ_INSERT_TAIL(list, party, ready_link);
}

static void set_signaller(fwr_mark *wait, fwr_mark *signal) {
    fwr_sched *sched = wait->counter->sched;

    if (wait->signaller) {
        fwr_party *former = wait->signaller->party;

        LIST_REMOVE(wait, waiter_link);
        if (wait->lends && former->rank > former->priority)
            fwr_party_doubt(sched, former);
        if (former->job && former->job->obliged)
            announce(sched, former);
    }

    wait->signaller = signal;
    if (signal) {
        LIST_INSERT_HEAD(&signal->waiters, wait, waiter_link);
        if (wait->lends && wait->party->rank > signal->party->rank)
            fwr_party_doubt(sched, signal->party);
    }
}

static bool is_nearer(const fwr_mark *wait, const fwr_mark *signal, const fwr_mark *than) {
    return signal->value >= wait->value && signal->party != wait->party &&
           (!than || signal->value < than->value);
}

static void find_signaller(fwr_mark *wait) {
    fwr_mark *signal, *nearest = NULL;

    TAILQ_FOREACH(signal, &wait->counter->signals, link) {
        if (is_nearer(wait, signal, nearest))
            nearest = signal;
    }
    set_signaller(wait, nearest);
}

static void end_wait(fwr_mark *wait) {
    if (!wait->counter)
        return;
    set_signaller(wait, NULL);
    TAILQ_REMOVE(&wait->counter->waits, wait, link);
    wait->counter = NULL;
    wait->party->unmet--;
}

static void end_signal(fwr_mark *signal) {
    if (!signal->counter)
        return;
    TAILQ_REMOVE(&signal->counter->signals, signal, link);
    signal->counter = NULL;
    while (!LIST_EMPTY(&signal->waiters))
        find_signaller(LIST_FIRST(&signal->waiters));
}

void fwr_counter_raise(fwr_counter *counter, uint64_t value) {
    if (value <= counter->value)
        return;
    counter->value = value;

    for (fwr_mark *wait = TAILQ_FIRST(&counter->waits), *next; wait; wait = next) {
        next = TAILQ_NEXT(wait, link);
        if (wait->value > value)
            continue;
        end_wait(wait);
        if (wait->party->unmet == 0)
            announce(counter->sched, wait->party);
    }
}

const fwr_mark *fwr_mark_signaller(const fwr_mark *wait) {
    return wait->signaller;
}

const fwr_mark *fwr_party_unmet_wait(const fwr_party *party) {
    for (int i = 0; i < party->wait_count; i++) {
        if (party->waits[i].counter)
            return &party->waits[i];
    }
    return NULL;
}

bool fwr_party_needed(fwr_sched *sched, fwr_party *party) {
    const fwr_mark *wait;

    party->seen = ++sched->searches;
    party->next_seen = NULL;
    for (fwr_party *last = party; party; party = party->next_seen) {
        for (int i = 0; i < party->signal_count; i++) {
            LIST_FOREACH(wait, &party->signals[i].waiters, waiter_link) {
                fwr_party *waiter = wait->party;

                if (waiter->seen == sched->searches)
                    continue;
                if (!waiter->job || !waiter->job->obliged)
                    return true;
                waiter->seen = sched->searches;
                waiter->next_seen = NULL;
                last = last->next_seen = waiter;
            }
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
    fwr_job *older = fwr_job_older(job);

    *party = (fwr_party){.job = job, .priority = priority, .rank = priority};
    TAILQ_INSERT_TAIL(&sched->parties, party, link);
    if (job)
        fwr_job_update_standing(job);
    if (older && older->party.rank < priority)
        fwr_party_doubt(sched, &older->party);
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
        find_signaller(wait);
    }
    for (int i = 0; i < terms->signal_count; i++) {
        fwr_mark *signal = &party->signals[party->signal_count++], *wait;

        *signal = mark_of(party, &terms->signals[i]);
        TAILQ_INSERT_TAIL(&signal->counter->signals, signal, link);
        TAILQ_FOREACH(wait, &signal->counter->waits, link) {
            if (is_nearer(wait, signal, wait->signaller))
                set_signaller(wait, signal);
        }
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

    const fwr_status status = fwr_party_check_cycle(sched, party, signals > 0);
    if (status != FWR_OK) {
        while (party->wait_count > waits)
            end_wait(&party->waits[--party->wait_count]);
        while (party->signal_count > signals)
            end_signal(&party->signals[--party->signal_count]);
    }
    return status;
}

void fwr_party_drop_waits(fwr_party *party) {
    for (int i = 0; i < party->wait_count; i++)
        end_wait(&party->waits[i]);
}

void fwr_party_end_signals(fwr_party *party, bool give) {
    for (int i = 0; i < party->signal_count; i++) {
        if (party->signals[i].counter && give)
            fwr_counter_raise(party->signals[i].counter, party->signals[i].value);
        end_signal(&party->signals[i]);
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
    struct fwr_party_list *list = party->job ? &sched->to_review : &sched->ready;

    fwr_party_drop_waits(party);
    fwr_party_end_signals(party, signal);
    fwr_party_stop_lending(sched, party);

    if (party->announced)
        TAILQ_REMOVE(list, party, ready_link);
    party->announced = false;
    TAILQ_REMOVE(&sched->parties, party, link);
}
