/* Runs a node's stages on the frames of a job. */
#include "pipeline/run/node.h"

#include "base/arith.h"
#include "frame/side_data.h"
#include "pipeline/run/lease.h"
#include "pipeline/run/phases.h"
#include "pipeline/run/pipeline.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Selects a step's frames and values. Frames inside a kernel chain belong to the channel. */
typedef struct step_binding {
    const fwr_job *job; /* NULL while preparing, when `output` selects every slot */
    int output, channel;
    unsigned char *values;
} step_binding;

static fwr_frame *input_frame(const fwr_exec_node *node, const fwr_port *input,
                              const step_binding *binding) {
    if (input->node == node)
        return &input->pool.frames[binding->channel];
    if (!binding->job)
        return &input->pool.frames[binding->output % input->pool.count];

    const int slot = fwr_step_at(binding->job, input->node->sched_node)->slot;
    return node->leases ? &node->leases[slot].frame : &input->pool.frames[slot];
}

static fwr_step step_of(fwr_exec_node *node, const fwr_port *port, const step_binding *binding,
                        fwr_frame **inputs) {
    fwr_step step = {.inputs = inputs,
                     .input_count = port->input_count,
                     .index = binding->job ? binding->job->position : 0,
                     .values = port->stage->values_size ? binding->values + port->values_at : NULL,
                     .channel = binding->channel,
                     .node = node};

    step.number = port->stage->first_index + step.index;
    for (int i = 0; i < port->input_count; i++)
        inputs[i] = input_frame(node, port->inputs[i], binding);
    if (!port->stage->sink)
        step.output = &port->pool.frames[port == node->last ? binding->output : binding->channel];
    return step;
}

/* Gives a frame the timestamp, side data, field order and view of `from`, or none if that is NULL.
 */
static void copy_properties(fwr_frame *to, const fwr_frame *from) {
    const fwr_image blank = {0};

    fwr_image_copy_timestamp(&to->image, from ? &from->image : &blank);
    fwr_side_data_replace(&to->side_data, from ? from->side_data : NULL);
    to->field_order = from ? from->field_order : FWR_PROGRESSIVE;
    to->view = from ? from->view : (fwr_view_matrix){0};
    to->view_span = from ? from->view_span : 0;
}

static void init_output(const fwr_step *step) {
    if (step->output)
        copy_properties(step->output, step->input_count > 0 ? step->inputs[0] : NULL);
}

static void record_launches(fwr_exec_node *node, const step_binding *binding) {
    fwr_launch *launches = node->launches;

    for (int i = 0; i < node->port_count; i++) {
        const fwr_stage *stage = node->ports[i]->stage;
        fwr_frame *inputs[FWR_MAX_INPUTS];
        const fwr_step step = step_of(node, node->ports[i], binding, inputs);

        init_output(&step);
        stage->ops->record(stage, &step, launches);
        launches += stage->launches;
    }
}

static int replay_count(const fwr_exec_node *node) {
    return node->scratch_sets * node->plan.slots;
}

static size_t replay_inputs_size(const fwr_exec_node *node) {
    return (size_t)node->plan.input_count * sizeof(int) + sizeof(fwr_field_order) +
           node->pipeline->values_size;
}

static fwr_status prepare_phases(fwr_exec_node *node) {
    int ends[FWR_MAX_PHASES];
    fwr_phases_plan plan = {.ends = ends, .channels = node->scratch_sets};

    for (int i = 0; i < node->port_count; i++) {
        const fwr_stage *stage = node->ports[i]->stage;

        for (int k = 0; k < stage->phases; k++)
            ends[plan.count++] = plan.launch_count + stage->phase_ends[k];
        plan.launch_count += stage->launches;
    }
    FWR_TRY(fwr_phases_create(node->pipeline->device, &plan, &node->phases));

    for (int channel = 0; channel < node->scratch_sets; channel++) {
        record_launches(node, &(step_binding){NULL, 0, channel, node->pipeline->default_values});
        FWR_TRY(fwr_phases_build(node->phases, channel, node->launches));
    }
    return FWR_OK;
}

fwr_status fwr_exec_node_prepare_launches(fwr_exec_node *node) {
    fwr_device *device = node->pipeline->device;

    if (node->last->stage->kind != FWR_STAGE_KERNEL || !fwr_device_is_cuda(device))
        return FWR_OK;

    for (int i = 0; i < node->port_count; i++)
        node->launch_count += node->ports[i]->stage->launches;
    node->launches = calloc((size_t)node->launch_count + 1, sizeof *node->launches);
    if (!node->launches)
        return fwr_out_of_memory();
    if (node->plan.rotates)
        return prepare_phases(node);

    /* Building the graphs takes longer than launching one frame's kernels. */
    if (node->launch_count < 2 ||
        (node->last->stage->video.frame_count == 1 && !node->pipeline->on_demand))
        return FWR_OK;

    node->replays = calloc((size_t)replay_count(node), sizeof(fwr_replay *));
    node->replay_inputs = calloc((size_t)replay_count(node), replay_inputs_size(node));
    if (!node->replays || !node->replay_inputs)
        return fwr_out_of_memory();

    for (int i = 0; i < replay_count(node); i++) {
        const step_binding binding = {NULL, i % node->plan.slots, i / node->plan.slots,
                                      node->pipeline->default_values};

        record_launches(node, &binding);
        FWR_TRY(device->ops->replay_create(device, node->launches, node->launch_count,
                                           &node->replays[i]));
    }
    return FWR_OK;
}

