/* Reads and writes each type of field. */
#include "fields.h"

#include "handle.h"

/* Enough for NTSC's 1001, and for the time bases of containers. */
#define MAX_DENOMINATOR 1000000000

/* Of the types that may have a count. */
static const size_t sizes[FIELD_TYPES] = {
    [UINT8] = sizeof(uint8_t), [INT] = sizeof(int),       [INT64] = sizeof(int64_t),
    [FLOAT] = sizeof(float),   [DOUBLE] = sizeof(double), [POINTER] = sizeof(void *)};

PyObject *keep_object(PyObject *keep, PyObject *object) {
    const bool kept = object && PyList_Append(keep, object) == 0;

    Py_XDECREF(object);
    return kept ? object : NULL;
}

static bool refuse(PyObject *message) {
    const char *text = message ? PyUnicode_AsUTF8AndSize(message, NULL) : NULL;

    if (text)
        call_raise(FWR_ERR_USAGE, text);
    Py_XDECREF(message);
    return false;
}

static bool read_integer(const field *f, PyObject *value, long long min, long long max,
                         long long *result) {
    int overflow;

    *result = PyLong_AsLongLongAndOverflow(value, &overflow);
    if (PyErr_Occurred())
        return false;
    return (!overflow && *result >= min && *result <= max) ||
           refuse(PyUnicode_FromFormat("%s is from %lld to %lld, not %R", f->key, min, max, value));
}

static PyObject *new_fraction(PyObject *numerator, PyObject *denominator) {
    PyObject *module = numerator && denominator ? PyImport_ImportModule("fractions") : NULL;
    PyObject *fraction =
        module ? PyObject_CallMethod(module, "Fraction", "OO", numerator, denominator) : NULL;

    Py_XDECREF(module);
    Py_XDECREF(numerator);
    Py_XDECREF(denominator);
    return fraction;
}

/* A float goes by its decimal digits, so that 29.97 is 2997/100. */
static bool read_rational(PyObject *value, fwr_rational *result, PyObject *keep) {
    PyObject *exact = keep_object(keep, new_fraction(PyObject_Str(value), Py_NewRef(Py_None)));
    const int limit = PyFloat_Check(value) ? 100000 : MAX_DENOMINATOR;
    PyObject *near =
        exact ? keep_object(keep, PyObject_CallMethod(exact, "limit_denominator", "i", limit))
              : NULL;
    PyObject *pair =
        near ? keep_object(keep, PyObject_CallMethod(near, "as_integer_ratio", NULL)) : NULL;

    return pair && PyArg_ParseTuple(pair, "ii", &result->num, &result->den);
}

static bool read_choice(const field *f, PyObject *value, int *result) {
    char list[256] = "";

    for (*result = 0; f->names[*result]; ++*result) {
        const char *name = f->names[*result];

        if (PyUnicode_Check(value) && PyUnicode_CompareWithASCIIString(value, name) == 0)
            return true;
        snprintf(list + strlen(list), sizeof list - strlen(list), "%s'%s'", *result ? ", " : "",
                 name);
    }
    return refuse(PyUnicode_FromFormat("%s is one of %s, not %R", f->key, list, value));
}

static bool read_string(PyObject *value, const char **result, PyObject *keep) {
    PyObject *bytes;

    if (!PyUnicode_FSConverter(value, &bytes) || !keep_object(keep, bytes))
        return false;
    *result = PyBytes_AsString(bytes);
    return true;
}

static bool read_format(PyObject *value, fwr_pixel_format *result, PyObject *keep) {
    const char *name;

    if (!read_string(value, &name, keep))
        return false;
    *result = strcmp(name, fwr_format_name(FWR_BYTES)) ? fwr_format_from_name(name) : FWR_BYTES;
    return *result || call_check(FWR_ERR_USAGE);
}

