/* Tells the scheduler where a step may have become able to start. */
#ifndef FWR_SCHED_DIRTY_H
#define FWR_SCHED_DIRTY_H

#include "sched/sched.h"

void fwr_flow_mark_dirty(fwr_flow *flow);

#endif
