/* A callback that runs if the thread that added it exits before it is removed. */
#ifndef FWR_BASE_OS_THREAD_EXIT_HOOK_H
#define FWR_BASE_OS_THREAD_EXIT_HOOK_H

#include "base/os/thread.h"

#include <sys/queue.h>

/* Starts zeroed. */
typedef struct fwr_exit_hook {
    void (*callback)(struct fwr_exit_hook *hook); /* NULL unless it is added */
    fwr_thread_id thread;
    LIST_ENTRY(fwr_exit_hook) link;
} fwr_exit_hook;

/* `callback` runs on the exiting thread, under a lock that both calls take: so it must call
 * neither, and they must not be called with a lock that it takes. Any thread may remove a hook, at
 * any time. */
void fwr_exit_hook_add(fwr_exit_hook *hook, void (*callback)(fwr_exit_hook *hook));
void fwr_exit_hook_remove(fwr_exit_hook *hook);

#endif
