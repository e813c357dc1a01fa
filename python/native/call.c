/* Turns statuses into exceptions, waits interruptibly, and lets the library's threads into Python.
 */
#include "call.h"

#include <math.h>
#include <stdatomic.h>

#define SIGNAL_PERIOD FWR_MS(50)
#define LONGEST_SECONDS 1e9

/* The levels of Python's logging. */
enum {
    LEVEL_INFO = 20,
    LEVEL_WARNING = 30,
};

static PyObject *error_of_status, *logger;
static atomic_bool exiting;
static _Thread_local int callback_depth;

bool call_init(void) {
    PyObject *errors = PyImport_ImportModule("frameweir._errors");

    error_of_status = errors ? PyObject_GetAttrString(errors, "error_of_status") : NULL;
    logger = error_of_status ? PyObject_GetAttrString(errors, "logger") : NULL;
    Py_XDECREF(errors);
    return logger != NULL;
}

PyObject *call_raise(fwr_status status, const char *message) {
    PyObject *error =
        PyObject_CallFunction(error_of_status, "iN", status, PyUnicode_DecodeFSDefault(message));

    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    return NULL;
}

bool call_check(fwr_status status) {
    if (status != FWR_OK)
        call_raise(status, fwr_last_error());
    return status == FWR_OK;
}

PyObject *call_result(fwr_status status) {
    return call_check(status) ? Py_NewRef(Py_None) : NULL;
}

PyObject *call_text(char *text, fwr_status failure) {
    if (!text)
        return call_result(failure);

    PyObject *result = PyUnicode_DecodeFSDefault(text);
    fwr_free(text);
    return result;
}

bool call_timeout(PyObject *seconds, fwr_timeout *timeout) {
    const double value = seconds == Py_None ? INFINITY : PyFloat_AsDouble(seconds);

    if (!(value >= 0)) {
        if (!PyErr_Occurred())
            call_raise(FWR_ERR_USAGE, "a time limit is a number of seconds, from 0 up");
        return false;
    }
    *timeout = value > LONGEST_SECONDS ? FWR_FOREVER : FWR_SECONDS(value);
    return true;
}

bool call_waiting(fwr_status (*call)(void *args, fwr_timeout timeout), void *args,
                  PyObject *timeout) {
    fwr_timeout left;
    fwr_status status;

    if (!call_timeout(timeout, &left))
        return false;
    for (;;) {
        const bool last = left != FWR_FOREVER && left <= SIGNAL_PERIOD;

        WITHOUT_GIL(status = call(args, last ? left : SIGNAL_PERIOD));
        if (status != FWR_TIMEOUT || last)
            return call_check(status);
        if (PyErr_CheckSignals() < 0)
            return false;
        if (left != FWR_FOREVER)
            left -= SIGNAL_PERIOD;
    }
}

bool callback_enter(PyGILState_STATE *state) {
    if (call_is_exiting())
        return false;
    *state = PyGILState_Ensure();
    callback_depth++;
    return true;
}

/* The library cannot pass an exception on. Ctrl-C is raised again once its call has returned. */
void callback_leave(PyGILState_STATE state) {
    if (PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_KeyboardInterrupt)) {
        PyErr_Clear();
        PyErr_SetInterrupt();
    } else if (PyErr_Occurred()) {
        PyErr_WriteUnraisable(NULL);
    }
    callback_depth--;
    PyGILState_Release(state);
}

int callback_call(PyObject *function, PyObject *args) {
    PyObject *result = args ? PyObject_CallObject(function, args) : NULL;
    const int status = result ? (int)PyLong_AsLong(result) : -1;

    Py_XDECREF(result);
    Py_XDECREF(args);
    return status;
}

bool callback_is_running(void) {
    return callback_depth > 0;
}

void call_set_exiting(void) {
    atomic_store(&exiting, true);
}

bool call_is_exiting(void) {
    return atomic_load(&exiting);
}

/* Debug lines are left out: each would make a decoder wait for the GIL. */
static void write_log(void *Py_UNUSED(user), fwr_log_level level, const char *line) {
    PyGILState_STATE state;

    if (level == FWR_LOG_DEBUG || !callback_enter(&state))
        return;
    Py_XDECREF(PyObject_CallMethod(logger, "log", "isN",
                                   level == FWR_LOG_WARNING ? LEVEL_WARNING : LEVEL_INFO, "%s",
                                   PyUnicode_DecodeFSDefault(line)));
    callback_leave(state);
}

const fwr_log call_log = {.write = write_log};