/* The items of a sequence, or of a dict, and a zeroed array of one pointer more; NULL for none. */
static PyObject *list_items(const field *f, PyObject *value, void ***array, PyObject *keep) {
    if (PyUnicode_Check(value) || PyBytes_Check(value))
        return PyErr_Format(PyExc_TypeError, "%s is a list, not the string %R", f->key, value);

    PyObject *items =
        keep_object(keep, PyDict_Check(value) ? PyDict_Items(value) : PySequence_List(value));
    const Py_ssize_t size = items ? (PyList_Size(items) + 1) * (Py_ssize_t)sizeof(void *) : 0;
    PyObject *memory = items ? keep_object(keep, PyByteArray_FromStringAndSize(NULL, size)) : NULL;

    if (!memory)
        return NULL;
    *array = PyList_Size(items) ? memset(PyByteArray_AsString(memory), 0, (size_t)size) : NULL;
    return items;
}

static bool read_strings(const field *f, PyObject *value, void ***result, PyObject *keep) {
    PyObject *items = list_items(f, value, result, keep);

    for (Py_ssize_t i = 0; items && i < PyList_Size(items); i++) {
        PyObject *item = PyList_GetItem(items, i);

        if (PyDict_Check(value))
            item = keep_object(keep, PyUnicode_FromFormat("%S=%S", PyTuple_GetItem(item, 0),
                                                          PyTuple_GetItem(item, 1)));
        if (!item || !read_string(item, (const char **)&(*result)[i], keep))
            return false;
    }
    return items != NULL;
}

static bool read_pointers(const field *f, PyObject *value, void ***result, PyObject *keep) {
    PyObject *items = list_items(f, value, result, keep);
    size_t *count = (size_t *)(result + 1);

    for (; items && *count < (size_t)PyList_Size(items); ++*count) {
        if (!pointer_arg(PyList_GetItem(items, (Py_ssize_t)*count), &(*result)[*count]))
            return false;
    }
    return items != NULL;
}

/* The memoryview keeps a bytearray from moving. */
static bool read_bytes(PyObject *value, const void **result, PyObject *keep) {
    PyObject *view = keep_object(keep, PyMemoryView_FromObject(value));
    Py_buffer buffer;

    if (!view || PyObject_GetBuffer(view, &buffer, PyBUF_SIMPLE) < 0)
        return false;
    *result = buffer.buf;
    *(size_t *)(result + 1) = (size_t)buffer.len;
    PyBuffer_Release(&buffer);
    return true;
}

static bool read_value(const field *f, PyObject *value, void *at, PyObject *keep) {
    long long integer = 0;

    switch (f->type) {
    case BOOL:
        *(bool *)at = PyObject_IsTrue(value) > 0;
        break;
    case UINT8:
        read_integer(f, value, 0, UINT8_MAX, &integer);
        *(uint8_t *)at = (uint8_t)integer;
        break;
    case INT:
        read_integer(f, value, INT_MIN, INT_MAX, &integer);
        *(int *)at = (int)integer;
        break;
    case INT64:
    case UINT64:
    case SIZE:
        read_integer(f, value, f->type == INT64 ? INT64_MIN : 0, INT64_MAX, &integer);
        *(int64_t *)at = integer;
        break;
    case FLOAT:
        *(float *)at = (float)PyFloat_AsDouble(value);
        break;
    case DOUBLE:
        *(double *)at = PyFloat_AsDouble(value);
        break;
    case SECONDS:
        return call_timeout(value, at);
    case RATIONAL:
        return read_rational(value, at, keep);
    case CHOICE:
        return read_choice(f, value, at);
    case FORMAT:
        return read_format(value, at, keep);
    case POINTER:
        return pointer_arg(value, at);
    case CHARS:
    case FIELD_TYPES:
        break;
    case STRING:
        return read_string(value, at, keep);
    case STRINGS:
        return read_strings(f, value, at, keep);
    case BYTES:
        return read_bytes(value, at, keep);
    case POINTERS:
        return read_pointers(f, value, at, keep);
    case CALLABLE:
        *(PyObject **)at = keep_object(keep, Py_NewRef(value));
        break;
    }
    return !PyErr_Occurred();
}

/* None within a tuple is a default too, as in size=(640, None). */
static bool read_field(const field *f, PyObject *value, char *at, PyObject *keep) {
    if (!f->count)
        return read_value(f, value, at, keep);

    PyObject *items = PySequence_Check(value) ? keep_object(keep, PySequence_List(value)) : NULL;
    if (!items || PyList_Size(items) != f->count)
        return !PyErr_Occurred() &&
               refuse(PyUnicode_FromFormat("%s takes %d numbers, not %R", f->key, f->count, value));

    for (int i = 0; i < f->count; i++) {
        PyObject *item = PyList_GetItem(items, i);

        if (item != Py_None && !read_value(f, item, at + (size_t)i * sizes[f->type], keep))
            return false;
    }
    return true;
}