void fwr_exec_node_free_launches(fwr_exec_node *node) {
    fwr_device *device = node->pipeline->device;

    for (int i = 0; node->replays && i < replay_count(node) && node->replays[i]; i++)
        device->ops->replay_destroy(device, node->replays[i]);
    fwr_phases_destroy(node->phases);
    free(node->replays);
    free(node->replay_inputs);
    free(node->launches);
}

static bool replace(unsigned char **cached, const void *bytes, size_t size) {
    const bool differs = memcmp(*cached, bytes, size) != 0;

    if (differs)
        memcpy(*cached, bytes, size);
    *cached += size;
    return differs;
}

/* Stores a step's input slots, field order and values with its replay; true if the last step's
 * differed. */
static bool inputs_changed(const fwr_exec_node *node, const step_binding *binding, int replay) {
    unsigned char *cached = node->replay_inputs + (size_t)replay * replay_inputs_size(node);
    const fwr_frame *first = input_frame(node, node->first->inputs[0], binding);
    bool changed = replace(&cached, &first->field_order, sizeof first->field_order);

    for (int i = 0; i < node->plan.input_count; i++) {
        const int slot_from_one = binding->job->steps[node->inputs[i]].slot + 1;

        changed |= replace(&cached, &slot_from_one, sizeof slot_from_one);
    }
    return replace(&cached, binding->values, node->pipeline->values_size) || changed;
}

static fwr_status launch_kernels(fwr_exec_node *node, const step_binding *binding,
                                 fwr_stream *stream) {
    fwr_device *device = node->pipeline->device;
    const int replay = binding->channel * node->plan.slots + binding->output;

    /* For small frames, recording and comparing the launches would cost more than the launch. But
     * only recording gives a frame its view. */
    if (node->replays && !node->plan.ordered && !node->last->stage->video.view_moves &&
        !inputs_changed(node, binding, replay)) {
        copy_properties(&node->last->pool.frames[binding->output],
                        input_frame(node, node->first->inputs[0], binding));
        return device->ops->replay_launch(device, stream, node->replays[replay], NULL);
    }

    record_launches(node, binding);
    if (node->phases) {
        node->turn = (node->turn + 1) % node->scratch_sets;
        return fwr_phases_launch(node->phases, binding->channel, node->launches, stream);
    }
    if (node->replays)
        return device->ops->replay_launch(device, stream, node->replays[replay], node->launches);
    for (int i = 0; i < node->launch_count; i++)
        FWR_TRY(device->ops->launch(device, stream, &node->launches[i]));
    return FWR_OK;
}

fwr_status fwr_exec_node_run(fwr_exec_node *node, const fwr_task *task) {
    const fwr_pipeline *p = node->pipeline;
    /* The urgent channel uses the last scratch set, however many channels the node has. */
    const int channel =
        node->phases ? node->turn : FWR_MIN(task->channel->number, node->scratch_sets - 1);
    const step_binding binding = {task->job, fwr_step_at(task->job, node->sched_node)->slot,
                                  channel,
                                  p->values + (size_t)task->job->table_index * p->values_size};

    if (node->launches)
        return launch_kernels(node, &binding, task->channel->stream);

    fwr_stage *stage = node->last->stage;
    fwr_frame *inputs[FWR_MAX_INPUTS];
    fwr_step step = step_of(node, node->last, &binding, inputs);

    step.stream = task->channel->stream;
    step.claim = task->claim;
    step.piece = task->piece;
    step.pieces = task->pieces;
    init_output(&step);
    return stage->ops->run(stage, &step);
}

bool fwr_exec_node_feeds(const fwr_exec_node *producer, const fwr_exec_node *consumer) {
    for (int i = 0; i < consumer->plan.input_count; i++) {
        if (&consumer->pipeline->nodes[consumer->inputs[i]] == producer)
            return true;
    }
    return false;
}

void fwr_exec_node_name(const fwr_exec_node *node, char *text, size_t size) {
    text[0] = '\0';
    for (int i = 0; i < node->port_count; i++) {
        const size_t length = strlen(text);

        snprintf(text + length, size - length, "%s%s", i ? " + " : "", node->ports[i]->stage->name);
    }
}
