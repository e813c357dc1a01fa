/* Computes how many frames each pool has.
 *
 * A pool needs what its sinks and branches may hold, the slots reserved for urgent jobs, and one
 * more; an input instead needs as many more as the caller may borrow at once. With that the
 * pipeline cannot deadlock. To keep every lane busy a pool also wants slack: the frames in flight
 * in its stage and the next, and those queued between them. If memory is short, decoder instances,
 * overlapping phases and an encoder's parallel GOPs are reduced first, then slack. */
#include "pipeline/build/sizing.h"

#include "base/arith.h"
#include "base/os/sysinfo.h"
#include "pipeline/build/branches.h"
#include "pipeline/run/pipeline.h"

enum {
    SLACK_STEPS = 8,
    /* Pools of small frames all get this many, so that neighbours pair the same slots each time. */
    SMALL_POOL = 24,
    SMALL_POOL_FRAME_BYTES = 1 << 20,
};

static int frames_in_flight(const fwr_exec_node *node) {
    const fwr_stage *stage = node->last->stage;
    const bool cuda = fwr_device_is_cuda(node->pipeline->device);

    switch (stage->kind) {
    case FWR_STAGE_INPUT:
        return node->plan.keeps;
    case FWR_STAGE_OUTPUT:
        return 0;
    case FWR_STAGE_DECODE:
        return node->plan.channels > 1 ? node->plan.channels * FWR_MAX(stage->frames_per_channel, 1)
                                       : 1;
    case FWR_STAGE_KERNEL:
        return node->plan.channels * (cuda ? 2 : 1);
    case FWR_STAGE_COPY:
    case FWR_STAGE_LAUNCH:
        return cuda ? 2 : 1;
    default:
        return 1;
    }
}

static int urgent_slots(const fwr_pipeline *p) {
    bool callers_jobs = p->on_demand, any_order = false;

    if (p->params.urgent_jobs)
        return p->params.urgent_jobs;
    for (int i = 0; i < p->node_count; i++) {
        callers_jobs |= p->nodes[i].plan.role == FWR_ROLE_PUSHED;
        any_order |= p->nodes[i].last->stage->sink && !p->nodes[i].plan.ordered;
    }
    return callers_jobs && any_order;
}

/* NULL unless it is an input. */
static const fwr_endpoint *as_input(const fwr_exec_node *node) {
    const fwr_stage *stage = node->last->stage;

    return stage->kind == FWR_STAGE_INPUT ? (const fwr_endpoint *)stage : NULL;
}

/* Zero if the caller did not set it. */
static int given_depth(const fwr_exec_node *node) {
    const fwr_endpoint *input = as_input(node);

    return input && input->queue ? input->queue : node->pipeline->params.depth;
}

static int wanted_slack(const fwr_exec_node *node, int consumers_in_flight) {
    const fwr_stage *stage = node->last->stage;
    const int slack =
        frames_in_flight(node) + consumers_in_flight + FWR_MAX(given_depth(node), 1) - 1;

    if (stage->video.frame_count > 0 && !node->pipeline->on_demand)
        return (int)FWR_MIN(slack, stage->video.frame_count);
    return slack;
}

/* With a live source, every frame that waits in a pool adds latency. */
static bool has_live_source(const fwr_pipeline *p) {
    for (int i = 0; i < p->node_count; i++) {
        if (p->nodes[i].last->stage->live)
            return true;
    }
    return false;
}

/* The pool gets `slack` / SLACK_STEPS of the slack that it wants. */
static fwr_status size_pool(fwr_exec_node *node, int slack) {
    const fwr_pipeline *p = node->pipeline;
    const fwr_port *port = node->last;
    fwr_node_plan *plan = &node->plan;
    int kept = fwr_exec_node_branch_slots(node), consumers_in_flight = 0;

    for (int i = 0; i < p->node_count; i++) {
        if (fwr_exec_node_feeds(node, &p->nodes[i])) {
            kept += p->nodes[i].plan.keeps;
            consumers_in_flight = FWR_MAX(consumers_in_flight, frames_in_flight(&p->nodes[i]));
        }
    }

    plan->urgent_slots = port->buffers ? p->params.urgent_jobs : urgent_slots(p);
    const fwr_endpoint *input = as_input(node);
    const int reserved = kept + plan->urgent_slots;
    const int needed = reserved + (input ? input->min_held : 1);
    if (port->buffers) {
        plan->slots = port->buffer_count;
        if (plan->slots < needed)
            return fwr_fail(
                FWR_ERR_USAGE,
                "%s has %d buffers, but needs %d: one more than may be held after it and "
                "kept for urgent jobs",
                port->stage->name, plan->slots, needed);
        return FWR_OK;
    }

    int wanted = reserved + 1 + wanted_slack(node, consumers_in_flight);
    if (fwr_device_is_cuda(p->device) && port->stage->video.frame_count != 1 &&
        fwr_frame_bytes(&port->stage->video.format) < SMALL_POOL_FRAME_BYTES &&
        !given_depth(node) && !has_live_source(p))
        wanted = FWR_MAX(wanted, SMALL_POOL);
    /* Inside a branch, more frames than it admits at once would never be used. */
    if (plan->branch)
        wanted = FWR_MIN(wanted, needed + p->branches[plan->branch - 1].inside);
    plan->slots =
        needed + (FWR_MIN(wanted, FWR_MAX(needed, FWR_MAX_SLOTS)) - needed) * slack / SLACK_STEPS;
    return FWR_OK;
}

