/* How jobs enter a flow. */
#ifndef FWR_SCHED_ADMIT_H
#define FWR_SCHED_ADMIT_H

#include "sched/sched.h"

/* Fills the job table of a flow whose readers give every frame in turn. */
void fwr_flow_feed(fwr_flow *flow);

#endif
