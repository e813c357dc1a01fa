/* Groups the ports into execution nodes, and plans the scheduler's node for each. */
#include "pipeline/build/plan.h"

#include "base/arith.h"
#include "pipeline/build/branches.h"
#include "pipeline/run/pipeline.h"

#include <stdlib.h>

enum {
    /* A longer copy would delay an urgent one; shorter ones lose bus bandwidth. */
    CHUNK_BYTES = 2 << 20,
    /* Below this, launching costs more than running, and only more streams help. */
    SMALL_FRAME_BYTES = 1 << 20,
    VALUES_ALIGN = 16,
};

static fwr_status resolve_links(fwr_pipeline *p) {
    for (int i = 0; i < p->port_count; i++) {
        if (p->ports[i]->stage->kind == FWR_STAGE_LINK && p->ports[i]->input_count == 0)
            return fwr_fail(FWR_ERR_USAGE, "%s has no source; call fwr_connect() on it",
                            p->ports[i]->stage->name);
    }

    for (int i = 0; i < p->port_count; i++) {
        fwr_port *port = p->ports[i];

        for (int input = 0; port->stage->kind != FWR_STAGE_LINK && input < port->input_count;
             input++) {
            while (port->inputs[input]->stage->kind == FWR_STAGE_LINK) {
                const fwr_port *link = port->inputs[input];

                port->inputs[input] = link->inputs[0];
                port->inputs[input]->host_reads |= link->host_reads;
            }
            port->inputs[input]->consumers++;
        }
    }
    return FWR_OK;
}

static fwr_status check_ends(fwr_pipeline *p) {
    bool sequential = false, on_demand = false;

    if (p->port_count == 0)
        return fwr_fail(FWR_ERR_USAGE, "the pipeline is empty; add a source and a sink");

    for (int i = 0; i < p->port_count; i++) {
        const fwr_stage *stage = p->ports[i]->stage;

        if (!stage->sink && stage->kind != FWR_STAGE_LINK && p->ports[i]->consumers == 0)
            return fwr_fail(FWR_ERR_USAGE,
                            "nothing takes the frames of %s; add an output or an encoder after it",
                            stage->name);
        if (p->ports[i]->input_count == 0)
            *(stage->on_demand ? &on_demand : &sequential) = true;
    }
    if (on_demand && sequential)
        return fwr_fail(FWR_ERR_USAGE,
                        "a decoder on demand shares its pipeline with a source that is "
                        "not; put every source on demand, or none");
    p->on_demand = on_demand;
    return FWR_OK;
}

/* Steps overlap by phases only if the chain's other stages are pure. */
static bool spoils_phases(const fwr_exec_node *chain, const fwr_stage *stage) {
    for (int i = 0; i < chain->port_count; i++) {
        const fwr_stage *other = chain->ports[i]->stage;

        if (!stage->pure && !other->pure && (stage->phases || other->phases))
            return true;
    }
    return false;
}

/* Whether the port's stage can be appended to the kernel chain that ends in its input. */
static bool extends_kernel_chain(const fwr_port *port) {
    if (port->stage->kind != FWR_STAGE_KERNEL || !fwr_device_is_cuda(port->pipeline->device))
        return false;

    const fwr_port *before = port->inputs[0];
    for (int i = 1; i < port->input_count; i++) {
        if (port->inputs[i] != before)
            return false;
    }
    return before->stage->kind == FWR_STAGE_KERNEL && before->consumers == port->input_count &&
           !spoils_phases(before->node, port->stage);
}

/* Assigns the port to a node, after all the ports that it depends on. */
static fwr_status assign_node(fwr_pipeline *p, fwr_port *port) {
    if (port->node)
        return FWR_OK;
    for (int i = 0; i < port->input_count; i++)
        FWR_TRY(assign_node(p, port->inputs[i]));

    fwr_exec_node *node =
        extends_kernel_chain(port) ? port->inputs[0]->node : &p->nodes[p->node_count];
    if (!node->pipeline) {
        *node = (fwr_exec_node){.pipeline = p, .first = port, .last = port};
        fwr_cond_init(&node->ready_cond);
        p->node_count++;
    }

    fwr_port **ports = realloc(node->ports, (size_t)(node->port_count + 1) * sizeof(fwr_port *));
    if (!ports)
        return fwr_out_of_memory();
    node->ports = ports;
    ports[node->port_count++] = node->last = port;
    port->node = node;

    port->values_at = p->values_size;
    p->values_size += FWR_ROUND_UP(port->stage->values_size, VALUES_ALIGN);
    return FWR_OK;
}

static void list_inputs(fwr_exec_node *node) {
    fwr_node_plan *plan = &node->plan;

    plan->inputs = node->inputs;
    for (int i = 0; i < node->first->input_count; i++) {
        const int index = (int)(node->first->inputs[i]->node - node->pipeline->nodes);
        int known = 0;

        while (known < plan->input_count && node->inputs[known] != index)
            known++;
        if (known == plan->input_count)
            node->inputs[plan->input_count++] = index;
    }
}

