/* Opens and describes devices, and waits for the caller's streams. */
#include "fields.h"
#include "handle.h"
#include "module.h"

HANDLE_TYPE(device, fwr_device_close, true)

static const field params_fields[] = {FIELD(fwr_device_params, kind, NAMES("auto", "cpu", "cuda")),
                                      FIELD(fwr_device_params, index, INT),
                                      FIELD(fwr_device_params, threads, INT),
                                      FIELD(fwr_device_params, cache_size, SIZE),
                                      {0}};

static const field info_fields[] = {
    FIELD(fwr_device_info, id, STRING),        FIELD(fwr_device_info, name, STRING),
    FIELD(fwr_device_info, index, INT),        FIELD(fwr_device_info, memory, SIZE),
    FIELD(fwr_device_info, copy_engines, INT), {0}};

FUNCTION(device_open) {
    fwr_device_params *params = fwr_device_params(.log = call_log);
    PyObject *options;
    fwr_device *device;
    fwr_status status;

    if (!PyArg_ParseTuple(args, "O!", &PyDict_Type, &options) ||
        !fields_read_values(params_fields, options, params))
        return NULL;
    WITHOUT_GIL(status = fwr_device_open(params, &device));
    return call_check(status) ? handle_new(&device_type, device, NULL) : NULL;
}

FUNCTION(device_describe) {
    fwr_device_info *info = fwr_device_info(.index = 0);
    handle *device;

    if (!PyArg_ParseTuple(args, "O&", device_arg, &device))
        return NULL;
    return fields_result(fwr_device_describe(device->object, info), info_fields, info);
}

FUNCTION(device_abandon) {
    handle *device;

    if (!PyArg_ParseTuple(args, "O&", device_arg, &device))
        return NULL;
    fwr_device_abandon(device->object);
    Py_RETURN_NONE;
}

static PyObject *cuda_device_count(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    int count;

    WITHOUT_GIL(count = fwr_cuda_device_count());
    return PyLong_FromLong(count);
}

/* Destroying a timeline waits for the streams that are to signal it. */
static fwr_status synchronize(fwr_device *device, void *stream) {
    fwr_timeline *timeline = fwr_timeline_create(device, fwr_timeline_params(.max_pending = 1));

    if (!timeline)
        return FWR_ERR_DEVICE;

    const fwr_status status = fwr_timeline_signal_after(timeline, 1, stream);
    fwr_timeline_destroy(timeline);
    return status;
}

FUNCTION(stream_synchronize) {
    handle *device;
    void *stream;
    fwr_status status;

    if (!PyArg_ParseTuple(args, "O&O&", device_arg, &device, pointer_arg, &stream))
        return NULL;
    WITHOUT_GIL(status = synchronize(device->object, stream));
    return call_result(status);
}

PyMethodDef device_methods[] = {METHOD(device_open),        METHOD(device_describe),
                                METHOD(device_abandon),     METHOD(cuda_device_count),
                                METHOD(stream_synchronize), {0}};
