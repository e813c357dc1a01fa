/* The drop policy of branches. */
#ifndef FWR_SCHED_DROP_H
#define FWR_SCHED_DROP_H

#include "sched/sched.h"

/* Takes in the next job, if that is due. */
bool fwr_branch_offer(fwr_branch *branch, fwr_command *command);

/* Drops one job of a branch that is over its quota. */
void fwr_branch_trim(fwr_branch *branch);

#endif
