/* A team of threads that shares out the slices of a loop. */
#ifndef FWR_BASE_THREAD_POOL_THREAD_POOL_H
#define FWR_BASE_THREAD_POOL_THREAD_POOL_H

#include <frameweir/status.h>

typedef struct fwr_team fwr_team;

/* `member` is below the team's size, and no two threads of one run share it: it indexes scratch. */
typedef void fwr_slice_fn(void *context, int slice, int member);

/* `size` counts the thread that calls fwr_team_run(). */
fwr_status fwr_team_create(int size, fwr_team **team);
void fwr_team_destroy(fwr_team *team);
int fwr_team_size(const fwr_team *team);

/* Runs every slice once and returns when all are done. Several threads may call it at once. The
 * caller works too, so a run ends even if every other member is busy. Slices must not block. */
void fwr_team_run(fwr_team *team, int slices, fwr_slice_fn *function, void *context);

#endif
