/* Adds stages of the user's: CUDA kernels, and Python functions that the library's threads call. */
#include "frame.h"
#include "module.h"
#include "stage.h"

/* A list of dicts of `count` structs. */
static PyObject *write_array(const field *table, const void *first, size_t size, int count) {
    PyObject *list = PyList_New(0);

    for (int i = 0; list && i < count; i++) {
        if (!keep_object(list, fields_write(table, (const char *)first + (size_t)i * size)))
            Py_CLEAR(list);
    }
    return list;
}

static int run_on_host(void *function, const fwr_host_step *step) {
    PyGILState_STATE state;

    if (!callback_enter(&state))
        return -1;

    const int status = callback_call(
        function,
        Py_BuildValue(
            "NNL", write_array(image_fields, step->inputs, sizeof *step->inputs, step->input_count),
            step->output ? fields_write(image_fields, step->output) : Py_NewRef(Py_None),
            (long long)step->index));
    callback_leave(state);
    return status;
}

/* The fields that both kinds of stage have. */
#define GEOMETRY_FIELDS(owner)                                                                     \
    FIELD(owner, name, STRING), FIELD(owner, more_inputs, POINTERS), FIELD(owner, format, FORMAT), \
        SIZE_FIELD(owner), FIELD(owner, output_format, FORMAT)

static const field host_fields[] = {GEOMETRY_FIELDS(fwr_host_stage_params),
                                    FIELD(fwr_host_stage_params, sink, BOOL),
                                    FIELD_AS("run", fwr_host_stage_params, user, CALLABLE),
                                    {0}};

FUNCTION(add_host_stage) {
    fwr_host_stage_params *params = fwr_host_stage_params(.run = run_on_host);
    stage_call call;

    if (!stage_read(args, host_fields, params, &call))
        return NULL;
    return stage_result(call.pipeline, fwr_add_host_stage(call.pipeline, call.source, params));
}

/* A kernel's `user`. It lies in a bytearray that the pipeline keeps. */
typedef struct kernel_stage {
    fwr_kernel_params params;
    PyObject *launch, *cpu, *update;
} kernel_stage;

static const field kernel_image_fields[] = {
    FIELD(fwr_kernel_image, data, POINTER, .count = FWR_MAX_PLANES),
    FIELD(fwr_kernel_image, stride, INT, .count = FWR_MAX_PLANES),
    SIZE_FIELD(fwr_kernel_image),
    FIELD(fwr_kernel_image, format, FORMAT),
    {0}};

static int run_kernel(PyObject *function, const fwr_kernel_args *a, void *stream) {
    PyGILState_STATE state;

    if (!callback_enter(&state))
        return -1;

    const int status = callback_call(
        function,
        Py_BuildValue("NNLLKy#N",
                      write_array(kernel_image_fields, a->input, sizeof *a->input, a->input_count),
                      fields_write(kernel_image_fields, &a->output), a->index, a->pts, a->tag,
                      a->values, (Py_ssize_t)a->values_size, PyLong_FromVoidPtr(stream)));
    callback_leave(state);
    return status;
}

static int launch(void *stage, const fwr_kernel_args *args, void *stream) {
    return run_kernel(((kernel_stage *)stage)->launch, args, stream);
}

static int run_on_cpu(void *stage, const fwr_kernel_args *args) {
    return run_kernel(((kernel_stage *)stage)->cpu, args, NULL);
}

/* The function fills a bytearray, which starts with the frame's values. */
static int update(void *stage, const fwr_kernel_args *args, void *values) {
    PyGILState_STATE state;

    if (!callback_enter(&state))
        return -1;

    PyObject *bytes = PyByteArray_FromStringAndSize(values, args->values_size);
    int status = bytes ? callback_call(((kernel_stage *)stage)->update,
                                       Py_BuildValue("OLd", bytes, args->index, args->time))
                       : -1;
    if (bytes && PyByteArray_Size(bytes) == args->values_size)
        memcpy(values, PyByteArray_AsString(bytes), (size_t)args->values_size);
    else
        status = -1;
    Py_XDECREF(bytes);
    callback_leave(state);
    return status;
}

_Static_assert(offsetof(kernel_stage, params) == 0, "the table below mixes both structs");

static const field kernel_fields[] = {GEOMETRY_FIELDS(fwr_kernel_params),
                                      FIELD(fwr_kernel_params, source, STRING),
                                      FIELD(fwr_kernel_params, file, STRING),
                                      FIELD(fwr_kernel_params, module, BYTES),
                                      FIELD(fwr_kernel_params, entry, STRING),
                                      FIELD(fwr_kernel_params, options, STRINGS),
                                      FIELD(fwr_kernel_params, block, INT, .count = 3),
                                      FIELD(fwr_kernel_params, grid, INT, .count = 3),
                                      FIELD(fwr_kernel_params, shared_size, SIZE),
                                      FIELD(fwr_kernel_params, scratch_size, SIZE),
                                      FIELD(fwr_kernel_params, values, BYTES),
                                      FIELD(fwr_kernel_params, pure, BOOL),
                                      FIELD(kernel_stage, launch, CALLABLE),
                                      FIELD(kernel_stage, cpu, CALLABLE),
                                      FIELD(kernel_stage, update, CALLABLE),
                                      {0}};

FUNCTION(add_kernel) {
    kernel_stage given = {.params.struct_size = sizeof given.params};
    stage_call call;
    fwr_port *port;

    if (!stage_read(args, kernel_fields, &given, &call))
        return NULL;

    PyObject *copy =
        keep_object(call.keep, PyByteArray_FromStringAndSize((const char *)&given, sizeof given));
    if (!copy)
        return NULL;
    given.params.user = PyByteArray_AsString(copy);
    given.params.launch = given.launch ? launch : NULL;
    given.params.cpu = given.cpu ? run_on_cpu : NULL;
    given.params.update = given.update ? update : NULL;
    WITHOUT_GIL(port = fwr_add_kernel(call.pipeline, call.source, &given.params));
    return stage_result(call.pipeline, port);
}

PyMethodDef callback_stage_methods[] = {METHOD(add_host_stage), METHOD(add_kernel), {0}};
