/* Interposes the primitives without an owner: condition variables, semaphores, barriers and
 * futexes. */
#include "real.h"
#include "wait.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of a declaration. */
#define AWAIT(name, parameters, arguments, kind, mutex, deadline, outcome) \
    EXPORTED int name parameters {                                         \
        trace_thread *record = WAIT_BEGIN(kind, object, mutex, deadline);  \
        const int result = REAL(name) arguments;                           \
                                                                           \
        wait_end(record, outcome(result));                                 \
        return result;                                                     \
    }

#define SIGNAL(name, type)            \
    EXPORTED int name(type *object) { \
        wait_signal(object);          \
        return REAL(name)(object);    \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

typedef const struct timespec *timespec_ptr;

static wait_outcome errno_outcome(long result) {
    return wait_posix_outcome(result < 0 ? errno : 0);
}

AWAIT(pthread_cond_wait, (pthread_cond_t * object, pthread_mutex_t *mutex), (object, mutex),
      WAIT_CONDITION, mutex, 0, wait_posix_outcome)
AWAIT(pthread_cond_timedwait, (pthread_cond_t * object, pthread_mutex_t *mutex, timespec_ptr until),
      (object, mutex, until), WAIT_CONDITION, mutex, wait_deadline_at(until), wait_posix_outcome)
AWAIT(pthread_cond_clockwait,
      (pthread_cond_t * object, pthread_mutex_t *mutex, clockid_t clock, timespec_ptr until),
      (object, mutex, clock, until), WAIT_CONDITION, mutex, wait_deadline_at(until),
      wait_posix_outcome)
SIGNAL(pthread_cond_signal, pthread_cond_t)
SIGNAL(pthread_cond_broadcast, pthread_cond_t)

AWAIT(cnd_wait, (cnd_t * object, mtx_t *mutex), (object, mutex), WAIT_CONDITION, mutex, 0,
      wait_c11_outcome)
AWAIT(cnd_timedwait, (cnd_t * object, mtx_t *mutex, timespec_ptr until), (object, mutex, until),
      WAIT_CONDITION, mutex, wait_deadline_at(until), wait_c11_outcome)
SIGNAL(cnd_signal, cnd_t)
SIGNAL(cnd_broadcast, cnd_t)

AWAIT(sem_wait, (sem_t * object), (object), WAIT_SEMAPHORE, NULL, 0, errno_outcome)
AWAIT(sem_trywait, (sem_t * object), (object), WAIT_SEMAPHORE, NULL, 1, errno_outcome)
AWAIT(sem_timedwait, (sem_t * object, timespec_ptr until), (object, until), WAIT_SEMAPHORE, NULL,
      wait_deadline_at(until), errno_outcome)
AWAIT(sem_clockwait, (sem_t * object, clockid_t clock, timespec_ptr until), (object, clock, until),
      WAIT_SEMAPHORE, NULL, wait_deadline_at(until), errno_outcome)
SIGNAL(sem_post, sem_t)

/* A thread that has reached a barrier once counts as a signaller of it. */
EXPORTED int pthread_barrier_wait(pthread_barrier_t *object) {
    wait_signal(object);

    trace_thread *record = WAIT_BEGIN(WAIT_BARRIER, object, NULL, 0);
    const int result = REAL(pthread_barrier_wait)(object);

    wait_end(record, WAIT_SATISFIED);
    return result;
}

static __attribute__((noinline)) long futex(const void *caller, long address, long operation,
                                            long value, long limit, long other, long mask) {
    const int command = (int)operation & FUTEX_CMD_MASK;
    trace_thread *record = NULL;

    if (command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET)
        wait_signal((const void *)address);
    if (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET)
        record = wait_begin(
            WAIT_FUTEX, (const void *)address, NULL,
            (command == FUTEX_WAIT ? wait_deadline_after : wait_deadline_at)((timespec_ptr)limit),
            caller);

    const long result = REAL(syscall)(SYS_futex, address, operation, value, limit, other, mask);
    wait_end(record, result < 0 && errno == EAGAIN ? WAIT_SATISFIED : errno_outcome(result));
    return result;
}

/* C++ futures, atomic waits, latches and static initialisers, and Rust's locks, all come through
 * here. Like the original, it reads six arguments however many were given. */
EXPORTED long interposed_syscall(long number, long a, long b, long c, long d, long e,
                                 long f) __asm__("syscall");

long interposed_syscall(long number, long a, long b, long c, long d, long e, long f) {
    if (number == SYS_futex)
        return futex(__builtin_return_address(0), a, b, c, d, e, f);
    return REAL(syscall)(number, a, b, c, d, e, f);
}
