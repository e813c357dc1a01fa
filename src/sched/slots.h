/* The slots of a node's pool, and who may take one. */
#ifndef FWR_SCHED_SLOTS_H
#define FWR_SCHED_SLOTS_H

#include "sched/sched.h"

/* How many more slots may go to jobs that overtake `node->next`, urgent ones included. */
int fwr_slots_to_spare(const fwr_node *node);

bool fwr_slot_free_for(const fwr_node *node, bool urgent);
int fwr_slot_take(fwr_node *node, int64_t order, bool urgent);
void fwr_slot_release(fwr_node *node, int slot);

#endif
