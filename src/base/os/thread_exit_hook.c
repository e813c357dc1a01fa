/* Detects the exit of a thread through the destructor of a thread-specific value. */
#include "base/os/thread_exit_hook.h"

static fwr_once once = FWR_ONCE_INIT;
static pthread_key_t key;
static fwr_mutex lock = FWR_MUTEX_INIT;
static LIST_HEAD(, fwr_exit_hook) hooks = LIST_HEAD_INITIALIZER(hooks);

static void on_thread_exit(void *value) {
    (void)value;

    fwr_lock(&lock);
    for (fwr_exit_hook *hook = LIST_FIRST(&hooks), *next; hook; hook = next) {
        next = LIST_NEXT(hook, link);
        if (hook->thread != fwr_current_thread_id())
            continue;
        LIST_REMOVE(hook, link);
        hook->callback(hook);
        hook->callback = NULL;
    }
    fwr_unlock(&lock);
}

static void create_key(void) {
    pthread_key_create(&key, on_thread_exit);
}

void fwr_exit_hook_add(fwr_exit_hook *hook, void (*callback)(fwr_exit_hook *hook)) {
    fwr_call_once(&once, create_key);
    pthread_setspecific(key, &hooks);

    fwr_lock(&lock);
    hook->callback = callback;
    hook->thread = fwr_current_thread_id();
    LIST_INSERT_HEAD(&hooks, hook, link);
    fwr_unlock(&lock);
}

void fwr_exit_hook_remove(fwr_exit_hook *hook) {
    fwr_lock(&lock);
    if (hook->callback)
        LIST_REMOVE(hook, link);
    hook->callback = NULL;
    fwr_unlock(&lock);
}
