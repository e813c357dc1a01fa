/* Calls between Python and the library: the GIL, errors, timeouts and Ctrl-C.
 *
 * As in Python's own API, a function that returns NULL or false has set an exception. */
#ifndef PYTHON_NATIVE_CALL_H
#define PYTHON_NATIVE_CALL_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <frameweir/frameweir.h>

#include <stdio.h>
#include <string.h>

/* Any call of the library that may block needs this, since its threads may need the GIL. */
#define WITHOUT_GIL(statement)                       \
    do {                                             \
        PyThreadState *saved_ = PyEval_SaveThread(); \
        statement;                                   \
        PyEval_RestoreThread(saved_);                \
    } while (0)

/* Defines a function of the module. */
#define FUNCTION(name) static PyObject *name(PyObject *Py_UNUSED(module), PyObject *args)
#define METHOD(name) \
    { #name, name, METH_VARARGS, NULL }

bool call_init(void);

/* Raises the exception for `status`, with `message`, and returns NULL. */
PyObject *call_raise(fwr_status status, const char *message);

/* Whether `status` is FWR_OK. If not, raises fwr_last_error(). */
bool call_check(fwr_status status);

/* None, or the exception for `status`. */
PyObject *call_result(fwr_status status);

/* A str of text that the library has allocated, which this frees. NULL stands for a failure. */
PyObject *call_text(char *text, fwr_status failure);

/* Makes `call` without the GIL, in spans that are short enough for Ctrl-C, until it returns
 * anything but FWR_TIMEOUT or `timeout` has passed. That is seconds, or None. True for FWR_OK. */
bool call_waiting(fwr_status (*call)(void *args, fwr_timeout timeout), void *args,
                  PyObject *timeout);

/* Seconds as a timeout; infinity is FWR_FOREVER. */
bool call_timeout(PyObject *seconds, fwr_timeout *timeout);

/* Around Python code on a thread that is inside the library. False once Python is exiting, when
 * taking the GIL would end the thread. */
bool callback_enter(PyGILState_STATE *state);
void callback_leave(PyGILState_STATE state);
bool callback_is_running(void); /* on this thread */

/* Calls `function` with the tuple `args`, which is stolen, for an int; -1 if it raises. */
int callback_call(PyObject *function, PyObject *args);

/* From now on no callback runs, and nothing is freed. */
void call_set_exiting(void);
bool call_is_exiting(void);

/* Leads to the logger "frameweir". */
extern const fwr_log call_log;

#endif
