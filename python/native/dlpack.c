/* Makes and consumes the capsules of DLPack, with and without a version. */
#include "handle.h"
#include "module.h"

#include <dlpack/dlpack.h>

#include <stdlib.h>

/* Headers before DLPack 1.0 lack this struct, without which NumPy takes a tensor as read-only. */
#ifndef DLPACK_MAJOR_VERSION
struct DLManagedTensorVersioned {
    struct {
        uint32_t major, minor;
    } version;
    void *manager_ctx;
    void (*deleter)(struct DLManagedTensorVersioned *self);
    uint64_t flags;
    DLTensor dl_tensor;
};
#endif

#define PLAIN "dltensor"
#define VERSIONED "dltensor_versioned"

enum {
    MAX_DIMS = 8
};

typedef struct DLManagedTensorVersioned versioned_tensor;

typedef struct exported {
    DLManagedTensor plain;
    versioned_tensor versioned;
    int64_t shape[MAX_DIMS], strides[MAX_DIMS];
    PyObject *owner;
} exported;

/* A consumer may free its tensor on any thread, with or without the GIL. */
static void free_exported(exported *tensor) {
    if (!call_is_exiting()) {
        const PyGILState_STATE state = PyGILState_Ensure();

        Py_DECREF(tensor->owner);
        PyGILState_Release(state);
    }
    free(tensor);
}

static void delete_plain(DLManagedTensor *tensor) {
    free_exported(tensor->manager_ctx);
}

static void delete_versioned(versioned_tensor *tensor) {
    free_exported(tensor->manager_ctx);
}

/* A consumer renames the capsule that it takes over. */
static void destroy_capsule(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, PLAIN))
        delete_plain(PyCapsule_GetPointer(capsule, PLAIN));
    else if (PyCapsule_IsValid(capsule, VERSIONED))
        delete_versioned(PyCapsule_GetPointer(capsule, VERSIONED));
}

static bool read_dims(PyObject *tuple, int count, int64_t *dims) {
    for (int i = 0; i < count; i++) {
        PyObject *item = PyTuple_GetItem(tuple, i);

        if (!item || ((dims[i] = PyLong_AsLongLong(item)) == -1 && PyErr_Occurred()))
            return false;
    }
    return true;
}

FUNCTION(dlpack_export) {
    DLTensor view = {.dtype.lanes = 1};
    PyObject *owner, *shape, *strides;
    int device, versioned;
    unsigned long long flags;

    if (!PyArg_ParseTuple(args, "OO&O!O!(bb)(ii)pK", &owner, pointer_arg, &view.data, &PyTuple_Type,
                          &shape, &PyTuple_Type, &strides, &view.dtype.code, &view.dtype.bits,
                          &device, &view.device.device_id, &versioned, &flags))
        return NULL;
    if (PyTuple_Size(shape) > MAX_DIMS)
        return call_raise(FWR_ERR_USAGE, "the tensor has too many dimensions");

    exported *tensor = malloc(sizeof *tensor);
    if (!tensor)
        return PyErr_NoMemory();
    view.device.device_type = (DLDeviceType)device;
    view.ndim = (int)PyTuple_Size(shape);
    view.shape = tensor->shape;
    view.strides = tensor->strides;
    tensor->owner = Py_NewRef(owner);
    tensor->plain = (DLManagedTensor){view, tensor, delete_plain};
    tensor->versioned = (versioned_tensor){{1, 0}, tensor, delete_versioned, flags, view};

    PyObject *capsule = NULL;
    if (read_dims(shape, view.ndim, view.shape) && read_dims(strides, view.ndim, view.strides))
        capsule = versioned ? PyCapsule_New(&tensor->versioned, VERSIONED, destroy_capsule)
                            : PyCapsule_New(&tensor->plain, PLAIN, destroy_capsule);
    if (!capsule)
        free_exported(tensor);
    return capsule;
}

static PyObject *write_dims(const int64_t *dims, int count) {
    PyObject *tuple = dims ? PyTuple_New(count) : Py_NewRef(Py_None);

    for (int i = 0; dims && tuple && i < count; i++) {
        PyObject *item = PyLong_FromLongLong(dims[i]);

        if (!item || PyTuple_SetItem(tuple, i, item) < 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

/* The capsule stays its producer's, and frees the tensor when the caller drops it. */
FUNCTION(dlpack_describe) {
    const DLTensor *view;
    PyObject *capsule;

    if (!PyArg_ParseTuple(args, "O", &capsule))
        return NULL;
    if (PyCapsule_IsValid(capsule, VERSIONED)) {
        const versioned_tensor *tensor = PyCapsule_GetPointer(capsule, VERSIONED);

        if (tensor->version.major != 1)
            return PyErr_Format(PyExc_BufferError, "the tensor is of DLPack %u, not 1",
                                tensor->version.major);
        view = &tensor->dl_tensor;
    } else {
        const DLManagedTensor *tensor = PyCapsule_GetPointer(capsule, PLAIN);

        if (!tensor)
            return NULL;
        view = &tensor->dl_tensor;
    }

    return Py_BuildValue("NNN(ii)", PyLong_FromVoidPtr((char *)view->data + view->byte_offset),
                         view->ndim ? write_dims(view->shape, view->ndim) : PyTuple_New(0),
                         write_dims(view->strides, view->ndim), view->dtype.code,
                         view->dtype.bits * view->dtype.lanes);
}

PyMethodDef dlpack_methods[] = {METHOD(dlpack_export), METHOD(dlpack_describe), {0}};
