/* The choice of the next step. */
#ifndef FWR_SCHED_PICK_H
#define FWR_SCHED_PICK_H

#include "sched/sched.h"

/* Starts the lane's next step, and describes it in `command`; false if none can start. */
bool fwr_lane_pick(fwr_lane *lane, fwr_command *command);

#endif
