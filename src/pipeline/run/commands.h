/* Carries out the scheduler's commands. */
#ifndef FWR_PIPELINE_RUN_COMMANDS_H
#define FWR_PIPELINE_RUN_COMMANDS_H

#include "pipeline/run/executor.h"
#include "sched/sched.h"

/* With the lock. The executor's `handle_command`. */
void fwr_handle_command(fwr_executor *executor, const fwr_command *command);

#endif
