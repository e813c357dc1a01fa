/* Notices the end of a thread through the destructor of a thread-specific value. */
#include "base/os/thread_exit_hook.h"

static fwr_once once = FWR_ONCE_INIT;
static pthread_key_t key;
static fwr_mutex lock = FWR_MUTEX_INIT;
static LIST_HEAD(, fwr_exit_hook) wills = LIST_HEAD_INITIALIZER(wills);

static void thread_ends(void *value) {
    (void)value;

    fwr_lock(&lock);
    for (fwr_exit_hook *will = LIST_FIRST(&wills), *next; will; will = next) {
        next = LIST_NEXT(will, link);
        if (will->thread != fwr_current_thread_id())
            continue;
        LIST_REMOVE(will, link);
        will->execute(will);
        will->execute = NULL;
    }
    fwr_unlock(&lock);
}

static void create_key(void) {
    pthread_key_create(&key, thread_ends);
}

void fwr_exit_hook_add(fwr_exit_hook *will, void (*execute)(fwr_exit_hook *will)) {
    fwr_call_once(&once, create_key);
    pthread_setspecific(key, &wills);

    fwr_lock(&lock);
    will->execute = execute;
    will->thread = fwr_current_thread_id();
    LIST_INSERT_HEAD(&wills, will, link);
    fwr_unlock(&lock);
}

void fwr_exit_hook_remove(fwr_exit_hook *will) {
    fwr_lock(&lock);
    if (will->execute)
        LIST_REMOVE(will, link);
    will->execute = NULL;
    fwr_unlock(&lock);
}
