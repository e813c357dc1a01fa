/* Gives a batch back on the stream of its consumer. */
#include "batch.h"

#include "fields.h"
#include "handle.h"
#include "module.h"

#include <stdlib.h>

typedef struct held_batch {
    void *batch, *stream;
    batch_release *release;
} held_batch;

static void give_back(held_batch *held) {
    held->release(held->batch, held->stream);
    free(held);
}

HANDLE_TYPE(batch, give_back, false)

static const field tensor_fields[] = {
    FIELD(fwr_tensor, data, POINTER),
    FIELD(fwr_tensor, dtype, NAMES("uint8", "float16", "float32")),
    FIELD(fwr_tensor, ndim, INT),
    FIELD(fwr_tensor, shape, INT64, .count = FWR_MAX_DIMS),
    {0}};

PyObject *batch_result(void *batch, batch_release *release, const fwr_tensor *tensor,
                       PyObject *items) {
    held_batch *held = items ? malloc(sizeof *held) : NULL;

    if (!held) {
        WITHOUT_GIL(release(batch, FWR_NO_STREAM));
        Py_XDECREF(items);
        return items ? PyErr_NoMemory() : NULL;
    }
    *held = (held_batch){batch, FWR_NO_STREAM, release};

    PyObject *capsule = handle_new(&batch_type, held, NULL);
    return Py_BuildValue("NNN", capsule, capsule ? fields_write(tensor_fields, tensor) : NULL,
                         items);
}

FUNCTION(batch_set_stream) {
    handle *batch;
    void *stream;

    if (!PyArg_ParseTuple(args, "O&O&", batch_arg, &batch, pointer_arg, &stream))
        return NULL;
    ((held_batch *)batch->object)->stream = stream;
    Py_RETURN_NONE;
}

PyMethodDef batch_methods[] = {METHOD(batch_set_stream), {0}};
