/* The lists of flows and lanes that the next commands must look at. */
#include "sched/dirty.h"

static void mark_lane_dirty(fwr_sched *sched, fwr_lane *lane) {
    if (lane->dirty)
        return;
    lane->dirty = true;
    TAILQ_INSERT_TAIL(&sched->dirty, lane, dirty_link);
}

void fwr_flow_mark_dirty(fwr_flow *flow) {
    for (int i = 0; i < flow->plan.node_count; i++) {
        if (flow->nodes[i].plan.lane)
            mark_lane_dirty(flow->sched, flow->nodes[i].plan.lane);
    }
    if (!flow->changed) {
        flow->changed = true;
        TAILQ_INSERT_TAIL(&flow->sched->changed, flow, changed_link);
    }
}

void fwr_node_set_gate(fwr_node *node, bool open) {
    if (open && node->gate_closed)
        fwr_flow_mark_dirty(node->flow);
    node->gate_closed = !open;
}
