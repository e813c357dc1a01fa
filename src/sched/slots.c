/* Who may take a slot of a pool: the reservation rule. */
#include "sched/slots.h"

#include "sched/dirty.h"

bool fwr_slot_free_for(const fwr_node *node, bool urgent) {
    return node->free_slots > 0 &&
           (urgent || node->normal_slots < node->plan.slots - node->plan.urgent_slots);
}

bool fwr_node_has_free_slot(const fwr_node *node) {
    return fwr_slot_free_for(node, false);
}

int fwr_slots_to_spare(const fwr_node *node) {
    /* Jobs that overtook the oldest may be unable to move until it has, and sinks may keep their
     * share for as long as they like. One slot must remain beyond both. */
    int spare = node->plan.slots - node->kept_slots - 1;

    for (int i = 0; i < node->plan.slots; i++)
        spare -= node->slots[i].references > 0 && node->slots[i].order > node->next->order;
    return spare;
}

int fwr_slot_take(fwr_node *node, int64_t order, bool urgent) {
    /* Going round in step with the jobs pairs the same slots of neighbouring pools every time, so a
     * replayed graph seldom needs new pointers. */
    int slot = (int)(order % node->plan.slots);

    while (node->slots[slot].references > 0)
        slot = (slot + 1) % node->plan.slots;

    node->slots[slot] = (fwr_slot){.references = 1, .order = order, .urgent = urgent};
    node->free_slots--;
    node->normal_slots += !urgent;
    return slot;
}

void fwr_slot_release(fwr_node *node, int slot) {
    if (--node->slots[slot].references > 0)
        return;
    node->free_slots++;
    node->normal_slots -= !node->slots[slot].urgent;
}

void fwr_node_release(fwr_node *node, int slot) {
    node->leased--;
    fwr_slot_release(node->plan.role == FWR_ROLE_PUSHED ? node : fwr_node_input(node, 0), slot);
    fwr_flow_mark_dirty(node->flow);
}
