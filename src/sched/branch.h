/* The jobs that a dropping branch holds. */
#ifndef FWR_SCHED_BRANCH_H
#define FWR_SCHED_BRANCH_H

#include "sched/sched.h"

/* Moves `branch->next` to the oldest job that has yet to be offered. */
void fwr_branch_advance(fwr_branch *branch);

/* Whether the job may start a step in the branch. */
bool fwr_branch_admits(const fwr_branch *branch, const fwr_job *job);

void fwr_branch_step_begins(fwr_branch *branch, fwr_job *job);

/* The step is complete or skipped. */
void fwr_branch_step_ends(fwr_branch *branch, fwr_job *job);

#endif
