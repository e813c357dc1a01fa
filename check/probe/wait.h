/* Keeps a thread's record of what it waits for, holds and signals. A NULL record is left alone. */
#ifndef CHECK_PROBE_WAIT_H
#define CHECK_PROBE_WAIT_H

#include "probe.h"

typedef enum wait_outcome {
    WAIT_SATISFIED,
    WAIT_UNSATISFIED, /* timed out, or only tried or slept */
    WAIT_FAILED,
} wait_outcome;

/* Returns the record to end it with. */
trace_thread *wait_begin(wait_kind kind, const volatile void *object, const void *mutex,
                         int64_t deadline, const void *caller);

/* In an interposed function itself. */
#define WAIT_BEGIN(kind, object, mutex, deadline) \
    wait_begin(kind, object, mutex, deadline, __builtin_return_address(0))

void wait_end(trace_thread *record, wait_outcome outcome);

/* Ends a wait for a lock, which the thread holds from now on if it was satisfied. */
void wait_end_lock(trace_thread *record, wait_outcome outcome, bool only_tried);

void wait_unlock(const volatile void *lock);
void wait_signal(const volatile void *object);

/* The thread has got somewhere, so it is not polling. */
void wait_progress(trace_thread *record);

/* Counts an attempt that came to nothing. */
void wait_count_attempt(trace_thread *record, const trace_wait *wait);

/* Deadlines for the ledger, from the forms that the functions take. NULL gives none. */
int64_t wait_deadline_at(const struct timespec *when);
int64_t wait_deadline_after(const struct timespec *duration);

/* Of the results of POSIX's functions, and of C11's. */
wait_outcome wait_posix_outcome(int error);
wait_outcome wait_c11_outcome(int result);

#endif
