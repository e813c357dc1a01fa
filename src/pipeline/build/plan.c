/* Turns the ports that were added into the scheduler's nodes. */
#include "base/arith.h"
#include "pipeline/run/pipeline.h"

#include <stdlib.h>

enum {
    /* A longer copy would hold an urgent one up; shorter ones cost the bus its speed. */
    PIECE_BYTES = 2 << 20,
    /* Below this, launching costs more than running, and only more streams help. */
    SMALL_FRAME_BYTES = 1 << 20,
    VALUES_ALIGN = 16,
};

static fwr_status resolve_links(fwr_pipeline *p) {
    for (int i = 0; i < p->port_count; i++) {
        if (p->ports[i]->stage->kind == FWR_STAGE_LINK && p->ports[i]->input_count == 0)
            return fwr_fail(FWR_ERR_USAGE, "%s stands for nothing; call fwr_connect() on it",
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
    bool in_turn = false, on_demand = false;

    if (p->port_count == 0)
        return fwr_fail(FWR_ERR_USAGE, "the pipeline is empty; add a source and a sink");

    for (int i = 0; i < p->port_count; i++) {
        const fwr_stage *stage = p->ports[i]->stage;

        if (!stage->sink && stage->kind != FWR_STAGE_LINK && p->ports[i]->consumers == 0)
            return fwr_fail(FWR_ERR_USAGE,
                            "nothing takes the frames of %s; add an output or an encoder after it",
                            stage->name);
        if (p->ports[i]->input_count == 0)
            *(stage->on_demand ? &on_demand : &in_turn) = true;
    }
    if (on_demand && in_turn)
        return fwr_fail(FWR_ERR_USAGE,
                        "a decoder on demand shares its pipeline with a source that is "
                        "not; put every source on demand, or none");
    p->on_demand = on_demand;
    return FWR_OK;
}

/* Whether the port's stage can join the end of its input's run of kernels. */
static bool continues_run(const fwr_port *port) {
    if (port->stage->kind != FWR_STAGE_KERNEL || !fwr_device_is_cuda(port->pipeline->device))
        return false;

    const fwr_port *before = port->inputs[0];
    for (int i = 1; i < port->input_count; i++) {
        if (port->inputs[i] != before)
            return false;
    }
    return before->stage->kind == FWR_STAGE_KERNEL && before->consumers == port->input_count;
}

/* Gives the port a unit, after those of all that it depends on. */
static fwr_status place(fwr_pipeline *p, fwr_port *port) {
    if (port->unit)
        return FWR_OK;
    for (int i = 0; i < port->input_count; i++)
        FWR_TRY(place(p, port->inputs[i]));

    fwr_exec_node *unit = continues_run(port) ? port->inputs[0]->unit : &p->units[p->unit_count];
    if (!unit->pipeline) {
        *unit = (fwr_exec_node){.pipeline = p, .first = port, .last = port};
        fwr_cond_init(&unit->turn);
        p->unit_count++;
    }

    fwr_port **ports = realloc(unit->ports, (size_t)(unit->port_count + 1) * sizeof(fwr_port *));
    if (!ports)
        return fwr_out_of_memory();
    unit->ports = ports;
    ports[unit->port_count++] = unit->last = port;
    port->unit = unit;

    port->values_at = p->values_size;
    p->values_size += FWR_ROUND_UP(port->stage->values_size, VALUES_ALIGN);
    return FWR_OK;
}

static void list_inputs(fwr_exec_node *unit) {
    fwr_node_plan *plan = &unit->plan;

    plan->inputs = unit->inputs;
    for (int i = 0; i < unit->first->input_count; i++) {
        const int index = (int)(unit->first->inputs[i]->unit - unit->pipeline->units);
        int known = 0;

        while (known < plan->input_count && unit->inputs[known] != index)
            known++;
        if (known == plan->input_count)
            unit->inputs[plan->input_count++] = index;
    }
}

bool fwr_exec_node_feeds(const fwr_exec_node *producer, const fwr_exec_node *consumer) {
    for (int i = 0; i < consumer->plan.input_count; i++) {
        if (&consumer->pipeline->units[consumer->inputs[i]] == producer)
            return true;
    }
    return false;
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

static fwr_lane_runner *copy_track(const fwr_exec_node *unit) {
    const fwr_executor *executor = unit->pipeline->executor;
    const fwr_memory from = unit->first->inputs[0]->stage->memory, to = unit->last->stage->memory;

    if (from == to)
        return executor->compute;
    return to == FWR_MEMORY_DEVICE ? executor->upload : executor->download;
}

static void plan_unit(fwr_exec_node *unit) {
    const fwr_stage *stage = unit->last->stage;
    const bool cuda = fwr_device_is_cuda(unit->pipeline->device);
    const size_t bytes = fwr_frame_bytes(&stage->video.format);
    fwr_node_plan *plan = &unit->plan;

    *plan = (fwr_node_plan){.role = role_of(unit->last),
                            .keeps = stage->keeps,
                            .channels = 1,
                            .pieces = 1,
                            .user = unit};
    list_inputs(unit);
    for (int i = 0; i < unit->port_count; i++)
        plan->ordered |= !unit->ports[i]->stage->pure;

    switch (stage->kind) {
    case FWR_STAGE_INPUT:
    case FWR_STAGE_OUTPUT:
        plan->keeps = ((const fwr_endpoint *)stage)->max_held;
        plan->ordered &= stage->kind == FWR_STAGE_OUTPUT;
        break;
    case FWR_STAGE_KERNEL:
        unit->track = unit->pipeline->executor->compute;
        if (!plan->ordered)
            plan->channels = bytes < SMALL_FRAME_BYTES ? unit->track->lane.channels : 2;
        break;
    case FWR_STAGE_COPY:
        unit->track = copy_track(unit);
        if (cuda)
            plan->pieces = (int)FWR_DIV_UP(bytes, PIECE_BYTES);
        break;
    case FWR_STAGE_DECODE:
        plan->channels = FWR_CLAMP(stage->channels, 1, FWR_MAX_CHANNELS);
        break;
    default:
        break;
    }
}

/* Sources share their jobs, so two separate graphs in one pipeline would hold each other up. */
static fwr_status check_connected(const fwr_pipeline *p) {
    bool reached[FWR_MAX_PORTS] = {true};

    for (bool changed = true; changed;) {
        changed = false;
        for (int i = 0; i < p->unit_count; i++) {
            for (int k = 0; k < p->units[i].plan.input_count; k++) {
                const int input = p->units[i].inputs[k];

                if (reached[i] != reached[input])
                    changed = reached[i] = reached[input] = true;
            }
        }
    }

    for (int i = 0; i < p->unit_count; i++) {
        if (!reached[i])
            return fwr_fail(FWR_ERR_USAGE,
                            "%s and %s are not connected; give each a pipeline of its own",
                            p->units[0].first->stage->name, p->units[i].first->stage->name);
    }
    return FWR_OK;
}

fwr_status fwr_pipeline_plan(fwr_pipeline *p) {
    FWR_TRY(resolve_links(p));
    FWR_TRY(check_ends(p));

    p->unit_count = 0;
    p->units = calloc((unsigned)p->port_count, sizeof *p->units);
    if (!p->units)
        return fwr_out_of_memory();

    for (int i = 0; i < p->port_count; i++) {
        if (p->ports[i]->stage->kind != FWR_STAGE_LINK)
            FWR_TRY(place(p, p->ports[i]));
    }
    for (int i = 0; i < p->unit_count; i++)
        plan_unit(&p->units[i]);
    FWR_TRY(check_connected(p));
    return fwr_pipeline_find_branches(p);
}
