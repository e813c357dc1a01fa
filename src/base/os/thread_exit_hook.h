/* Something to be done if the thread that made it ends before it is revoked. */
#ifndef FWR_BASE_OS_THREAD_EXIT_HOOK_H
#define FWR_BASE_OS_THREAD_EXIT_HOOK_H

#include "base/os/thread.h"

#include <sys/queue.h>

/* Starts zeroed. */
typedef struct fwr_exit_hook {
    void (*execute)(struct fwr_exit_hook *will); /* NULL unless it is in force */
    fwr_thread_id thread;
    LIST_ENTRY(fwr_exit_hook) link;
} fwr_exit_hook;

/* `execute` runs on the ending thread, under a lock that both calls take: so it must call neither,
 * and they must not be called with a lock that it takes. Any thread may revoke, at any time. */
void fwr_exit_hook_add(fwr_exit_hook *will, void (*execute)(fwr_exit_hook *will));
void fwr_exit_hook_remove(fwr_exit_hook *will);

#endif
