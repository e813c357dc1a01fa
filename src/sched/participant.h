/* What timeline.c offers to jobs, beyond the interface of timeline.h. */
#ifndef FWR_SCHED_PARTICIPANT_H
#define FWR_SCHED_PARTICIPANT_H

#include "sched/sched.h"

/* `job` is NULL for a participant of the caller's. */
void fwr_participant_add(fwr_sched *sched, fwr_participant *participant, fwr_job *job,
                         int priority);

/* Adds waits and signals; all or, on failure, none. */
fwr_status fwr_participant_declare(fwr_sched *sched, fwr_participant *participant,
                                   const fwr_participant_args *args);

void fwr_participant_drop_waits(fwr_participant *participant);
void fwr_participant_end_signals(fwr_participant *participant, bool give);

/* Whether a participant that was not stopped waits for its signal, directly or through jobs that
 * are kept for theirs. */
bool fwr_participant_needed(fwr_sched *sched, fwr_participant *participant);

#endif