static void count_bytes(fwr_pipeline *p, const fwr_exec_node *node) {
    for (int i = 0; i < node->port_count; i++) {
        const fwr_port *port = node->ports[i];
        const fwr_stage *stage = port->stage;
        const bool on_host = stage->memory == FWR_MEMORY_HOST && fwr_device_is_cuda(p->device) &&
                             !p->device->info.integrated;
        const int frames = port == node->last ? node->plan.slots : node->scratch_sets;

        p->device_bytes += stage->device_bytes *
                           (size_t)(stage->kind == FWR_STAGE_DECODE ? node->plan.channels : 1);
        p->device_bytes += (size_t)node->scratch_sets * stage->channel_bytes;
        p->device_bytes += (size_t)stage->spare_units * stage->unit_bytes;
        if (!port->buffers)
            *(on_host ? &p->host_bytes : &p->device_bytes) +=
                (size_t)frames * fwr_frame_bytes(&stage->video.format);
    }
}

/* One more serves the urgent channel. But steps that overlap by phases each need their own. */
static int scratch_sets_of(const fwr_exec_node *node) {
    const fwr_stage_kind kind = node->last->stage->kind;

    if (node->plan.rotates)
        return node->plan.channels * node->runner->lane.depth;
    return node->plan.channels +
           (kind == FWR_STAGE_KERNEL || kind == FWR_STAGE_COPY ||
            (kind == FWR_STAGE_LAUNCH && fwr_device_is_cuda(node->pipeline->device)));
}

static fwr_status size_all(fwr_pipeline *p, int slack) {
    p->device_bytes = p->host_bytes = 0;

    for (int i = 0; i < p->node_count; i++) {
        fwr_exec_node *node = &p->nodes[i];

        node->scratch_sets = scratch_sets_of(node);
        if (!node->last->stage->sink)
            FWR_TRY(size_pool(node, slack));
        count_bytes(p, node);
    }
    return FWR_OK;
}

static bool can_lose_channels(const fwr_exec_node *node) {
    return node->plan.role == FWR_ROLE_READER || node->plan.rotates;
}

/* How many such channels, or units of an encoder, the node has beyond one. */
static int spare_of(const fwr_exec_node *node) {
    return can_lose_channels(node) ? node->plan.channels - 1 : node->last->stage->spare_units;
}

static bool reduce_parallelism(fwr_pipeline *p) {
    fwr_exec_node *widest = NULL;

    for (int i = 0; i < p->node_count; i++) {
        if (spare_of(&p->nodes[i]) > (widest ? spare_of(widest) : 0))
            widest = &p->nodes[i];
    }
    if (widest && can_lose_channels(widest))
        widest->plan.channels--;
    else if (widest)
        widest->last->stage->spare_units--;
    return widest != NULL;
}

static int channel_of(void *user, int64_t position) {
    const fwr_stage *stage = ((const fwr_exec_node *)user)->last->stage;

    return stage->ops->channel_of(stage, position);
}

static void configure_decoders(fwr_pipeline *p) {
    for (int i = 0; i < p->node_count; i++) {
        fwr_node_plan *plan = &p->nodes[i].plan;

        if (plan->role != FWR_ROLE_READER)
            continue;
        p->nodes[i].last->stage->channels = plan->channels;
        plan->channel_of = plan->channels > 1 ? channel_of : NULL;
        plan->ordered = plan->channels == 1 && !p->on_demand;
    }
}

static size_t megabytes(size_t bytes) {
    return FWR_DIV_UP(bytes, (size_t)1 << 20);
}

/* Device memory that the stages hold already, and which the driver thus no longer counts as free.
 */
static size_t allocated_bytes(const fwr_pipeline *p) {
    size_t bytes = 0;

    for (int i = 0; i < p->port_count; i++)
        bytes += p->ports[i]->stage->allocated_bytes;
    return bytes;
}

fwr_status fwr_pipeline_size(fwr_pipeline *p) {
    const size_t cap = p->params.memory ? p->params.memory : SIZE_MAX;
    const size_t host = fwr_host_memory();
    const size_t allocated = allocated_bytes(p);
    size_t available;

    FWR_TRY(p->device->ops->free_memory(p->device, &available));

    /* Slack takes no more than half of what is free, which others may want too. */
    for (int slack = SLACK_STEPS;;) {
        FWR_TRY(size_all(p, slack));
        if (p->device_bytes <= FWR_MIN(cap, allocated + available / 2) &&
            p->host_bytes <= FWR_MIN(cap, host / 2))
            break;
        if (!reduce_parallelism(p) && slack-- == 0)
            break;
    }

    const size_t needed = FWR_MAX(p->device_bytes, p->host_bytes);
    if (needed > cap)
        return fwr_fail(
            FWR_ERR_MEMORY,
            "the pipeline needs at least %zu MB, but its memory is capped at %zu MB; raise "
            "the cap, or use a smaller size",
            megabytes(needed), cap >> 20);
    if (p->device_bytes - allocated > available)
        return fwr_fail(
            FWR_ERR_MEMORY,
            "the pipeline needs at least %zu MB, but %s has %zu MB free; use a smaller size",
            megabytes(p->device_bytes - allocated), p->device->id, available >> 20);
    if (p->host_bytes > host)
        return fwr_fail(FWR_ERR_MEMORY,
                        "the pipeline needs at least %zu MB of pinned memory, but the host has %zu "
                        "MB; use a smaller size",
                        megabytes(p->host_bytes), host >> 20);
    configure_decoders(p);
    return FWR_OK;
}
