/* Converts between dicts and the library's structs, by a table of their fields. */
#ifndef PYTHON_NATIVE_FIELDS_H
#define PYTHON_NATIVE_FIELDS_H

#include "call.h"

typedef enum field_type {
    BOOL,
    UINT8,
    INT,
    INT64,
    UINT64,
    SIZE,
    FLOAT,
    DOUBLE,
    SECONDS,  /* a fwr_timeout */
    RATIONAL, /* from any number, to a Fraction */
    CHOICE,   /* an enum, by `names` */
    FORMAT,   /* a fwr_pixel_format, by its name */
    POINTER,  /* an int */
    CHARS,    /* text within the struct; never read from a dict */
    STRING,   /* a str, bytes or a path */
    STRINGS,  /* a list that ends with NULL, from a sequence of those, or a dict as "KEY=VALUE" */
    BYTES,    /* a pointer and then a size_t, from any object with the buffer protocol */
    POINTERS, /* a pointer and then a size_t count, from a sequence of ints */
    CALLABLE, /* the borrowed object, as a `void *` */
    FIELD_TYPES,
} field_type;

/* A table ends with a zeroed field. */
typedef struct field {
    const char *key;
    size_t offset;
    field_type type;
    int count;                /* of values in a row, which are a tuple in Python; 0 for one */
    const char *const *names; /* by value, ending with NULL */
} field;

#define FIELD_AS(name, owner, member, ...) \
    { .key = (name), .offset = offsetof(owner, member), .type = __VA_ARGS__ }
#define FIELD(owner, member, ...) FIELD_AS(#member, owner, member, __VA_ARGS__)
#define NAMES(...)                           \
    CHOICE, .names = (const char *const[]) { \
        __VA_ARGS__, NULL                    \
    }

/* "size" is the width and the height that follows it. */
#define SIZE_FIELD(owner) FIELD_AS("size", owner, width, INT, .count = 2)
#define MEMORY_FIELD(owner) FIELD(owner, memory, NAMES("host", "device"))
#define COLOR_FIELDS(owner)                                                             \
    FIELD_AS("matrix", owner, color.matrix, NAMES("auto", "bt601", "bt709", "bt2020")), \
        FIELD_AS("range", owner, color.range, NAMES("auto", "limited", "full"))

/* Sets the fields that the dict names, unless their value is None. What they point to is appended
 * to the list `keep`. An unknown key is a TypeError. */
bool fields_read(const field *table, PyObject *dict, void *target, PyObject *keep);

/* The same for fields that point to nothing. */
bool fields_read_values(const field *table, PyObject *dict, void *target);

PyObject *fields_write(const field *table, const void *source);

/* fields_write(), if the call that has filled `source` returned FWR_OK. */
PyObject *fields_result(fwr_status status, const field *table, const void *source);

/* Appends `object` to `keep`, steals the reference, and returns a borrowed one. Takes NULL. */
PyObject *keep_object(PyObject *keep, PyObject *object);

#endif
