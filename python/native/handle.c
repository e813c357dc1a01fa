/* Frees the library's objects when Python drops their capsules. */
#include "handle.h"

#include <stdlib.h>

static void release(const handle_type *type, void *object) {
    if (object)
        WITHOUT_GIL(type->release(object));
}

static int free_handle(void *pointer) {
    handle *h = pointer;

    /* The main thread may be in a callback too, as that of the log. */
    if (h->type->has_threads && callback_is_running()) {
        Py_AddPendingCall(free_handle, h);
        return 0;
    }
    release(h->type, h->object);
    Py_DECREF(h->keep);
    free(h);
    return 0;
}

/* A library's thread cannot free the pipeline or the device that it belongs to, and the garbage
 * collector may run on any thread. So in a callback, that is left to the main thread. */
static void destroy_capsule(PyObject *capsule) {
    PyObject *type, *value, *traceback;

    if (call_is_exiting())
        return;
    PyErr_Fetch(&type, &value, &traceback);
    free_handle(PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule)));
    PyErr_Restore(type, value, traceback);
}

PyObject *handle_new(const handle_type *type, void *object, PyObject *parent) {
    handle *h = malloc(sizeof *h);
    PyObject *keep = h ? Py_BuildValue("[O]", parent ? parent : Py_None) : PyErr_NoMemory();
    PyObject *capsule = keep ? PyCapsule_New(h, type->name, destroy_capsule) : NULL;

    if (h && capsule) {
        *h = (handle){type, object, keep};
        return capsule;
    }
    release(type, object);
    Py_XDECREF(keep);
    free(h);
    return NULL;
}

int handle_convert(const handle_type *type, PyObject *capsule, handle **result) {
    *result = PyCapsule_GetPointer(capsule, type->name);
    if (*result && !(*result)->object)
        call_raise(FWR_ERR_USAGE, "the frame was submitted or released already");
    return *result && (*result)->object;
}

int pointer_arg(PyObject *number, void *result) {
    void *pointer = number == Py_None ? NULL : PyLong_AsVoidPtr(number);

    *(void **)result = pointer;
    return pointer || !PyErr_Occurred();
}
