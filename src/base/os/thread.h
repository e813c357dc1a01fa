/* Threads, locks and condition variables. */
#ifndef FWR_BASE_OS_THREAD_H
#define FWR_BASE_OS_THREAD_H

#include <frameweir/status.h>

#include <pthread.h>

typedef pthread_mutex_t fwr_mutex;
typedef pthread_cond_t fwr_cond;
typedef pthread_once_t fwr_once;

#define FWR_MUTEX_INIT PTHREAD_MUTEX_INITIALIZER
#define FWR_ONCE_INIT PTHREAD_ONCE_INIT

void fwr_call_once(fwr_once *once, void (*function)(void));

void fwr_mutex_init(fwr_mutex *mutex);
void fwr_mutex_destroy(fwr_mutex *mutex);
void fwr_lock(fwr_mutex *mutex);
void fwr_unlock(fwr_mutex *mutex);

/* For a lock that is held for a microsecond or two: spins that long before it sleeps. */
void fwr_lock_spinning(fwr_mutex *mutex);

void fwr_cond_init(fwr_cond *cond);
void fwr_cond_destroy(fwr_cond *cond);
void fwr_cond_signal(fwr_cond *cond);
void fwr_cond_broadcast(fwr_cond *cond);

/* Returns false once `deadline`, on the clock of fwr_now(), has passed. May wake spuriously. */
bool fwr_cond_wait(fwr_cond *cond, fwr_mutex *mutex, int64_t deadline);

/* Distinguishes the threads that are running; compare with ==. */
typedef uintptr_t fwr_thread_id;

fwr_thread_id fwr_current_thread_id(void);

typedef struct fwr_thread {
    pthread_t handle;
    bool started;
} fwr_thread;

/* The thread blocks all signals, which leaves them to the application's threads. */
fwr_status fwr_thread_start(fwr_thread *thread, const char *name, void *(*main)(void *), void *arg);

fwr_thread_id fwr_thread_id_of(const fwr_thread *thread);

/* Does nothing for a zeroed thread that never started. */
void fwr_thread_join(fwr_thread *thread);

/* Makes this thread's short sleeps end on time; the default timer slack adds 50 µs. */
void fwr_thread_reduce_timer_slack(void);

/* Lets another thread have this core, inside a polling loop. */
void fwr_thread_yield(void);

#endif
