/* The memory behind tensors. */
#include "fields.h"
#include "handle.h"
#include "module.h"

HANDLE_TYPE(buffer, fwr_buffer_release, false)

typedef fwr_buffer_write_params write_params;

static const field write_fields[] = {FIELD(write_params, offset, SIZE),
                                     FIELD(write_params, data, POINTER),
                                     FIELD(write_params, row_size, SIZE),
                                     FIELD(write_params, rows, SIZE),
                                     FIELD(write_params, stride, SIZE),
                                     MEMORY_FIELD(write_params),
                                     {0}};

FUNCTION(buffer_create) {
    handle *device;
    int on_device;
    Py_ssize_t size;
    fwr_buffer *buffer;
    fwr_status status;

    if (!PyArg_ParseTuple(args, "O&pn", device_arg, &device, &on_device, &size))
        return NULL;
    WITHOUT_GIL(status = fwr_buffer_create(device->object, on_device, (size_t)size, &buffer));
    if (!call_check(status))
        return NULL;

    void *data = fwr_buffer_data(buffer);
    return Py_BuildValue("NN", handle_new(&buffer_type, buffer, NULL), PyLong_FromVoidPtr(data));
}

FUNCTION(buffer_write) {
    write_params *params = fwr_buffer_write_params(.offset = 0);
    handle *buffer;
    PyObject *options;
    fwr_status status;

    if (!PyArg_ParseTuple(args, "O&O!", buffer_arg, &buffer, &PyDict_Type, &options) ||
        !fields_read_values(write_fields, options, params))
        return NULL;
    WITHOUT_GIL(status = fwr_buffer_write(buffer->object, params));
    return call_result(status);
}

FUNCTION(buffer_use_stream) {
    handle *buffer;
    void *stream;

    if (!PyArg_ParseTuple(args, "O&O&", buffer_arg, &buffer, pointer_arg, &stream))
        return NULL;
    return call_result(fwr_buffer_use_stream(buffer->object, stream));
}

PyMethodDef buffer_methods[] = {
    METHOD(buffer_create), METHOD(buffer_write), METHOD(buffer_use_stream), {0}};