static fwr_role role_of(const fwr_port *port) {
    const fwr_stage *stage = port->stage;

    switch (stage->kind) {
    case FWR_STAGE_INPUT:
        return FWR_ROLE_PUSHED;
    case FWR_STAGE_OUTPUT:
        return FWR_ROLE_PULLED;
    default:
        if (port->input_count == 0)
            return FWR_ROLE_READER;
        return stage->sink ? FWR_ROLE_SINK : FWR_ROLE_FILTER;
    }
}

static fwr_lane_runner *copy_lane(const fwr_exec_node *node) {
    const fwr_executor *executor = node->pipeline->executor;
    const fwr_memory from = node->first->inputs[0]->stage->memory, to = node->last->stage->memory;

    if (from == to)
        return executor->compute;
    return to == FWR_MEMORY_DEVICE ? executor->upload : executor->download;
}

/* Any codec or bus is slower than two steps of a chain at a time, so more would only take memory.
 */
static bool stays_on_device(const fwr_pipeline *p) {
    for (int i = 0; i < p->port_count; i++) {
        const fwr_stage *stage = p->ports[i]->stage;

        if (stage->kind == FWR_STAGE_DECODE || stage->kind == FWR_STAGE_ENCODE ||
            stage->memory == FWR_MEMORY_HOST)
            return false;
    }
    return true;
}

static void plan_node(fwr_exec_node *node) {
    const fwr_stage *stage = node->last->stage;
    const bool cuda = fwr_device_is_cuda(node->pipeline->device);
    const size_t bytes = fwr_frame_bytes(&stage->video.format);
    fwr_node_plan *plan = &node->plan;

    *plan = (fwr_node_plan){.role = role_of(node->last),
                            .keeps = stage->keeps,
                            .channels = 1,
                            .pieces = 1,
                            .user = node};
    list_inputs(node);
    for (int i = 0; i < node->port_count; i++) {
        plan->ordered |= !node->ports[i]->stage->pure;
        plan->rotates |= node->ports[i]->stage->phases > 0;
    }

    switch (stage->kind) {
    case FWR_STAGE_INPUT:
    case FWR_STAGE_OUTPUT:
        plan->keeps = ((const fwr_endpoint *)stage)->max_held;
        plan->ordered &= stage->kind == FWR_STAGE_OUTPUT;
        break;
    case FWR_STAGE_KERNEL:
        node->runner = node->pipeline->executor->compute;
        if (plan->rotates)
            plan->channels = stays_on_device(node->pipeline) ? node->runner->lane.channels : 1;
        else if (!plan->ordered)
            plan->channels = bytes < SMALL_FRAME_BYTES ? node->runner->lane.channels : 2;
        break;
    case FWR_STAGE_COPY:
        node->runner = copy_lane(node);
        if (cuda)
            plan->pieces = (int)FWR_DIV_UP(bytes, CHUNK_BYTES);
        break;
    case FWR_STAGE_DECODE:
        plan->channels =
            stage->ops->most_channels ? stage->ops->most_channels(stage) : stage->channels;
        plan->channels = FWR_CLAMP(plan->channels, 1, FWR_MAX_CHANNELS);
        break;
    default:
        break;
    }
}

/* Sources share their jobs, so two separate graphs in one pipeline would block each other. */
static fwr_status check_connected(const fwr_pipeline *p) {
    bool reached[FWR_MAX_PORTS] = {true};

    for (bool changed = true; changed;) {
        changed = false;
        for (int i = 0; i < p->node_count; i++) {
            for (int k = 0; k < p->nodes[i].plan.input_count; k++) {
                const int input = p->nodes[i].inputs[k];

                if (reached[i] != reached[input])
                    changed = reached[i] = reached[input] = true;
            }
        }
    }

    for (int i = 0; i < p->node_count; i++) {
        if (!reached[i])
            return fwr_fail(FWR_ERR_USAGE,
                            "%s and %s are not connected; give each a pipeline of its own",
                            p->nodes[0].first->stage->name, p->nodes[i].first->stage->name);
    }
    return FWR_OK;
}

fwr_status fwr_pipeline_plan(fwr_pipeline *p) {
    FWR_TRY(resolve_links(p));
    FWR_TRY(check_ends(p));

    p->node_count = 0;
    p->nodes = calloc((unsigned)p->port_count, sizeof *p->nodes);
    if (!p->nodes)
        return fwr_out_of_memory();

    for (int i = 0; i < p->port_count; i++) {
        if (p->ports[i]->stage->kind != FWR_STAGE_LINK)
            FWR_TRY(assign_node(p, p->ports[i]));
    }
    for (int i = 0; i < p->node_count; i++)
        plan_node(&p->nodes[i]);
    FWR_TRY(check_connected(p));
    return fwr_pipeline_find_branches(p);
}
