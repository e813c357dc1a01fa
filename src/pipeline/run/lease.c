/* Leases frames, and returns their slots once the caller's stream is done with them. */
#include "pipeline/run/lease.h"

#include "base/arith.h"
#include "pipeline/run/device_loss.h"
#include "pipeline/run/failure.h"
#include "pipeline/run/pipeline.h"

#include <string.h>

size_t fwr_side_data_offset(const fwr_port *sink, int input) {
    size_t offset = 0;

    for (int i = 1; i < input; i++)
        offset += FWR_ROUND_UP(fwr_frame_bytes(&fwr_port_video(sink->inputs[i])->format), 16);
    return offset;
}

fwr_frame_lease *fwr_lease_open(fwr_exec_node *node, const fwr_pool *pool, int slot) {
    fwr_frame_lease *lease = &node->leases[slot];

    lease->frame = pool->frames[slot];
    lease->frame.lease = lease;
    lease->frame.image.stream = NULL;
    lease->held = true;
    return lease;
}

fwr_frame_lease *fwr_lease_open_sink(fwr_exec_node *sink, const fwr_job *job) {
    const fwr_port *input = sink->first->inputs[0];
    fwr_frame_lease *lease =
        fwr_lease_open(sink, &input->pool, fwr_step_at(job, input->node->sched_node)->slot);

    lease->job_id = (fwr_job_id)fwr_job_id_of(job);
    for (int i = 1; i < sink->first->input_count; i++) {
        const fwr_port *side = sink->first->inputs[i];
        const fwr_frame *frame = &side->pool.frames[fwr_step_at(job, side->node->sched_node)->slot];

        memcpy(lease->side_data + fwr_side_data_offset(sink->first, i), frame->image.data[0],
               fwr_frame_bytes(&side->pool.format));
    }
    lease->index = sink->first->stage->first_index + job->position;
    return lease;
}

/* With the lock: nothing outside the pipeline uses the frame any more. */
static void return_slot(fwr_frame_lease *lease, fwr_status status) {
    fwr_exec_node *node = lease->node;
    fwr_pipeline *p = node->pipeline;

    if (status != FWR_OK)
        fwr_pipeline_set_error(p, node, status);
    if (lease->job)
        fwr_step_finished(lease->job, node->sched_node, 0,
                          status == FWR_OK ? FWR_RESULT_DONE : FWR_RESULT_FAILED);
    else
        fwr_node_release(node->sched_node, lease->frame.slot);
    lease->job = NULL;
    if (status != FWR_OK)
        fwr_pipeline_cancel_all(p);
}

static void callers_stream_done(fwr_fence_poll *poll) {
    fwr_frame_lease *lease = FWR_CONTAINER_OF(poll, fwr_frame_lease, poll);
    fwr_pipeline *p = lease->node->pipeline;

    return_slot(lease, poll->status);
    if (--p->references == 0)
        fwr_cond_broadcast(&p->changed);
}

fwr_status fwr_lease_record_fence(fwr_frame_lease *lease, bool *fenced) {
    fwr_device *device = lease->node->pipeline->device;

    *fenced = false;
    if (!lease->poll.fence || lease->frame.image.stream == FWR_NO_STREAM)
        return FWR_OK;

    const fwr_status status =
        device->ops->fence_record(device, lease->poll.fence, lease->frame.image.stream);
    if (status != FWR_OK)
        fwr_executor_check_device(device->executor);
    *fenced = status == FWR_OK;
    return status;
}

void fwr_lease_close(fwr_frame_lease *lease, bool fenced, fwr_status fence_status) {
    fwr_pipeline *p = lease->node->pipeline;

    lease->held = false;
    if (!fenced) {
        return_slot(lease, fence_status);
        return;
    }
    lease->poll.done = callers_stream_done;
    p->references++;
    fwr_executor_poll_fence(p->executor, &lease->poll);
}

/* The public function is defined here because sinks call it too. */
void fwr_release(fwr_frame *frame) {
    if (!frame || !frame->lease || fwr_device_is_inherited(frame->lease->node->pipeline->device))
        return;

    fwr_frame_lease *lease = frame->lease;
    fwr_pipeline *p = lease->node->pipeline;
    bool fenced;
    const fwr_status fence_status = fwr_lease_record_fence(lease, &fenced);

    fwr_executor_lock(p->executor);
    if (p->flow && lease->held)
        fwr_lease_close(lease, fenced, fence_status);
    fwr_executor_unlock(p->executor);
}
