/* Moves frames in and out of a pipeline, and controls their jobs. */
#include "frame.h"

#include "handle.h"
#include "module.h"

/* A borrowed frame. */
HANDLE_TYPE(frame, fwr_release, false)

const field image_fields[] = {FIELD(fwr_image, data, POINTER, .count = FWR_MAX_PLANES),
                              FIELD(fwr_image, stride, INT64, .count = FWR_MAX_PLANES),
                              SIZE_FIELD(fwr_image),
                              FIELD(fwr_image, format, FORMAT),
                              FIELD(fwr_image, pts, INT64),
                              FIELD(fwr_image, duration, INT64),
                              FIELD(fwr_image, tag, UINT64),
                              FIELD(fwr_image, stream, POINTER),
                              {0}};

static const field job_fields[] = {
    FIELD(fwr_job_params, priority, INT), FIELD(fwr_job_params, deadline, SECONDS), {0}};

/* The arguments and results of the calls that wait. */
typedef struct frame_call {
    fwr_pipeline *pipeline;
    fwr_port *port;
    fwr_job_params job_params;
    long long index;
    fwr_job_id job;
    fwr_frame *frame;
} frame_call;

static fwr_status pull_frame(void *args, fwr_timeout timeout) {
    frame_call *c = args;

    return fwr_pull(c->port, timeout, &c->frame);
}

static PyObject *copy_side_data(const fwr_frame *frame) {
    PyObject *list = PyList_New(0);
    const char *data;
    size_t size;

    for (int i = 0; list && (data = fwr_frame_side_data(frame, i, &size)); i++) {
        if (!keep_object(list, PyBytes_FromStringAndSize(data, (Py_ssize_t)size)))
            Py_CLEAR(list);
    }
    return list;
}

FUNCTION(pull) {
    frame_call c = {0};
    handle *pipeline;
    PyObject *timeout;
    fwr_buffer *buffer;
    fwr_image image;
    fwr_status status;

    if (!PyArg_ParseTuple(args, "O&O&O", pipeline_arg, &pipeline, pointer_arg, &c.port, &timeout) ||
        !call_waiting(pull_frame, &c, timeout))
        return NULL;

    PyObject *side_data = copy_side_data(c.frame);
    if (!side_data) {
        WITHOUT_GIL(fwr_release(c.frame));
        return NULL;
    }
    c.job = fwr_frame_job(c.frame);
    c.index = fwr_frame_index(c.frame);
    WITHOUT_GIL(status = fwr_frame_keep(c.frame, &buffer, &image));

    PyObject *capsule = call_check(status) ? handle_new(&buffer_type, buffer, NULL) : NULL;
    return Py_BuildValue("NNLKN", capsule, capsule ? fields_write(image_fields, &image) : NULL,
                         c.index, (unsigned long long)c.job, side_data);
}

static fwr_status borrow_frame(void *args, fwr_timeout timeout) {
    frame_call *c = args;

    return fwr_borrow_for(c->port, c->job_params.priority, timeout, &c->frame);
}

FUNCTION(borrow) {
    frame_call c = {0};
    handle *pipeline;
    PyObject *timeout;

    if (!PyArg_ParseTuple(args, "O&O&iO", pipeline_arg, &pipeline, pointer_arg, &c.port,
                          &c.job_params.priority, &timeout) ||
        !call_waiting(borrow_frame, &c, timeout))
        return NULL;

    PyObject *frame = handle_new(&frame_type, c.frame, PyTuple_GetItem(args, 0));
    return frame ? Py_BuildValue("NN", frame, fields_write(image_fields, fwr_frame_image(c.frame)))
                 : NULL;
}

FUNCTION(frame_fill) {
    fwr_image image = {0};
    handle *frame;
    PyObject *dict;
    fwr_status status;

    if (!PyArg_ParseTuple(args, "O&O!", frame_arg, &frame, &PyDict_Type, &dict) ||
        !fields_read_values(image_fields, dict, &image))
        return NULL;
    WITHOUT_GIL(status = fwr_frame_fill(frame->object, &image));
    return call_result(status);
}

FUNCTION(frame_update) {
    handle *frame;
    PyObject *dict;

    if (!PyArg_ParseTuple(args, "O&O!", frame_arg, &frame, &PyDict_Type, &dict) ||
        !fields_read_values(image_fields, dict, fwr_frame_image(frame->object)))
        return NULL;
    Py_RETURN_NONE;
}

