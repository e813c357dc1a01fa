/* Deadlock detection on timelines. */
#ifndef FWR_SCHED_CYCLE_H
#define FWR_SCHED_CYCLE_H

#include "sched/sched.h"

/* Fails, with the cycle in the message, if `participant` could never end. `had_signals` says that
 * it had declared some before the declaration in question. */
fwr_status fwr_participant_check_cycle(fwr_sched *sched, fwr_participant *participant,
                                       bool had_signals);

#endif
