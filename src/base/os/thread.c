/* Threads, locks and condition variables on POSIX. */
#include "base/os/thread.h"

#include "base/error.h"
#include "base/os/clock.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

/* About what a sleep and a wake-up cost the two threads. */
enum {
    SPIN_NANOSECONDS = 5000
};

void fwr_call_once(fwr_once *once, void (*function)(void)) {
    pthread_once(once, function);
}

void fwr_mutex_init(fwr_mutex *mutex) {
    pthread_mutex_init(mutex, NULL);
}

void fwr_mutex_destroy(fwr_mutex *mutex) {
    pthread_mutex_destroy(mutex);
}

void fwr_lock(fwr_mutex *mutex) {
    pthread_mutex_lock(mutex);
}

void fwr_lock_spinning(fwr_mutex *mutex) {
    if (pthread_mutex_trylock(mutex) == 0)
        return;

    for (const int64_t until = fwr_now() + SPIN_NANOSECONDS; fwr_now() < until;) {
        if (pthread_mutex_trylock(mutex) == 0)
            return;
    }
    pthread_mutex_lock(mutex);
}

void fwr_unlock(fwr_mutex *mutex) {
    pthread_mutex_unlock(mutex);
}

void fwr_cond_init(fwr_cond *cond) {
    pthread_condattr_t attributes;

    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(cond, &attributes);
    pthread_condattr_destroy(&attributes);
}

void fwr_cond_destroy(fwr_cond *cond) {
    pthread_cond_destroy(cond);
}

void fwr_cond_signal(fwr_cond *cond) {
    pthread_cond_signal(cond);
}

void fwr_cond_broadcast(fwr_cond *cond) {
    pthread_cond_broadcast(cond);
}

bool fwr_cond_wait(fwr_cond *cond, fwr_mutex *mutex, int64_t deadline) {
    if (deadline == FWR_NEVER)
        return pthread_cond_wait(cond, mutex) == 0;
    if (deadline <= fwr_now())
        return false;

    const struct timespec until = {deadline / FWR_SECONDS(1), deadline % FWR_SECONDS(1)};
    return pthread_cond_timedwait(cond, mutex, &until) != ETIMEDOUT;
}

fwr_status fwr_thread_start(fwr_thread *thread, const char *name, void *(*main)(void *),
                            void *arg) {
    sigset_t blocked, before;

    /* Fault signals stay unblocked, or the kernel would skip the application's handler. */
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGFPE);
    sigdelset(&blocked, SIGILL);

    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    const int error = pthread_create(&thread->handle, NULL, main, arg);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error)
        return fwr_fail(FWR_ERR_MEMORY, "cannot start the thread %s: %s", name, strerror(error));

    char short_name[16];
    snprintf(short_name, sizeof short_name, "fwr %.11s", name);
    pthread_setname_np(thread->handle, short_name);
    thread->started = true;
    return FWR_OK;
}

fwr_thread_id fwr_current_thread_id(void) {
    return (fwr_thread_id)pthread_self();
}

fwr_thread_id fwr_thread_id_of(const fwr_thread *thread) {
    return (fwr_thread_id)thread->handle;
}

void fwr_thread_join(fwr_thread *thread) {
    if (thread->started)
        pthread_join(thread->handle, NULL);
    thread->started = false;
}

void fwr_thread_reduce_timer_slack(void) {
    prctl(PR_SET_TIMERSLACK, 1000UL);
}

void fwr_thread_yield(void) {
    sched_yield();
}