/* Python's own TypeErrors do not say which keyword was wrong. */
static void name_key_in_error(PyObject *key) {
    PyObject *type, *value, *traceback;

    if (!PyErr_ExceptionMatches(PyExc_TypeError))
        return;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_Format(PyExc_TypeError, "%S: %S", key, value);
    Py_XDECREF(type);
    Py_XDECREF(value);
    Py_XDECREF(traceback);
}

bool fields_read(const field *table, PyObject *dict, void *target, PyObject *keep) {
    PyObject *key, *value;

    for (Py_ssize_t position = 0; PyDict_Next(dict, &position, &key, &value);) {
        const field *f = table;

        while (f->key && PyUnicode_CompareWithASCIIString(key, f->key) != 0)
            f++;
        if (!f->key) {
            PyErr_Format(PyExc_TypeError, "unexpected keyword argument %R", key);
            return false;
        }
        if (value != Py_None && !read_field(f, value, (char *)target + f->offset, keep)) {
            name_key_in_error(key);
            return false;
        }
    }
    return true;
}

bool fields_read_values(const field *table, PyObject *dict, void *target) {
    PyObject *keep = PyList_New(0);
    const bool read = keep && fields_read(table, dict, target, keep);

    Py_XDECREF(keep);
    return read;
}

static PyObject *write_string(const char *text) {
    return text ? PyUnicode_DecodeFSDefault(text) : Py_NewRef(Py_None);
}

static PyObject *write_strings(const char *const *texts) {
    PyObject *list = PyList_New(0);

    for (; list && texts && *texts; texts++) {
        if (!keep_object(list, write_string(*texts)))
            Py_CLEAR(list);
    }
    return list;
}

static PyObject *write_value(const field *f, const void *at) {
    const fwr_rational *rational = at;

    switch (f->type) {
    case BOOL:
        return PyBool_FromLong(*(const bool *)at);
    case INT:
        return PyLong_FromLong(*(const int *)at);
    case INT64:
        return PyLong_FromLongLong(*(const int64_t *)at);
    case UINT64:
    case SIZE:
        return PyLong_FromUnsignedLongLong(*(const uint64_t *)at);
    case DOUBLE:
        return PyFloat_FromDouble(*(const double *)at);
    case RATIONAL:
        return new_fraction(PyLong_FromLong(rational->num),
                            PyLong_FromLong(rational->den ? rational->den : 1));
    case CHOICE:
        return write_string(f->names[*(const int *)at]);
    case FORMAT:
        return write_string(fwr_format_name(*(const fwr_pixel_format *)at));
    case POINTER:
        return PyLong_FromVoidPtr(*(void *const *)at);
    case CHARS:
        return write_string(at);
    case STRING:
        return write_string(*(const char *const *)at);
    case STRINGS:
        return write_strings(*(const char *const *const *)at);
    default:
        return PyErr_Format(PyExc_SystemError, "%s is not for writing", f->key);
    }
}

static PyObject *write_field(const field *f, const char *at) {
    if (!f->count)
        return write_value(f, at);

    PyObject *tuple = PyTuple_New(f->count);
    for (int i = 0; tuple && i < f->count; i++) {
        PyObject *item = write_value(f, at + (size_t)i * sizes[f->type]);

        if (!item || PyTuple_SetItem(tuple, i, item) < 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

PyObject *fields_write(const field *table, const void *source) {
    PyObject *dict = PyDict_New();

    for (const field *f = table; dict && f->key; f++) {
        PyObject *value = write_field(f, (const char *)source + f->offset);

        if (!value || PyDict_SetItemString(dict, f->key, value) < 0)
            Py_CLEAR(dict);
        Py_XDECREF(value);
    }
    return dict;
}

PyObject *fields_result(fwr_status status, const field *table, const void *source) {
    return call_check(status) ? fields_write(table, source) : NULL;
}
