/* The batcher, its sources, and the way back from a tensor's points to a frame's. */
#include "batch.h"
#include "module.h"
#include "stage.h"

HANDLE_TYPE(batcher, fwr_batcher_destroy, true)

static const field batcher_fields[] = {
    FIELD(fwr_batcher_params, batch, INT), FIELD(fwr_batcher_params, max_delay, SECONDS), {0}};

static const field source_fields[] = {FIELD(fwr_batcher_source_params, tag, UINT64),
                                      FIELD(fwr_batcher_source_params, queue, INT),
                                      FIELD(fwr_batcher_source_params, live, BOOL),
                                      {0}};

static const field frame_fields[] = {FIELD(fwr_batched_frame, source, UINT64),
                                     FIELD(fwr_batched_frame, tag, UINT64),
                                     FIELD(fwr_batched_frame, index, INT64),
                                     FIELD(fwr_batched_frame, pts, INT64),
                                     FIELD(fwr_batched_frame, time_base, INT, .count = 2),
                                     FIELD(fwr_batched_frame, dropped, INT64),
                                     SIZE_FIELD(fwr_batched_frame),
                                     {0}};

FUNCTION(batcher_create) {
    fwr_tensor_params *tensor = fwr_tensor_params(.width = 0);
    fwr_batcher_params *params = fwr_batcher_params(.tensor = tensor);
    PyObject *options, *tensor_options;
    handle *device;
    fwr_batcher *batcher;
    fwr_status status;

    if (!PyArg_ParseTuple(args, "O&O!O!", device_arg, &device, &PyDict_Type, &options, &PyDict_Type,
                          &tensor_options) ||
        !fields_read_values(batcher_fields, options, params) ||
        !fields_read_values(tensor_fields, tensor_options, tensor))
        return NULL;
    WITHOUT_GIL(status = fwr_batcher_create(device->object, params, &batcher));
    return call_check(status) ? handle_new(&batcher_type, batcher, NULL) : NULL;
}

/* Takes the arguments of every stage as a tuple, and the batcher. */
FUNCTION(add_to_batcher) {
    fwr_batcher_source_params *params = fwr_batcher_source_params(.tag = 0);
    PyObject *first;
    handle *batcher;
    stage_call call;

    if (!PyArg_ParseTuple(args, "O!O&", &PyTuple_Type, &first, batcher_arg, &batcher) ||
        !stage_read(first, source_fields, params, &call))
        return NULL;
    params->batcher = batcher->object;
    return stage_result(call.pipeline, fwr_add_to_batcher(call.pipeline, call.source, params));
}

typedef struct pull_call {
    fwr_batcher *batcher;
    fwr_frame_batch *batch;
} pull_call;

static fwr_status pull_batch(void *args, fwr_timeout timeout) {
    pull_call *c = args;

    return fwr_batcher_pull(c->batcher, timeout, &c->batch);
}

static void release_frames(void *batch, void *stream) {
    fwr_frame_batch_release(batch, stream);
}

FUNCTION(batcher_pull) {
    fwr_batched_frame *frame = fwr_batched_frame(.tag = 0);
    handle *batcher;
    PyObject *timeout;
    fwr_tensor tensor;

    if (!PyArg_ParseTuple(args, "O&O", batcher_arg, &batcher, &timeout))
        return NULL;

    pull_call c = {.batcher = batcher->object};
    if (!call_waiting(pull_batch, &c, timeout))
        return NULL;

    PyObject *frames = PyList_New(0);
    for (int i = 0; frames && fwr_frame_batch_describe(c.batch, i, frame) == FWR_OK; i++) {
        if (!keep_object(frames, fields_write(frame_fields, frame)))
            Py_CLEAR(frames);
    }
    fwr_frame_batch_tensor(c.batch, &tensor);
    return batch_result(c.batch, release_frames, &tensor, frames);
}

FUNCTION(tensor_map) {
    fwr_tensor_params *params = fwr_tensor_params(.width = 0);
    fwr_tensor_mapping m;
    PyObject *options;
    int width, height;

    if (!PyArg_ParseTuple(args, "O!(ii)", &PyDict_Type, &options, &width, &height) ||
        !fields_read_values(tensor_fields, options, params) ||
        !call_check(fwr_tensor_map(params, width, height, NULL, &m)))
        return NULL;
    return Py_BuildValue("dddd", m.scale_x, m.scale_y, m.offset_x, m.offset_y);
}

PyMethodDef batcher_methods[] = {
    METHOD(batcher_create), METHOD(add_to_batcher), METHOD(batcher_pull), METHOD(tensor_map), {0}};
