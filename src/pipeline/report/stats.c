/* Collects a pipeline's counts, utilisation and latency. */
#include "pipeline/report/stats.h"

#include "pipeline/report/json.h"
#include "pipeline/run/pipeline.h"

#include <stdlib.h>

static const fwr_port *first_sink(const fwr_pipeline *p) {
    for (int i = 0; i < p->port_count; i++) {
        if (p->ports[i]->stage->sink)
            return p->ports[i];
    }
    return NULL;
}

/* With the lock. */
static fwr_counts counts_at(const fwr_pipeline *p, const fwr_port *sink) {
    if (!p->flow)
        return (fwr_counts){0};

    const int64_t *outcomes = sink->node->sched_node->outcomes;
    return (fwr_counts){.admitted = p->flow->admitted,
                        .delivered = outcomes[FWR_OUTCOME_DELIVERED] - sink->node->discarded,
                        .cancelled = outcomes[FWR_OUTCOME_CANCELLED],
                        .dropped = outcomes[FWR_OUTCOME_DROPPED] + sink->node->discarded,
                        .failed = outcomes[FWR_OUTCOME_FAILED]};
}

fwr_counts fwr_stats_counts(fwr_pipeline *p, const fwr_port *sink) {
    fwr_executor_lock(p->executor);
    const fwr_counts counts = counts_at(p, sink || !p->flow ? sink : first_sink(p));
    fwr_executor_unlock(p->executor);
    return counts;
}

static json_t *counts_json(const fwr_pipeline *p, const fwr_port *sink) {
    const fwr_counts c = counts_at(p, sink);

    return json_pack("{sI sI sI sI sI}", "admitted", (json_int_t)c.admitted, "delivered",
                     (json_int_t)c.delivered, "cancelled", (json_int_t)c.cancelled, "dropped",
                     (json_int_t)c.dropped, "failed", (json_int_t)c.failed);
}

/* The codec of the first stage of this kind, or null. */
static json_t *codec_json(const fwr_pipeline *p, fwr_stage_kind kind) {
    for (int i = 0; i < p->port_count; i++) {
        if (p->ports[i]->stage->kind == kind)
            return fwr_json_name(p->ports[i]->stage->detail);
    }
    return json_null();
}

static int64_t clock_of(const fwr_pipeline *p) {
    return p->phase == FWR_PHASE_ENDED ? p->ended_at : p->executor->sched.now;
}

static double share_of(const fwr_pipeline *p, const fwr_meter *meter) {
    return fwr_meter_utilisation(meter, clock_of(p), clock_of(p) - p->started_at);
}

static const char *lane_name(const fwr_exec_node *node) {
    return node->runner ? node->runner->name : node->last->stage->name;
}

static json_t *node_name_json(const fwr_exec_node *node) {
    char name[256];

    fwr_exec_node_name(node, name, sizeof name);
    return fwr_json_name(name);
}

/* Steals both references and returns the array; NULL if memory ran out now or earlier. */
static json_t *append(json_t *array, json_t *item) {
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return NULL;
}

static json_t *lanes_json(const fwr_pipeline *p) {
    json_t *lanes = json_array();

    for (int i = 0; i < p->node_count; i++) {
        const fwr_exec_node *node = &p->nodes[i];

        if (node->lane_owner == node)
            lanes = append(lanes, json_pack("{so sf sI}", "name", fwr_json_name(lane_name(node)),
                                            "busy", share_of(p, &node->lane_meter), "steps",
                                            (json_int_t)node->lane_meter.steps));
    }
    return lanes;
}

static json_t *stage_json(const fwr_pipeline *p, const fwr_exec_node *node) {
    static const char *const policies[] = {
        [FWR_DROP_OLDEST] = "oldest", [FWR_DROP_NEWEST] = "newest"};
    const fwr_port *port = node->last;
    json_t *stage = json_pack("{so so sf si si}", "name", node_name_json(node), "lane",
                              fwr_json_name(lane_name(node)), "busy", share_of(p, &node->meter),
                              "pool", node->plan.slots, "ways", node->plan.channels);

    if ((port->drop.policy &&
         json_object_set_new(stage, "drop", json_string(policies[port->drop.policy]))) ||
        (port->stage->sink && json_object_set_new(stage, "frames", counts_json(p, port)))) {
        json_decref(stage);
        return NULL;
    }
    return stage;
}

static json_t *stages_json(const fwr_pipeline *p) {
    json_t *stages = json_array();

    for (int i = 0; i < p->node_count; i++)
        stages = append(stages, stage_json(p, &p->nodes[i]));
    return stages;
}

/* The busiest stage of the busiest lane. */
static const fwr_exec_node *bottleneck(const fwr_pipeline *p) {
    const fwr_exec_node *found = p->nodes;

    for (const fwr_exec_node *node = p->nodes; node < p->nodes + p->node_count; node++) {
        const bool same_lane = node->lane_owner == found->lane_owner;

        if (same_lane ? share_of(p, &node->meter) > share_of(p, &found->meter)
                      : share_of(p, &node->lane_owner->lane_meter) >
                            share_of(p, &found->lane_owner->lane_meter))
            found = node;
    }
    return found;
}

static json_t *latency_json(const fwr_histogram *latency) {
    return json_pack("{sf sf sf sf}", "p50", 1e-6 * (double)fwr_histogram_percentile(latency, 0.5),
                     "p90", 1e-6 * (double)fwr_histogram_percentile(latency, 0.9), "p99",
                     1e-6 * (double)fwr_histogram_percentile(latency, 0.99), "max",
                     1e-6 * (double)latency->longest);
}

/* With the lock. */
static json_t *stats_json(const fwr_pipeline *p) {
    const double seconds = 1e-9 * (double)(clock_of(p) - p->started_at);
    const double delivered = (double)counts_at(p, first_sink(p)).delivered;
    const fwr_exec_node *slowest = bottleneck(p);

    return json_pack(
        "{ss so so sf sf so so so so so so sI s{sI sI}}", "device", p->device->id, "decoder",
        codec_json(p, FWR_STAGE_DECODE), "encoder", codec_json(p, FWR_STAGE_ENCODE), "seconds",
        seconds, "frames_per_second", seconds > 0 ? delivered / seconds : 0.0, "frames",
        counts_json(p, first_sink(p)), "latency_ms", latency_json(&p->latency), "bottleneck",
        fwr_json_name(lane_name(slowest)), "bottleneck_stage", node_name_json(slowest), "lanes",
        lanes_json(p), "stages", stages_json(p), "stalls", (json_int_t)p->stalls, "memory",
        "device_bytes", (json_int_t)p->device_bytes, "host_bytes", (json_int_t)p->host_bytes);
}

/* json_dumps() would leave out a key for which its buffer cannot grow, and still succeed. */
static char *text_of(const json_t *json) {
    const size_t flags = JSON_INDENT(2) | JSON_REAL_PRECISION(6);
    const size_t size = json_dumpb(json, NULL, 0, flags);
    char *text = size ? calloc(size + 1, 1) : NULL;

    if (text && json_dumpb(json, text, size, flags) == size)
        return text;
    free(text);
    return NULL;
}

char *fwr_stats_json(fwr_pipeline *p) {
    fwr_executor_lock(p->executor);
    json_t *stats = stats_json(p);
    fwr_executor_unlock(p->executor);

    char *text = text_of(stats);
    json_decref(stats);
    if (!text)
        (void)fwr_out_of_memory();
    return text;
}
