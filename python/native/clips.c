/* The clip loader and its batches. */
#include "batch.h"
#include "module.h"
#include "stage.h"

HANDLE_TYPE(loader, fwr_clip_loader_destroy, true)

static const field loader_fields[] = {
    FIELD(fwr_clip_loader_params, frames, INT),       FIELD(fwr_clip_loader_params, batch, INT),
    FIELD(fwr_clip_loader_params, max_decoders, INT), FIELD(fwr_clip_loader_params, prefetch, INT),
    FIELD(fwr_clip_loader_params, software, BOOL),    {0}};

typedef struct clip_call {
    fwr_clip clip;
    fwr_tensor_crop crop;
    bool has_crop;
    fwr_clip_loader *loader;
    fwr_clip_batch *batch;
} clip_call;

_Static_assert(offsetof(clip_call, clip) == 0, "the table below mixes both structs");

static const field clip_fields[] = {FIELD(fwr_clip, url, STRING),
                                    INPUT_BYTES_FIELDS(fwr_clip),
                                    FIELD(fwr_clip, frames, BYTES),
                                    FIELD(clip_call, crop, INT, .count = 4),
                                    FIELD_AS("flip", clip_call, crop.flip, BOOL),
                                    FIELD(clip_call, has_crop, BOOL),
                                    {0}};

FUNCTION(loader_create) {
    fwr_tensor_params *tensor = fwr_tensor_params(.width = 0);
    fwr_clip_loader_params *params = fwr_clip_loader_params(.tensor = tensor);
    PyObject *options, *tensor_options;
    handle *device;
    fwr_clip_loader *loader;
    fwr_status status;

    if (!PyArg_ParseTuple(args, "O&O!O!", device_arg, &device, &PyDict_Type, &options, &PyDict_Type,
                          &tensor_options) ||
        !fields_read_values(loader_fields, options, params) ||
        !fields_read_values(tensor_fields, tensor_options, tensor))
        return NULL;
    WITHOUT_GIL(status = fwr_clip_loader_create(device->object, params, &loader));
    return call_check(status) ? handle_new(&loader_type, loader, NULL) : NULL;
}

/* False if the loader is full. Else it keeps what the clip points to, until its batch is pulled. */
FUNCTION(loader_add) {
    clip_call c = {.clip.struct_size = sizeof c.clip};
    handle *loader;
    PyObject *options, *keep;
    fwr_status status = FWR_OK;

    if (!PyArg_ParseTuple(args, "O&O!", loader_arg, &loader, &PyDict_Type, &options) ||
        !(keep = keep_object(loader->keep, PyList_New(0))))
        return NULL;

    const bool read = fields_read(clip_fields, options, &c, keep);
    c.clip.frame_count /= sizeof *c.clip.frames;
    c.clip.crop = c.has_crop ? &c.crop : NULL;
    input_bytes_complete(&c.clip.bytes);
    if (read)
        WITHOUT_GIL(status = fwr_clip_loader_add(loader->object, &c.clip, FWR_NO_WAIT));
    if (read && status == FWR_OK)
        Py_RETURN_TRUE;

    if (read && status != FWR_TIMEOUT)
        call_check(status);
    PyList_SetSlice(loader->keep, PyList_Size(loader->keep) - 1, PY_SSIZE_T_MAX, NULL);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_False);
}

FUNCTION(loader_end) {
    handle *loader;

    if (!PyArg_ParseTuple(args, "O&", loader_arg, &loader))
        return NULL;
    return call_result(fwr_clip_loader_end(loader->object));
}

static fwr_status pull_batch(void *args, fwr_timeout timeout) {
    clip_call *c = args;

    return fwr_clip_loader_pull(c->loader, timeout, &c->batch);
}

/* For each clip: its status, its error, its size, and its timestamps as doubles. */
static PyObject *describe_clips(const fwr_clip_batch *batch, const fwr_tensor *tensor) {
    fwr_clip_info *info = fwr_clip_info(.tag = 0);
    PyObject *list = PyList_New(0);

    for (int i = 0; list && i < tensor->shape[0]; i++) {
        const fwr_status status = fwr_clip_batch_result(batch, i, info);

        if (!keep_object(list,
                         Py_BuildValue("iN(ii)y#", status, PyUnicode_DecodeFSDefault(info->error),
                                       info->width, info->height, info->seconds,
                                       (Py_ssize_t)(tensor->shape[1] * sizeof(double)))))
            Py_CLEAR(list);
    }
    return list;
}

static void release_clips(void *batch, void *stream) {
    fwr_clip_batch_release(batch, stream);
}

FUNCTION(loader_pull) {
    clip_call c = {0};
    fwr_tensor tensor;
    handle *loader;

    if (!PyArg_ParseTuple(args, "O&", loader_arg, &loader))
        return NULL;
    c.loader = loader->object;
    if (!call_waiting(pull_batch, &c, Py_None))
        return NULL;
    fwr_clip_batch_tensor(c.batch, &tensor);

    /* The list's first item is the handle's parent. */
    PyList_SetSlice(loader->keep, 1, 1 + tensor.shape[0], NULL);
    return batch_result(c.batch, release_clips, &tensor, describe_clips(c.batch, &tensor));
}

PyMethodDef clip_methods[] = {
    METHOD(loader_create), METHOD(loader_add), METHOD(loader_end), METHOD(loader_pull), {0}};
