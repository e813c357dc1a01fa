/* What the functions that add stages share. */
#ifndef PYTHON_NATIVE_STAGE_H
#define PYTHON_NATIVE_STAGE_H

#include "fields.h"
#include "handle.h"

/* The arguments of each: the pipeline, a port or None, and a dict. What the dict's fields point to
 * lasts as long as the pipeline. */
typedef struct stage_call {
    fwr_pipeline *pipeline;
    fwr_port *source;
    PyObject *keep;
} stage_call;

bool stage_read(PyObject *args, const field *table, void *params, stage_call *call);

/* The port as an int; for NULL, the pipeline's error. */
PyObject *stage_result(fwr_pipeline *pipeline, fwr_port *port);

extern const field decoder_fields[], encoder_fields[], tensor_fields[];

/* Makes the params' bytes call their `user`, if that is set, as read(position, size) -> bytes. */
void input_bytes_complete(fwr_input_bytes *bytes);

#define INPUT_BYTES_FIELDS(owner)                                                             \
    FIELD_AS("data", owner, bytes.data, BYTES), FIELD_AS("length", owner, bytes.size, INT64), \
        FIELD_AS("read", owner, bytes.user, CALLABLE)

#endif
