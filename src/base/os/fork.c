/* Counts the forks that led to this process. */
#include "base/os/fork.h"

#include "base/os/thread.h"

/* Only a child writes it, while it has one thread. */
static unsigned generation = 1;

static void count_fork(void) {
    generation++;
}

static void watch_forks(void) {
    pthread_atfork(NULL, NULL, count_fork);
}

unsigned fwr_fork_generation(void) {
    static fwr_once once = FWR_ONCE_INIT;

    fwr_call_once(&once, watch_forks);
    return generation;
}
