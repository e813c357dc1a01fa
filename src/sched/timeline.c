/* Counters, and the waits and signals that participants declare on them. */
#include "sched/participant.h"

#include "base/error.h"
#include "sched/cycle.h"
#include "sched/queue.h"
#include "sched/rank.h"
#include "sched/state.h"

void fwr_counter_init(fwr_counter *counter, fwr_sched *sched, const char *name, uint64_t value) {
    *counter = (fwr_counter){.sched = sched, .name = name, .value = value};
    TAILQ_INIT(&counter->waits);
    TAILQ_INIT(&counter->signals);
}

static void enqueue_ready(fwr_sched *sched, fwr_participant *participant) {
    struct fwr_participant_list *list = participant->job ? &sched->to_review : &sched->ready;

    if (participant->in_ready_list)
        return;
    participant->in_ready_list = true;
    TAILQ_INSERT_TAIL(list, participant, ready_link);
}

static void set_signaller(fwr_sync_point *wait, fwr_sync_point *signal) {
    fwr_sched *sched = wait->counter->sched;

    if (wait->signaller) {
        fwr_participant *former = wait->signaller->participant;

        LIST_REMOVE(wait, waiter_link);
        if (wait->donates && former->rank > former->priority)
            fwr_participant_mark_dirty(sched, former);
        if (former->job && former->job->kept_for_signal)
            enqueue_ready(sched, former);
    }

    wait->signaller = signal;
    if (signal) {
        LIST_INSERT_HEAD(&signal->waiters, wait, waiter_link);
        if (wait->donates && wait->participant->rank > signal->participant->rank)
            fwr_participant_mark_dirty(sched, signal->participant);
    }
}

static bool is_nearer(const fwr_sync_point *wait, const fwr_sync_point *signal,
                      const fwr_sync_point *than) {
    return signal->value >= wait->value && signal->participant != wait->participant &&
           (!than || signal->value < than->value);
}

static void find_signaller(fwr_sync_point *wait) {
    fwr_sync_point *signal, *nearest = NULL;

    TAILQ_FOREACH(signal, &wait->counter->signals, link) {
        if (is_nearer(wait, signal, nearest))
            nearest = signal;
    }
    set_signaller(wait, nearest);
}

static void end_wait(fwr_sync_point *wait) {
    if (!wait->counter)
        return;
    set_signaller(wait, NULL);
    TAILQ_REMOVE(&wait->counter->waits, wait, link);
    wait->counter = NULL;
    wait->participant->unmet--;
}

static void end_signal(fwr_sync_point *signal) {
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

    for (fwr_sync_point *wait = TAILQ_FIRST(&counter->waits), *next; wait; wait = next) {
        next = TAILQ_NEXT(wait, link);
        if (wait->value > value)
            continue;
        end_wait(wait);
        if (wait->participant->unmet == 0)
            enqueue_ready(counter->sched, wait->participant);
    }
}

const fwr_sync_point *fwr_wait_signaller(const fwr_sync_point *wait) {
    return wait->signaller;
}

const fwr_sync_point *fwr_participant_unmet_wait(const fwr_participant *participant) {
    for (int i = 0; i < participant->wait_count; i++) {
        if (participant->waits[i].counter)
            return &participant->waits[i];
    }
    return NULL;
}

bool fwr_participant_needed(fwr_sched *sched, fwr_participant *participant) {
    const fwr_sync_point *wait;

    participant->seen = ++sched->searches;
    participant->next_seen = NULL;
    for (fwr_participant *last = participant; participant; participant = participant->next_seen) {
        for (int i = 0; i < participant->signal_count; i++) {
            LIST_FOREACH(wait, &participant->signals[i].waiters, waiter_link) {
                fwr_participant *waiter = wait->participant;

                if (waiter->seen == sched->searches)
                    continue;
                if (!waiter->job || !waiter->job->kept_for_signal)
                    return true;
                waiter->seen = sched->searches;
                waiter->next_seen = NULL;
                last = last->next_seen = waiter;
            }
        }
    }
    return false;
}

