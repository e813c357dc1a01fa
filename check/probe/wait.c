/* The bookkeeping behind the interposed locks and waits. */
#include "wait.h"

#include "site.h"

#include <errno.h>
#include <threads.h>

#define NANOSECONDS INT64_C(1000000000)

/* Longer than any uptime and less than the time since 1970, so it tells the two clocks apart. */
#define REALTIME_THRESHOLD_S INT64_C(1000000000)

trace_thread *wait_begin(wait_kind kind, const volatile void *object, const void *mutex,
                         int64_t deadline, const void *caller) {
    trace_thread *record = probe_program_record();

    if (!record)
        return NULL;
    record->wait = (trace_wait){.kind = kind,
                                .object = (uint64_t)object,
                                .mutex = (uint64_t)mutex,
                                .deadline = deadline,
                                .site = site_capture_rate_limited(caller, (uint64_t)object)};
    record->serial++;
    return record;
}

void wait_progress(trace_thread *record) {
    if (!record->poll.count)
        return;
    record->poll.serial++;
    record->poll.count = 0;
    record->poll.call.site = 0;
    record->poll.wait.kind = WAIT_NONE;
}

/* A loop that alternates attempts and sleeps is waiting for the object of the attempts. */
void wait_count_attempt(trace_thread *record, const trace_wait *wait) {
    trace_poll *poll = &record->poll;

    if (wait->kind == WAIT_SLEEP && poll->count > 1 && poll->wait.kind != WAIT_SLEEP)
        return;
    poll->wait = *wait;
    poll->count++;
}

static void close_wait(trace_thread *record, wait_outcome outcome) {
    if (outcome == WAIT_UNSATISFIED)
        wait_count_attempt(record, &record->wait);
    record->wait.kind = WAIT_NONE;
    record->serial++;
}

void wait_end(trace_thread *record, wait_outcome outcome) {
    if (!record)
        return;
    if (outcome == WAIT_SATISFIED)
        wait_progress(record);
    close_wait(record, outcome);
}

static void release_from_others(uint64_t lock) {
    for (uint32_t i = 0; i < probe_trace->thread_count; i++) {
        trace_thread *other = &probe_trace->threads[i];

        for (uint32_t j = 0; j < other->hold_count && j < TRACE_HOLDS; j++)
            if (other->holds[j].object == lock && other->holds[j].kind != WAIT_READ_LOCK)
                other->holds[j].object = 0;
    }
}

static void drop_released(trace_thread *record) {
    uint32_t kept = 0;

    for (uint32_t i = 0; i < record->hold_count; i++)
        if (record->holds[i].object)
            record->holds[kept++] = record->holds[i];
    record->hold_count = kept;
}

static void hold(trace_thread *record, const trace_wait *wait) {
    /* An exception can leave call_once() unobserved, with its thread still recorded as the
     * holder. */
    if (wait->kind == WAIT_ONCE)
        release_from_others(wait->object);
    if (record->hold_count == TRACE_HOLDS)
        drop_released(record);
    if (record->hold_count < TRACE_HOLDS)
        record->holds[record->hold_count++] =
            (trace_hold){.object = wait->object, .kind = wait->kind, .site = wait->site};
}

/* Acquiring a lock does not count as progress: a polling loop may take one to read a flag. */
void wait_end_lock(trace_thread *record, wait_outcome outcome, bool only_tried) {
    if (!record)
        return;

    const trace_wait *wait = &record->wait;
    if (outcome == WAIT_SATISFIED && wait->kind != WAIT_NONE) {
        hold(record, wait);
        if (record->poll.wait.object == wait->object)
            wait_progress(record);
        if (record->host.function && !only_tried)
            probe_post(&(trace_event){.type = EVENT_HOST_LOCKED,
                                      .call = {.work = WORK_HOST, .object = record->host.function},
                                      .object = wait->object,
                                      .lock = (uint16_t)wait->kind,
                                      .site = wait->site});
    }
    close_wait(record, outcome);
}

void wait_unlock(const volatile void *lock) {
    trace_thread *record = this_thread.record ? this_thread.record : probe_program_record();

    if (!record)
        return;
    for (uint32_t i = record->hold_count; i-- > 0;) {
        if (record->holds[i].object == (uint64_t)lock) {
            record->holds[i] = record->holds[record->hold_count - 1];
            record->hold_count--;
            return;
        }
    }

    /* Some programs lock in one thread and unlock in another. */
    if (probe_program_record())
        release_from_others((uint64_t)lock);
}

void wait_signal(const volatile void *object) {
    trace_thread *record = probe_program_record();

    if (!record)
        return;
    wait_progress(record);
    for (int i = 0; i < TRACE_SIGNALS; i++)
        if (record->signals[i] == (uint64_t)object)
            return;
    record->signals[record->signal_count++ % TRACE_SIGNALS] = (uint64_t)object;
}

int64_t wait_deadline_after(const struct timespec *duration) {
    if (!duration || duration->tv_sec < 0 || duration->tv_sec > REALTIME_THRESHOLD_S)
        return 0;
    return probe_clock(CLOCK_MONOTONIC) + duration->tv_sec * NANOSECONDS +
           duration->tv_nsec % NANOSECONDS;
}

/* A condition variable's clock cannot be queried, so it is inferred from the magnitude. */
int64_t wait_deadline_at(const struct timespec *when) {
    if (!when || when->tv_sec < 0 || when->tv_sec > 4 * REALTIME_THRESHOLD_S)
        return 0;

    int64_t deadline = when->tv_sec * NANOSECONDS + when->tv_nsec % NANOSECONDS;
    if (when->tv_sec > REALTIME_THRESHOLD_S)
        deadline += probe_clock(CLOCK_MONOTONIC) - probe_clock(CLOCK_REALTIME);
    return deadline > 0 ? deadline : 1;
}

wait_outcome wait_posix_outcome(int error) {
    if (error == 0 || error == EOWNERDEAD)
        return WAIT_SATISFIED;
    return error == ETIMEDOUT || error == EBUSY || error == EAGAIN ? WAIT_UNSATISFIED : WAIT_FAILED;
}

wait_outcome wait_c11_outcome(int result) {
    if (result == thrd_success)
        return WAIT_SATISFIED;
    return result == thrd_timedout || result == thrd_busy ? WAIT_UNSATISFIED : WAIT_FAILED;
}
