/* Priority inheritance. */
#ifndef FWR_SCHED_RANK_H
#define FWR_SCHED_RANK_H

#include "sched/sched.h"

void fwr_participant_set_priority(fwr_sched *sched, fwr_participant *participant, int priority);

/* Notes that what the participant inherits may have changed; fwr_sched_rank() recomputes it. */
void fwr_participant_mark_dirty(fwr_sched *sched, fwr_participant *participant);

/* The participant is being removed, and has no waits or signals left. */
void fwr_participant_stop_donating(fwr_sched *sched, fwr_participant *participant);

void fwr_sched_rank(fwr_sched *sched);

#endif
