/* Records what a thread waits for, holds and signals. A NULL record is ignored. */
#ifndef CHECK_PROBE_WAIT_H
#define CHECK_PROBE_WAIT_H

#include "probe.h"

typedef enum wait_outcome {
    WAIT_SATISFIED,
    WAIT_UNSATISFIED, /* timed out, or only tried or slept */
    WAIT_FAILED,
} wait_outcome;

/* Returns the record to pass to wait_end(). */
trace_thread *wait_begin(wait_kind kind, const volatile void *object, const void *mutex,
                         int64_t deadline, const void *caller);

/* For use directly in an interposed function, whose return address is the caller. */
#define WAIT_BEGIN(kind, object, mutex, deadline) \
    wait_begin(kind, object, mutex, deadline, __builtin_return_address(0))

void wait_end(trace_thread *record, wait_outcome outcome);

/* Ends a wait for a lock, which the thread holds from now on if it was satisfied. */
void wait_end_lock(trace_thread *record, wait_outcome outcome, bool only_tried);

void wait_unlock(const volatile void *lock);
void wait_signal(const volatile void *object);

/* The thread has made progress, so it is not polling. */
void wait_progress(trace_thread *record);

/* Counts an unsuccessful attempt of a polling loop. */
void wait_count_attempt(trace_thread *record, const trace_wait *wait);

/* Convert an absolute or a relative timeout to monotonic nanoseconds. NULL gives 0: no deadline. */
int64_t wait_deadline_at(const struct timespec *when);
int64_t wait_deadline_after(const struct timespec *duration);

/* Map the return values of POSIX and of C11 functions. */
wait_outcome wait_posix_outcome(int error);
wait_outcome wait_c11_outcome(int result);

#endif
