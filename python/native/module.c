/* frameweir._native: the public C API as Python functions on capsules and dicts. The package's
 * classes give those their types and their documentation. */
#include "module.h"

static PyObject *version(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    return PyUnicode_FromString(fwr_version());
}

static PyObject *set_exiting(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    call_set_exiting();
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {METHOD(version), METHOD(set_exiting), {0}};

static PyModuleDef definition = {.m_base = PyModuleDef_HEAD_INIT,
                                 .m_name = "frameweir._native",
                                 .m_size = -1,
                                 .m_methods = methods};

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void) {
    PyMethodDef *const parts[] = {batch_methods,          batcher_methods, buffer_methods,
                                  callback_stage_methods, camera_methods,  clip_methods,
                                  device_methods,         dlpack_methods,  frame_methods,
                                  pipeline_methods,       stage_methods,   metadata_methods};
    PyObject *module = call_init() ? PyModule_Create(&definition) : NULL;

    for (size_t i = 0; module && i < sizeof parts / sizeof *parts; i++) {
        if (PyModule_AddFunctions(module, parts[i]) < 0)
            Py_CLEAR(module);
    }
    return module;
}
