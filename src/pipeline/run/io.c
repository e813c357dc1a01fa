/* Borrows, submits and pulls frames under the lock. */
#include "pipeline/run/io.h"

#include "pipeline/run/device_loss.h"
#include "pipeline/run/endpoint.h"
#include "pipeline/run/failure.h"
#include "pipeline/run/lease.h"
#include "pipeline/run/pipeline.h"

#include <string.h>

static fwr_status closed_error(const fwr_exec_node *input) {
    if (input->pipeline->input_ended)
        return fwr_fail(FWR_ERR_USAGE,
                        "%s takes no more frames, since the pipeline was finished or "
                        "stopped; start a new one",
                        input->last->stage->name);
    return fwr_fail(FWR_END, "%s takes no more frames, since a decoder beside it has ended",
                    input->last->stage->name);
}

static fwr_status borrow(fwr_exec_node *input, int priority, fwr_timeout timeout,
                         fwr_frame **frame) {
    FWR_TRY(fwr_endpoint_wait(input, priority, timeout, "a push"));
    if (input->sched_node->flow->closed)
        return closed_error(input);

    const fwr_image blank = {0};
    fwr_frame_lease *lease =
        fwr_lease_open(input, &input->last->pool, fwr_node_lease(input->sched_node, priority));

    fwr_image_copy_timestamp(&lease->frame.image, &blank);
    lease->priority = priority;
    lease->job_id = 0;
    if (lease->values_set)
        memset(lease->values_set, 0, (size_t)input->pipeline->port_count * sizeof(bool));
    *frame = &lease->frame;
    return FWR_OK;
}

fwr_status fwr_io_borrow(fwr_port *input, int priority, fwr_timeout timeout, fwr_frame **frame) {
    fwr_executor *executor = input->pipeline->executor;

    fwr_executor_lock(executor);
    const fwr_status status = borrow(input->node, priority, timeout, frame);
    fwr_executor_unlock(executor);
    return status;
}

static fwr_status pull(fwr_exec_node *output, fwr_timeout timeout, fwr_frame **frame) {
    fwr_job *job;

    FWR_TRY(fwr_endpoint_wait(output, 0, timeout, "a pull"));
    if (fwr_endpoint_owes_past_end(output)) {
        output->past_end_reported++;
        fwr_endpoint_update(output);
        return fwr_fail(FWR_DROPPED,
                        "%s gets no frame %lld: the input ends before it; request an earlier one",
                        output->last->stage->name, (long long)output->pipeline->past_end_frame);
    }
    if (fwr_node_take(output->sched_node, &job) < 0)
        return fwr_fail(FWR_END, "%s has no more frames", output->last->stage->name);

    output->meter.steps++;
    output->pipeline->progress_at = output->progress_at = output->pipeline->executor->sched.now;
    *frame = &fwr_lease_open_sink(output, job)->frame;
    return FWR_OK;
}

fwr_status fwr_io_pull(fwr_port *output, fwr_timeout timeout, fwr_frame **frame) {
    fwr_executor *executor = output->pipeline->executor;

    fwr_executor_lock(executor);
    const fwr_status status = pull(output->node, timeout, frame);
    fwr_executor_unlock(executor);
    return status;
}

static void copy_values(const fwr_frame_lease *lease, const fwr_job *job) {
    const fwr_pipeline *p = lease->node->pipeline;

    for (int i = 0; lease->values_set && i < p->port_count; i++) {
        const size_t at = p->ports[i]->values_at;

        if (lease->values_set[i])
            memcpy(p->values + (size_t)job->table_index * p->values_size + at, lease->values + at,
                   p->ports[i]->stage->values_size);
    }
}

