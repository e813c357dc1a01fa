/* Runs a unit's stages on the frames of a job. */
#include "base/arith.h"
#include "pipeline/run/pipeline.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The frames that a step works on. Those inside a run of kernels belong to its way. */
typedef struct places {
    const fwr_job *job; /* NULL at the start, where `output` stands in for every slot */
    int output, channel;
    unsigned char *values;
} places;

static fwr_frame *input_frame(const fwr_exec_node *unit, const fwr_port *input, const places *at) {
    if (input->unit == unit)
        return &input->pool.frames[at->channel];
    if (!at->job)
        return &input->pool.frames[at->output % input->pool.count];

    const int slot = fwr_step_at(at->job, input->unit->node)->slot;
    return unit->loans ? &unit->loans[slot].frame : &input->pool.frames[slot];
}

static fwr_step step_of(fwr_exec_node *unit, const fwr_port *port, const places *at,
                        fwr_frame **inputs) {
    fwr_step step = {.inputs = inputs,
                     .input_count = port->input_count,
                     .index = at->job ? at->job->position : 0,
                     .values = port->stage->values_size ? at->values + port->values_at : NULL,
                     .channel = at->channel,
                     .unit = unit};

    step.number = port->stage->first_index + step.index;
    for (int i = 0; i < port->input_count; i++)
        inputs[i] = input_frame(unit, port->inputs[i], at);
    if (!port->stage->sink)
        step.output = &port->pool.frames[port == unit->last ? at->output : at->channel];
    return step;
}

static void timestamp_output(const fwr_step *step) {
    const fwr_image blank = {0};

    if (step->output)
        fwr_image_copy_timestamp(&step->output->image,
                                 step->input_count > 0 ? &step->inputs[0]->image : &blank);
}

static void record_launches(fwr_exec_node *unit, const places *at) {
    fwr_launch *launches = unit->launches;

    for (int i = 0; i < unit->port_count; i++) {
        const fwr_stage *stage = unit->ports[i]->stage;
        fwr_frame *inputs[FWR_MAX_INPUTS];
        const fwr_step step = step_of(unit, unit->ports[i], at, inputs);

        timestamp_output(&step);
        stage->ops->record(stage, &step, launches);
        launches += stage->launches;
    }
}

static int replay_count(const fwr_exec_node *unit) {
    return unit->scratch_sets * unit->plan.slots;
}

static size_t replay_inputs_size(const fwr_exec_node *unit) {
    return (size_t)unit->plan.input_count * sizeof(int) + unit->pipeline->values_size;
}

fwr_status fwr_exec_node_prepare_launches(fwr_exec_node *unit) {
    fwr_device *device = unit->pipeline->device;

    if (unit->last->stage->kind != FWR_STAGE_KERNEL || !fwr_device_is_cuda(device))
        return FWR_OK;

    for (int i = 0; i < unit->port_count; i++)
        unit->launch_count += unit->ports[i]->stage->launches;
    unit->launches = calloc((size_t)unit->launch_count + 1, sizeof *unit->launches);
    if (!unit->launches)
        return fwr_out_of_memory();
    if (unit->launch_count < 2)
        return FWR_OK;

    unit->replays = calloc((size_t)replay_count(unit), sizeof(fwr_replay *));
    unit->replay_inputs = calloc((size_t)replay_count(unit), replay_inputs_size(unit));
    if (!unit->replays || !unit->replay_inputs)
        return fwr_out_of_memory();

    for (int i = 0; i < replay_count(unit); i++) {
        const places at = {NULL, i % unit->plan.slots, i / unit->plan.slots,
                           unit->pipeline->first_values};

        record_launches(unit, &at);
        FWR_TRY(device->ops->replay_create(device, unit->launches, unit->launch_count,
                                           &unit->replays[i]));
    }
    return FWR_OK;
}

void fwr_exec_node_free_launches(fwr_exec_node *unit) {
    fwr_device *device = unit->pipeline->device;

    for (int i = 0; unit->replays && i < replay_count(unit) && unit->replays[i]; i++)
        device->ops->replay_destroy(device, unit->replays[i]);
    free(unit->replays);
    free(unit->replay_inputs);
    free(unit->launches);
}

static bool replace(unsigned char **kept, const void *bytes, size_t size) {
    const bool differs = memcmp(*kept, bytes, size) != 0;

    if (differs)
        memcpy(*kept, bytes, size);
    *kept += size;
    return differs;
}

/* Notes a step's input slots and values with its replay, and says whether the last step's differed.
 */
static bool inputs_changed(const fwr_exec_node *unit, const places *at, int replay) {
    unsigned char *kept = unit->replay_inputs + (size_t)replay * replay_inputs_size(unit);
    bool changed = false;

    for (int i = 0; i < unit->plan.input_count; i++) {
        const int slot_from_one = at->job->steps[unit->inputs[i]].slot + 1;

        changed |= replace(&kept, &slot_from_one, sizeof slot_from_one);
    }
    return replace(&kept, at->values, unit->pipeline->values_size) || changed;
}

static fwr_status launch_kernels(fwr_exec_node *unit, const places *at, fwr_stream *stream) {
    fwr_device *device = unit->pipeline->device;
    const int replay = at->channel * unit->plan.slots + at->output;

    /* For small frames, describing and comparing the launches would take longer than making them.
     */
    if (unit->replays && !unit->plan.ordered && !inputs_changed(unit, at, replay)) {
        fwr_image_copy_timestamp(&unit->last->pool.frames[at->output].image,
                                 &input_frame(unit, unit->first->inputs[0], at)->image);
        return device->ops->replay_launch(device, stream, unit->replays[replay], NULL);
    }

    record_launches(unit, at);
    if (!unit->replays)
        return device->ops->launch(device, stream, unit->launches);
    return device->ops->replay_launch(device, stream, unit->replays[replay], unit->launches);
}

fwr_status fwr_exec_node_run(fwr_exec_node *unit, const fwr_task *task) {
    const fwr_pipeline *p = unit->pipeline;
    /* The urgent way has the last number, whichever ways before it the unit leaves unused. */
    const places at = {task->job, fwr_step_at(task->job, unit->node)->slot,
                       FWR_MIN(task->channel->number, unit->scratch_sets - 1),
                       p->values + (size_t)task->job->entry * p->values_size};

    if (unit->launches)
        return launch_kernels(unit, &at, task->channel->stream);

    fwr_stage *stage = unit->last->stage;
    fwr_frame *inputs[FWR_MAX_INPUTS];
    fwr_step step = step_of(unit, unit->last, &at, inputs);

    step.stream = task->channel->stream;
    step.claim = task->claim;
    step.piece = task->piece;
    step.pieces = task->pieces;
    timestamp_output(&step);
    return stage->ops->run(stage, &step);
}

bool fwr_step_wanted(const fwr_step *step, int64_t index) {
    fwr_executor *executor = step->unit->pipeline->executor;

    fwr_executor_lock(executor);
    const bool wanted = fwr_node_wants(step->unit->node, index);
    fwr_executor_unlock(executor);
    return wanted;
}

void fwr_exec_node_name(const fwr_exec_node *unit, char *text, size_t size) {
    text[0] = '\0';
    for (int i = 0; i < unit->port_count; i++) {
        const size_t length = strlen(text);

        snprintf(text + length, size - length, "%s%s", i ? " + " : "", unit->ports[i]->stage->name);
    }
}
