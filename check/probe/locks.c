/* Interposes the primitives that have an owner: mutexes, read-write locks, spin locks and once
 * flags. */
#include "real.h"
#include "wait.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of a declaration. */
#define TAKE(name, parameters, arguments, kind, deadline, outcome, only_tried) \
    EXPORTED int name parameters {                                             \
        trace_thread *record = WAIT_BEGIN(kind, lock, NULL, deadline);         \
        const int result = REAL(name) arguments;                               \
                                                                               \
        wait_end_lock(record, outcome(result), only_tried);                    \
        return result;                                                         \
    }

#define LOCK(name, type, kind, outcome) TAKE(name, (type * lock), (lock), kind, 0, outcome, false)
#define TRY(name, type, kind, outcome) TAKE(name, (type * lock), (lock), kind, 1, outcome, true)

#define TIMED(name, type, kind, outcome)                                         \
    TAKE(name, (type * lock, const struct timespec *until), (lock, until), kind, \
         wait_deadline_at(until), outcome, false)

#define CLOCKED(name, type, kind)                                                                  \
    TAKE(name, (type * lock, clockid_t clock, const struct timespec *until), (lock, clock, until), \
         kind, wait_deadline_at(until), wait_posix_outcome, false)

#define UNLOCK(name, type)          \
    EXPORTED int name(type *lock) { \
        wait_unlock(lock);          \
        return REAL(name)(lock);    \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

LOCK(pthread_mutex_lock, pthread_mutex_t, WAIT_MUTEX, wait_posix_outcome)
TRY(pthread_mutex_trylock, pthread_mutex_t, WAIT_MUTEX, wait_posix_outcome)
TIMED(pthread_mutex_timedlock, pthread_mutex_t, WAIT_MUTEX, wait_posix_outcome)
CLOCKED(pthread_mutex_clocklock, pthread_mutex_t, WAIT_MUTEX)
UNLOCK(pthread_mutex_unlock, pthread_mutex_t)

LOCK(pthread_rwlock_rdlock, pthread_rwlock_t, WAIT_READ_LOCK, wait_posix_outcome)
TRY(pthread_rwlock_tryrdlock, pthread_rwlock_t, WAIT_READ_LOCK, wait_posix_outcome)
TIMED(pthread_rwlock_timedrdlock, pthread_rwlock_t, WAIT_READ_LOCK, wait_posix_outcome)
CLOCKED(pthread_rwlock_clockrdlock, pthread_rwlock_t, WAIT_READ_LOCK)
LOCK(pthread_rwlock_wrlock, pthread_rwlock_t, WAIT_WRITE_LOCK, wait_posix_outcome)
TRY(pthread_rwlock_trywrlock, pthread_rwlock_t, WAIT_WRITE_LOCK, wait_posix_outcome)
TIMED(pthread_rwlock_timedwrlock, pthread_rwlock_t, WAIT_WRITE_LOCK, wait_posix_outcome)
CLOCKED(pthread_rwlock_clockwrlock, pthread_rwlock_t, WAIT_WRITE_LOCK)
UNLOCK(pthread_rwlock_unlock, pthread_rwlock_t)

LOCK(pthread_spin_lock, pthread_spinlock_t, WAIT_SPIN_LOCK, wait_posix_outcome)
TRY(pthread_spin_trylock, pthread_spinlock_t, WAIT_SPIN_LOCK, wait_posix_outcome)
UNLOCK(pthread_spin_unlock, pthread_spinlock_t)

LOCK(mtx_lock, mtx_t, WAIT_MUTEX, wait_c11_outcome)
TRY(mtx_trylock, mtx_t, WAIT_MUTEX, wait_c11_outcome)
TIMED(mtx_timedlock, mtx_t, WAIT_MUTEX, wait_c11_outcome)
UNLOCK(mtx_unlock, mtx_t)

/* glibc's value for a completed once flag. Testing it keeps the common case free of tracing. */
enum {
    ONCE_DONE = 2
};

static PER_THREAD void (*once_routine)(void);

static void run_once(void) {
    void (*routine)(void) = once_routine;
    trace_thread *record = this_thread.record;
    const uint64_t flag = record ? record->wait.object : 0;

    wait_end_lock(record, WAIT_SATISFIED, true);
    routine();
    wait_unlock((const void *)flag);
}

static trace_thread *begin_once(const void *flag, void (*routine)(void), const void *caller) {
    if (atomic_load_explicit((const _Atomic int *)flag, memory_order_relaxed) == ONCE_DONE)
        return NULL;

    trace_thread *record = wait_begin(WAIT_ONCE, flag, NULL, 0, caller);
    if (record)
        once_routine = routine;
    return record;
}

EXPORTED int pthread_once(pthread_once_t *flag, void (*routine)(void)) {
    trace_thread *record = begin_once(flag, routine, __builtin_return_address(0));
    const int result = REAL(pthread_once)(flag, record ? run_once : routine);

    wait_end(record, WAIT_SATISFIED);
    return result;
}

EXPORTED void call_once(once_flag *flag, void (*routine)(void)) {
    trace_thread *record = begin_once(flag, routine, __builtin_return_address(0));

    REAL(call_once)(flag, record ? run_once : routine);
    wait_end(record, WAIT_SATISFIED);
}