/* With the lock. */
static fwr_status join_job(fwr_frame_lease *lease, const fwr_job_args *args) {
    fwr_exec_node *input = lease->node;
    const fwr_endpoint *endpoint = (const fwr_endpoint *)input->last->stage;
    fwr_image *image = &input->last->pool.frames[lease->frame.slot].image;

    FWR_TRY(fwr_pipeline_status(input->pipeline));
    if (input->sched_node->flow->closed)
        return closed_error(input);
    if (!endpoint->timestamped && lease->frame.image.pts != 0)
        return fwr_fail(FWR_ERR_USAGE,
                        "a frame has the timestamp %lld, but %s has no time base; set time_base in "
                        "its params, or leave pts zero",
                        (long long)lease->frame.image.pts, endpoint->stage.name);

    fwr_image_copy_timestamp(image, &lease->frame.image);
    if (!endpoint->timestamped) {
        image->pts = input->sched_node->submitted;
        image->duration = 1;
    }

    FWR_TRY(fwr_node_submit(input->sched_node, lease->frame.slot, args, &lease->job));
    copy_values(lease, lease->job);
    input->meter.steps++;
    input->pipeline->progress_at = input->pipeline->executor->sched.now;
    return FWR_OK;
}

fwr_status fwr_io_submit(fwr_frame *frame, fwr_job_args *args, fwr_job_id *job) {
    fwr_frame_lease *lease = frame->lease;
    fwr_executor *executor = lease->node->pipeline->executor;
    bool fenced;
    const fwr_status fence_status = fwr_lease_record_fence(lease, &fenced);
    fwr_status status = fence_status;

    if (!args->priority)
        args->priority = lease->priority;

    fwr_executor_lock(executor);
    if (!lease->held) {
        status = fwr_fail(FWR_ERR_USAGE, "the frame was submitted or released already");
    } else {
        if (status == FWR_OK)
            status = join_job(lease, args);
        if (status == FWR_OK && job)
            *job = (fwr_job_id)fwr_job_id_of(lease->job);
        fwr_lease_close(lease, fenced, fence_status);
    }
    fwr_executor_unlock(executor);
    return status;
}

fwr_status fwr_io_copy(fwr_frame *frame, const fwr_image *image, bool into_frame) {
    const fwr_stage *stage = frame->lease->node->last->stage;
    const fwr_image_transfer copy = {.format = &stage->video.format,
                                     .to = into_frame ? &frame->image : image,
                                     .from = into_frame ? image : &frame->image,
                                     .to_memory = stage->memory,
                                     .from_memory = stage->memory};

    frame->image.stream = image->stream;

    const fwr_status status = fwr_device_transfer(stage->device, image->stream, &copy);
    if (status != FWR_OK) {
        fwr_prefix_error(stage->name, status);
        fwr_executor_check_device(stage->device->executor);
    }
    return status;
}

void *fwr_io_edit_values(fwr_frame *frame, const fwr_port *port) {
    void *values = frame->lease->values + port->values_at;

    if (!frame->lease->values_set[port->index])
        memcpy(values, port->pipeline->default_values + port->values_at, port->stage->values_size);
    frame->lease->values_set[port->index] = true;
    return values;
}

fwr_port *fwr_io_port_of(const fwr_frame *frame) {
    return frame->lease->node->last;
}

fwr_job_id fwr_io_job_of(const fwr_frame *frame) {
    return frame->lease ? frame->lease->job_id : 0;
}

int64_t fwr_io_index_of(const fwr_frame *frame) {
    return fwr_io_job_of(frame) ? frame->lease->index : -1;
}

const void *fwr_io_side_data(const fwr_frame *frame, int index, size_t *size) {
    const fwr_port *output = frame && frame->lease ? fwr_io_port_of(frame) : NULL;

    *size = 0;
    if (!output || index < 0 || index >= output->input_count - 1)
        return NULL;
    *size = fwr_frame_bytes(&output->inputs[index + 1]->pool.format);
    return frame->lease->side_data + fwr_side_data_offset(output, index + 1);
}

int fwr_io_descriptor(fwr_port *port) {
    fwr_exec_node *node = port->node;

    fwr_executor_lock(port->pipeline->executor);
    const int fd = fwr_eventfd_open(&node->eventfd) == FWR_OK ? node->eventfd.fd : -1;
    fwr_endpoint_update(node);
    fwr_executor_unlock(port->pipeline->executor);
    return fd;
}
