/* Interposes the start of threads, joins and sleeps. */
#include "real.h"
#include "wait.h"

typedef const struct timespec *timespec_ptr;
typedef void *thread_routine(void *);

static void *begin_thread(void *reserved) {
    trace_thread *record = reserved;

    probe_adopt_record(record);
    return ((thread_routine *)record->routine)((void *)record->argument);
}

/* The start routine's address later distinguishes the driver's threads from the program's. */
EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                            thread_routine *routine, void *argument) {
    trace_thread *record = probe_reserve_record();

    if (!record)
        return REAL(pthread_create)(thread, attributes, routine, argument);
    record->routine = (uint64_t)routine;
    record->argument = (uint64_t)argument;

    const int result = REAL(pthread_create)(thread, attributes, begin_thread, record);
    if (result != 0)
        probe_release_record(record);
    return result;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of a declaration. */
#define JOIN(name, parameters, arguments, deadline, outcome)                          \
    EXPORTED int name parameters {                                                    \
        trace_thread *record = WAIT_BEGIN(WAIT_JOIN, (void *)thread, NULL, deadline); \
        const int result = REAL(name) arguments;                                      \
                                                                                      \
        wait_end(record, outcome(result));                                            \
        return result;                                                                \
    }

#define SLEEP(type, name, parameters, arguments, deadline)                   \
    EXPORTED type name parameters {                                          \
        trace_thread *record = WAIT_BEGIN(WAIT_SLEEP, NULL, NULL, deadline); \
        const type result = REAL(name) arguments;                            \
                                                                             \
        wait_end(record, WAIT_UNSATISFIED);                                  \
        return result;                                                       \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

JOIN(pthread_join, (pthread_t thread, void **value), (thread, value), 0, wait_posix_outcome)
JOIN(pthread_timedjoin_np, (pthread_t thread, void **value, timespec_ptr until),
     (thread, value, until), wait_deadline_at(until), wait_posix_outcome)
JOIN(pthread_clockjoin_np, (pthread_t thread, void **value, clockid_t clock, timespec_ptr until),
     (thread, value, clock, until), wait_deadline_at(until), wait_posix_outcome)
JOIN(thrd_join, (thrd_t thread, int *value), (thread, value), 0, wait_c11_outcome)

static int64_t in_microseconds(int64_t count) {
    return probe_clock(CLOCK_MONOTONIC) + count * 1000;
}

SLEEP(int, nanosleep, (timespec_ptr duration, struct timespec *left), (duration, left),
      wait_deadline_after(duration))
SLEEP(int, thrd_sleep, (timespec_ptr duration, struct timespec *left), (duration, left),
      wait_deadline_after(duration))
SLEEP(int, clock_nanosleep, (clockid_t clock, int flags, timespec_ptr time, struct timespec *left),
      (clock, flags, time, left),
      flags &TIMER_ABSTIME ? wait_deadline_at(time) : wait_deadline_after(time))
SLEEP(int, usleep, (useconds_t duration), (duration), in_microseconds(duration))
SLEEP(unsigned, sleep, (unsigned duration), (duration), in_microseconds(duration *INT64_C(1000000)))
SLEEP(int, sched_yield, (void), (), 1)

EXPORTED void thrd_yield(void) {
    trace_thread *record = WAIT_BEGIN(WAIT_SLEEP, NULL, NULL, 1);

    REAL(thrd_yield)();
    wait_end(record, WAIT_UNSATISFIED);
}
