/* A thread pool that runs the iterations of a loop in parallel. */
#ifndef FWR_BASE_THREAD_POOL_THREAD_POOL_H
#define FWR_BASE_THREAD_POOL_THREAD_POOL_H

#include <frameweir/status.h>

typedef struct fwr_thread_pool fwr_thread_pool;

/* One iteration. `worker` is below the pool's size and unique among the threads of one loop, so it
 * can index scratch memory. */
typedef void fwr_loop_body_fn(void *context, int index, int worker);

/* `size` counts the thread that calls fwr_parallel_for(). */
fwr_status fwr_thread_pool_create(int size, fwr_thread_pool **pool);
void fwr_thread_pool_destroy(fwr_thread_pool *pool);
int fwr_thread_pool_size(const fwr_thread_pool *pool);

/* Runs `body` for each index below `count`, and returns when all are done. Several threads may call
 * it at once. The caller works too, so a loop ends even if every worker is busy. `body` must not
 * block. */
void fwr_parallel_for(fwr_thread_pool *pool, int count, fwr_loop_body_fn *body, void *context);

#endif
