/* A team of threads that shares out the slices of a loop. */
#ifndef FWR_BASE_THREAD_POOL_THREAD_POOL_H
#define FWR_BASE_THREAD_POOL_THREAD_POOL_H

#include <frameweir/status.h>

typedef struct fwr_thread_pool fwr_thread_pool;

/* `member` is below the team's size, and no two threads of one run share it: it indexes scratch. */
typedef void fwr_slice_fn(void *context, int slice, int member);

/* `size` counts the thread that calls fwr_parallel_for(). */
fwr_status fwr_thread_pool_create(int size, fwr_thread_pool **thread_pool);
void fwr_thread_pool_destroy(fwr_thread_pool *thread_pool);
int fwr_thread_pool_size(const fwr_thread_pool *thread_pool);

/* Runs every slice once and returns when all are done. Several threads may call it at once. The
 * caller works too, so a run ends even if every other member is busy. Slices must not block. */
void fwr_parallel_for(fwr_thread_pool *thread_pool, int slices, fwr_slice_fn *function,
                      void *context);

#endif
