/* A handle is a capsule that owns an object of the library. A call holds a reference to each of its
 * arguments, so no thread can free an object that another is using. */
#ifndef PYTHON_NATIVE_HANDLE_H
#define PYTHON_NATIVE_HANDLE_H

#include "call.h"

typedef struct handle_type {
    const char *name;
    void (*release)(void *object); /* called without the GIL */
    bool has_threads;              /* that run callbacks, and that `release` waits for */
} handle_type;

typedef struct handle {
    const handle_type *type;
    void *object;   /* NULL once the library has taken it back */
    PyObject *keep; /* a list of what must outlive the object */
} handle;

/* Defines `NAME_type`, and `NAME_arg`, which converts an argument to a `handle *` for "O&". */
#define HANDLE_TYPE(name, release, has_threads)                                        \
    static void release_##name(void *object) {                                         \
        release(object);                                                               \
    }                                                                                  \
    const handle_type name##_type = {"frameweir." #name, release_##name, has_threads}; \
    int name##_arg(PyObject *capsule, void *result) {                                  \
        return handle_convert(&name##_type, capsule, result);                          \
    }

#define DECLARE_HANDLE_TYPE(name)         \
    extern const handle_type name##_type; \
    int name##_arg(PyObject *capsule, void *result)

DECLARE_HANDLE_TYPE(batch);
DECLARE_HANDLE_TYPE(batcher);
DECLARE_HANDLE_TYPE(buffer);
DECLARE_HANDLE_TYPE(camera);
DECLARE_HANDLE_TYPE(device);
DECLARE_HANDLE_TYPE(frame);
DECLARE_HANDLE_TYPE(loader);
DECLARE_HANDLE_TYPE(pipeline);
DECLARE_HANDLE_TYPE(telemetry);

/* Takes the object, even on failure. `parent`, which may be NULL, outlives it. */
PyObject *handle_new(const handle_type *type, void *object, PyObject *parent);

int handle_convert(const handle_type *type, PyObject *capsule, handle **result);

/* Converts an int to a pointer, for "O&". Ports, streams and addresses are passed as ints. */
int pointer_arg(PyObject *number, void *result);

#endif