void fwr_participant_add(fwr_sched *sched, fwr_participant *participant, fwr_job *job,
                         int priority) {
    fwr_job *older = fwr_job_older(job);

    *participant = (fwr_participant){.job = job, .priority = priority, .rank = priority};
    TAILQ_INSERT_TAIL(&sched->participants, participant, link);
    if (job)
        fwr_job_update_sort_key(job);
    if (older && older->participant.rank < priority)
        fwr_participant_mark_dirty(sched, &older->participant);
}

static fwr_sync_point sync_point_of(fwr_participant *participant, const fwr_sync_point_args *args) {
    return (fwr_sync_point){.counter = args->counter,
                            .value = args->value,
                            .donates = args->donates,
                            .participant = participant};
}

static void add_sync_points(fwr_participant *participant, const fwr_participant_args *args) {
    for (int i = 0; i < args->wait_count; i++) {
        if (args->waits[i].counter->value >= args->waits[i].value)
            continue;

        fwr_sync_point *wait = &participant->waits[participant->wait_count++];
        *wait = sync_point_of(participant, &args->waits[i]);
        TAILQ_INSERT_TAIL(&wait->counter->waits, wait, link);
        participant->unmet++;
        find_signaller(wait);
    }
    for (int i = 0; i < args->signal_count; i++) {
        fwr_sync_point *signal = &participant->signals[participant->signal_count++], *wait;

        *signal = sync_point_of(participant, &args->signals[i]);
        TAILQ_INSERT_TAIL(&signal->counter->signals, signal, link);
        TAILQ_FOREACH(wait, &signal->counter->waits, link) {
            if (is_nearer(wait, signal, wait->signaller))
                set_signaller(wait, signal);
        }
    }
}

fwr_status fwr_participant_declare(fwr_sched *sched, fwr_participant *participant,
                                   const fwr_participant_args *args) {
    const int waits = participant->wait_count, signals = participant->signal_count;

    if (args->wait_count == 0 && args->signal_count == 0)
        return FWR_OK;
    if (waits + args->wait_count > FWR_MAX_SYNC_POINTS ||
        signals + args->signal_count > FWR_MAX_SYNC_POINTS)
        return fwr_fail(FWR_ERR_USAGE, "a job may wait for %d timelines and signal %d, no more",
                        FWR_MAX_SYNC_POINTS, FWR_MAX_SYNC_POINTS);

    add_sync_points(participant, args);

    const fwr_status status = fwr_participant_check_cycle(sched, participant, signals > 0);
    if (status != FWR_OK) {
        while (participant->wait_count > waits)
            end_wait(&participant->waits[--participant->wait_count]);
        while (participant->signal_count > signals)
            end_signal(&participant->signals[--participant->signal_count]);
    }
    return status;
}

void fwr_participant_drop_waits(fwr_participant *participant) {
    for (int i = 0; i < participant->wait_count; i++)
        end_wait(&participant->waits[i]);
}

void fwr_participant_end_signals(fwr_participant *participant, bool give) {
    for (int i = 0; i < participant->signal_count; i++) {
        if (participant->signals[i].counter && give)
            fwr_counter_raise(participant->signals[i].counter, participant->signals[i].value);
        end_signal(&participant->signals[i]);
    }
}

fwr_status fwr_participant_register(fwr_sched *sched, fwr_participant *participant,
                                    const char *name, int priority,
                                    const fwr_participant_args *args) {
    fwr_participant_add(sched, participant, NULL, priority);
    participant->name = name;

    const fwr_status status = fwr_participant_declare(sched, participant, args);
    if (status != FWR_OK)
        fwr_participant_unregister(sched, participant, false);
    return status;
}

void fwr_participant_unregister(fwr_sched *sched, fwr_participant *participant, bool signal) {
    struct fwr_participant_list *list = participant->job ? &sched->to_review : &sched->ready;

    fwr_participant_drop_waits(participant);
    fwr_participant_end_signals(participant, signal);
    fwr_participant_stop_donating(sched, participant);

    if (participant->in_ready_list)
        TAILQ_REMOVE(list, participant, ready_link);
    participant->in_ready_list = false;
    TAILQ_REMOVE(&sched->participants, participant, link);
}