FUNCTION(frame_set_values) {
    fwr_values values;
    handle *frame;
    Py_ssize_t size;

    if (!PyArg_ParseTuple(args, "O&O&y#", frame_arg, &frame, pointer_arg, &values.stage,
                          &values.data, &size))
        return NULL;
    values.size = (size_t)size;
    return call_result(fwr_frame_set_values(frame->object, &values));
}

static fwr_frame *take_frame(handle *frame) {
    fwr_frame *taken = frame->object;

    frame->object = NULL;
    return taken;
}

FUNCTION(frame_submit) {
    fwr_job_params *params = fwr_job_params(.priority = 0);
    handle *frame;
    PyObject *options;
    fwr_job_id job;
    fwr_status status;

    if (!PyArg_ParseTuple(args, "O&O!", frame_arg, &frame, &PyDict_Type, &options) ||
        !fields_read_values(job_fields, options, params))
        return NULL;

    fwr_frame *taken = take_frame(frame);
    WITHOUT_GIL(status = fwr_submit_job(taken, params, &job));
    return call_check(status) ? PyLong_FromUnsignedLongLong(job) : NULL;
}

/* Does nothing for a frame that was submitted. */
FUNCTION(frame_release) {
    PyObject *capsule;
    handle *frame;

    if (!PyArg_ParseTuple(args, "O", &capsule) ||
        !(frame = PyCapsule_GetPointer(capsule, frame_type.name)))
        return NULL;

    fwr_frame *taken = take_frame(frame);
    WITHOUT_GIL(fwr_release(taken));
    Py_RETURN_NONE;
}

static fwr_status request_frame(void *args, fwr_timeout timeout) {
    frame_call *c = args;

    return fwr_request(c->pipeline, c->index, &c->job_params, timeout, &c->job);
}

FUNCTION(request) {
    frame_call c = {.job_params = *fwr_job_params(.priority = 0)};
    handle *pipeline;
    PyObject *options, *timeout;

    if (!PyArg_ParseTuple(args, "O&LO!O", pipeline_arg, &pipeline, &c.index, &PyDict_Type, &options,
                          &timeout) ||
        !fields_read_values(job_fields, options, &c.job_params))
        return NULL;
    c.pipeline = pipeline->object;
    return call_waiting(request_frame, &c, timeout) ? PyLong_FromUnsignedLongLong(c.job) : NULL;
}

/* False if it was too late. */
static PyObject *job_result(fwr_status status) {
    return status == FWR_END || call_check(status) ? PyBool_FromLong(status == FWR_OK) : NULL;
}

FUNCTION(job_cancel) {
    handle *pipeline;
    unsigned long long job;

    if (!PyArg_ParseTuple(args, "O&K", pipeline_arg, &pipeline, &job))
        return NULL;
    return job_result(fwr_job_cancel(pipeline->object, job));
}

FUNCTION(job_set_priority) {
    handle *pipeline;
    unsigned long long job;
    int priority;

    if (!PyArg_ParseTuple(args, "O&Ki", pipeline_arg, &pipeline, &job, &priority))
        return NULL;
    return job_result(fwr_job_set_priority(pipeline->object, job, priority));
}

static fwr_status wait_for_job(void *args, fwr_timeout timeout) {
    const frame_call *c = args;

    return fwr_job_wait(c->pipeline, c->job, timeout);
}

FUNCTION(job_wait) {
    handle *pipeline;
    unsigned long long job;
    PyObject *timeout;

    if (!PyArg_ParseTuple(args, "O&KO", pipeline_arg, &pipeline, &job, &timeout) ||
        !call_waiting(wait_for_job, &(frame_call){.pipeline = pipeline->object, .job = job},
                      timeout))
        return NULL;
    Py_RETURN_NONE;
}

PyMethodDef frame_methods[] = {METHOD(pull),
                               METHOD(borrow),
                               METHOD(frame_fill),
                               METHOD(frame_update),
                               METHOD(frame_set_values),
                               METHOD(frame_submit),
                               METHOD(frame_release),
                               METHOD(request),
                               METHOD(job_cancel),
                               METHOD(job_set_priority),
                               METHOD(job_wait),
                               {0}};
