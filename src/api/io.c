/* The public functions that move frames in and out. */
#include "api/io.h"

#include "api/job.h"
#include "base/error.h"
#include "pipeline/run/io.h"
#include "pipeline/run/lifecycle.h"

#include <string.h>

static fwr_status check_endpoint(const fwr_port *port, fwr_stage_kind kind, const void *argument) {
    if (!port)
        return fwr_fail(FWR_ERR_USAGE, "the port is NULL; fwr_pipeline_error() says why");
    if (port->stage->kind != kind)
        return fwr_fail(FWR_ERR_USAGE, "%s is not an %s; pass a port from fwr_add_%s()",
                        port->stage->name, kind == FWR_STAGE_INPUT ? "input" : "output",
                        kind == FWR_STAGE_INPUT ? "input" : "output");
    if (!argument)
        return fwr_fail(FWR_ERR_USAGE, "the image or the frame pointer is NULL");
    return fwr_lifecycle_check_started(port->pipeline);
}

static fwr_status check_borrowed(const fwr_frame *frame) {
    if (!frame || fwr_io_port_of(frame)->stage->kind != FWR_STAGE_INPUT)
        return fwr_fail(FWR_ERR_USAGE, "the frame is not from fwr_borrow()");
    return fwr_device_check_process(fwr_io_port_of(frame)->stage->device);
}

/* The caller's image, completed, if frames of the port can be copied from or to it. */
static fwr_status check_image(const fwr_port *port, const fwr_image *given, fwr_image *image) {
    const fwr_stage *stage = port->stage;

    *image = *given;
    if (fwr_image_complete(image, &stage->video.format) != FWR_OK)
        return fwr_prefix_error(stage->name, FWR_ERR_USAGE);
    if (stage->memory == FWR_MEMORY_HOST || !fwr_device_is_cuda(stage->device))
        return FWR_OK;

    if (image->stream == FWR_NO_STREAM)
        return fwr_fail(FWR_ERR_USAGE,
                        "%s: a copy in device memory needs a stream; set the image's", stage->name);
    for (int i = 0; i < FWR_MAX_PLANES; i++) {
        if (image->stride[i] < 0)
            return fwr_fail(FWR_ERR_USAGE, "%s: device memory cannot have a negative stride",
                            stage->name);
    }
    return FWR_OK;
}

fwr_status fwr_borrow_for(fwr_port *input, int priority, fwr_timeout timeout, fwr_frame **frame) {
    FWR_TRY(check_endpoint(input, FWR_STAGE_INPUT, frame));
    *frame = NULL;
    FWR_TRY(fwr_check_priority(priority));
    return fwr_io_borrow(input, priority, timeout, frame);
}

fwr_status fwr_borrow(fwr_port *input, fwr_timeout timeout, fwr_frame **frame) {
    return fwr_borrow_for(input, 0, timeout, frame);
}

fwr_status fwr_frame_fill(fwr_frame *frame, const fwr_image *given) {
    fwr_image image;

    FWR_TRY(check_borrowed(frame));
    FWR_TRY(check_endpoint(fwr_io_port_of(frame), FWR_STAGE_INPUT, given));
    FWR_TRY(check_image(fwr_io_port_of(frame), given, &image));
    fwr_image_copy_timestamp(&frame->image, &image);
    return fwr_io_copy(frame, &image, true);
}

fwr_status fwr_frame_check_stage(const fwr_frame *frame, const fwr_port *stage) {
    FWR_TRY(check_borrowed(frame));
    if (!stage || stage->pipeline != fwr_io_port_of(frame)->pipeline)
        return fwr_fail(FWR_ERR_USAGE,
                        "values need their data, and a stage of the frame's pipeline");
    return FWR_OK;
}

