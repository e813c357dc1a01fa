/* A pipeline's life, from its creation to its statistics. */
#include "fields.h"
#include "handle.h"
#include "module.h"

HANDLE_TYPE(pipeline, fwr_pipeline_destroy, true)

static const field params_fields[] = {
    FIELD(fwr_pipeline_params, memory, SIZE),         FIELD(fwr_pipeline_params, depth, INT),
    FIELD(fwr_pipeline_params, priority, INT),        FIELD(fwr_pipeline_params, urgent_jobs, INT),
    FIELD(fwr_pipeline_params, max_requests, INT),    FIELD(fwr_pipeline_params, trace, BOOL),
    FIELD(fwr_pipeline_params, stall_after, SECONDS), {0}};

static const field port_fields[] = {SIZE_FIELD(fwr_port_info),
                                    FIELD(fwr_port_info, format, FORMAT),
                                    MEMORY_FIELD(fwr_port_info),
                                    FIELD(fwr_port_info, frame_rate, RATIONAL),
                                    FIELD(fwr_port_info, time_base, RATIONAL),
                                    FIELD(fwr_port_info, frame_count, INT64),
                                    {0}};

static const field counts_fields[] = {
    FIELD(fwr_counts, admitted, INT64),  FIELD(fwr_counts, delivered, INT64),
    FIELD(fwr_counts, cancelled, INT64), FIELD(fwr_counts, dropped, INT64),
    FIELD(fwr_counts, failed, INT64),    {0}};

static const field drop_fields[] = {
    FIELD_AS("drop", fwr_drop_params, policy, NAMES("never", "oldest", "newest")), {0}};

FUNCTION(pipeline_create) {
    fwr_pipeline_params *params = fwr_pipeline_params(.depth = 0);
    handle *device;
    PyObject *options;

    if (!PyArg_ParseTuple(args, "O&O!", device_arg, &device, &PyDict_Type, &options) ||
        !fields_read_values(params_fields, options, params))
        return NULL;

    fwr_pipeline *p = fwr_pipeline_create(device->object, params);
    return p ? handle_new(&pipeline_type, p, NULL) : call_result(FWR_ERR_USAGE);
}

/* Defines a function of one pipeline, `p`, that runs `statement` without the GIL. */
#define PIPELINE_FUNCTION(name, statement, result)                  \
    FUNCTION(name) {                                                \
        handle *pipeline;                                           \
                                                                    \
        if (!PyArg_ParseTuple(args, "O&", pipeline_arg, &pipeline)) \
            return NULL;                                            \
                                                                    \
        fwr_pipeline *p = pipeline->object;                         \
        PyThreadState *saved = PyEval_SaveThread();                 \
        statement;                                                  \
        PyEval_RestoreThread(saved);                                \
        return result;                                              \
    }

PIPELINE_FUNCTION(pipeline_start, fwr_status status = fwr_pipeline_start(p), call_result(status))
PIPELINE_FUNCTION(pipeline_stop, fwr_pipeline_stop(p), Py_NewRef(Py_None))
PIPELINE_FUNCTION(pipeline_abort, fwr_pipeline_abort(p), Py_NewRef(Py_None))
PIPELINE_FUNCTION(pipeline_check_inputs, fwr_status status = fwr_pipeline_input_status(p),
                  call_result(status))
PIPELINE_FUNCTION(pipeline_stats, char *text = fwr_pipeline_stats(p),
                  call_text(text, FWR_ERR_USAGE))
PIPELINE_FUNCTION(pipeline_explain, char *text = fwr_pipeline_explain(p),
                  call_text(text, FWR_ERR_USAGE))
PIPELINE_FUNCTION(pipeline_trace, char *text = fwr_pipeline_trace(p),
                  call_text(text, FWR_ERR_USAGE))

static fwr_status wait_for_end(void *pipeline, fwr_timeout timeout) {
    return fwr_pipeline_wait(pipeline, timeout);
}

static fwr_status finish(void *pipeline, fwr_timeout timeout) {
    return fwr_pipeline_finish(pipeline, timeout);
}

FUNCTION(pipeline_wait) {
    handle *pipeline;
    int end_input;
    PyObject *timeout;

    if (!PyArg_ParseTuple(args, "O&pO", pipeline_arg, &pipeline, &end_input, &timeout) ||
        !call_waiting(end_input ? finish : wait_for_end, pipeline->object, timeout))
        return NULL;
    Py_RETURN_NONE;
}

/* Every function of a port takes its pipeline too, which keeps the port from being freed. */
static bool read_port(PyObject *args, handle **pipeline, fwr_port **port) {
    return PyArg_ParseTuple(args, "O&O&", pipeline_arg, pipeline, pointer_arg, port);
}

FUNCTION(port_describe) {
    fwr_port_info *info = fwr_port_info(.width = 0);
    handle *pipeline;
    fwr_port *port;

    return read_port(args, &pipeline, &port)
               ? fields_result(fwr_port_describe(port, info), port_fields, info)
               : NULL;
}

FUNCTION(port_counts) {
    fwr_counts *counts = fwr_counts(.admitted = 0);
    handle *pipeline;
    fwr_port *port;

    return read_port(args, &pipeline, &port)
               ? fields_result(fwr_pipeline_counts(pipeline->object, port, counts), counts_fields,
                               counts)
               : NULL;
}

FUNCTION(port_fileno) {
    handle *pipeline;
    fwr_port *port;

    if (!read_port(args, &pipeline, &port))
        return NULL;

    const int descriptor = fwr_port_fd(port);
    return descriptor >= 0 ? PyLong_FromLong(descriptor) : call_result(FWR_ERR_USAGE);
}

FUNCTION(port_set_drop) {
    fwr_drop_params *params = fwr_drop_params(.frames = 0);
    handle *pipeline;
    fwr_port *port;
    PyObject *options;

    if (!PyArg_ParseTuple(args, "O&O&O!", pipeline_arg, &pipeline, pointer_arg, &port, &PyDict_Type,
                          &options) ||
        !fields_read_values(drop_fields, options, params))
        return NULL;
    return call_result(fwr_set_drop(pipeline->object, port, params));
}

PyMethodDef pipeline_methods[] = {METHOD(pipeline_create), METHOD(pipeline_start),
                                  METHOD(pipeline_stop),   METHOD(pipeline_abort),
                                  METHOD(pipeline_wait),   METHOD(pipeline_check_inputs),
                                  METHOD(pipeline_stats),  METHOD(pipeline_explain),
                                  METHOD(pipeline_trace),  METHOD(port_describe),
                                  METHOD(port_counts),     METHOD(port_fileno),
                                  METHOD(port_set_drop),   {0}};