fwr_status fwr_frame_set_values(fwr_frame *frame, const fwr_values *values) {
    FWR_TRY(fwr_frame_check_stage(frame, values && values->data ? values->stage : NULL));

    const fwr_port *port = values->stage;
    if (values->size == 0 || values->size != port->stage->values_size)
        return fwr_fail(FWR_ERR_USAGE, "%s takes %zu bytes of values, not %zu; set its values_size",
                        port->stage->name, port->stage->values_size, values->size);
    memcpy(fwr_io_edit_values(frame, port), values->data, values->size);
    return FWR_OK;
}

fwr_status fwr_submit_job(fwr_frame *frame, const fwr_job_params *params, fwr_job_id *job) {
    fwr_job_args args;

    FWR_TRY(check_borrowed(frame));

    const fwr_status status = fwr_job_args_of(fwr_io_port_of(frame)->pipeline, params, &args);
    if (status != FWR_OK) {
        fwr_release(frame);
        return status;
    }
    return fwr_io_submit(frame, &args, job);
}

fwr_status fwr_submit(fwr_frame *frame) {
    return fwr_submit_job(frame, NULL, NULL);
}

fwr_status fwr_push_job(fwr_port *input, const fwr_image *given, const fwr_job_params *params,
                        fwr_timeout timeout, fwr_job_id *job) {
    fwr_job_args args;
    fwr_image image;
    fwr_frame *frame;

    FWR_TRY(check_endpoint(input, FWR_STAGE_INPUT, given));
    FWR_TRY(check_image(input, given, &image));
    FWR_TRY(fwr_job_args_of(input->pipeline, params, &args));
    FWR_TRY(fwr_io_borrow(input, args.priority, timeout, &frame));

    fwr_image_copy_timestamp(&frame->image, &image);
    const fwr_status status = fwr_io_copy(frame, &image, true);
    if (status != FWR_OK) {
        fwr_release(frame);
        return status;
    }
    return fwr_io_submit(frame, &args, job);
}

fwr_status fwr_push(fwr_port *input, const fwr_image *image, fwr_timeout timeout) {
    return fwr_push_job(input, image, NULL, timeout, NULL);
}

fwr_status fwr_pull(fwr_port *output, fwr_timeout timeout, fwr_frame **frame) {
    FWR_TRY(check_endpoint(output, FWR_STAGE_OUTPUT, frame));
    *frame = NULL;
    return fwr_io_pull(output, timeout, frame);
}

fwr_status fwr_pull_into(fwr_port *output, fwr_image *given, fwr_timeout timeout) {
    fwr_image image;
    fwr_frame *frame;

    FWR_TRY(check_endpoint(output, FWR_STAGE_OUTPUT, given));
    FWR_TRY(check_image(output, given, &image));
    FWR_TRY(fwr_io_pull(output, timeout, &frame));

    given->width = image.width;
    given->height = image.height;
    given->format = image.format;
    fwr_image_copy_timestamp(given, &frame->image);

    const fwr_status status = fwr_io_copy(frame, &image, false);
    fwr_release(frame);
    return status;
}

fwr_image *fwr_frame_image(fwr_frame *frame) {
    return frame ? &frame->image : NULL;
}

const void *fwr_frame_side_data(const fwr_frame *frame, int index, size_t *size) {
    size_t unused;

    return fwr_io_side_data(frame, index, size ? size : &unused);
}

int fwr_frame_slot(const fwr_frame *frame) {
    return frame ? frame->slot : -1;
}

fwr_job_id fwr_frame_job(const fwr_frame *frame) {
    return frame ? fwr_io_job_of(frame) : 0;
}

int64_t fwr_frame_index(const fwr_frame *frame) {
    return frame ? fwr_io_index_of(frame) : -1;
}

int fwr_port_fd(fwr_port *port) {
    const bool output = port && port->stage->kind == FWR_STAGE_OUTPUT;

    if (check_endpoint(port, output ? FWR_STAGE_OUTPUT : FWR_STAGE_INPUT, port) != FWR_OK)
        return -1;
    return fwr_io_descriptor(port);
}
