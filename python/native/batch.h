/* A batch of the clip loader or of the batcher, while Python holds it. */
#ifndef PYTHON_NATIVE_BATCH_H
#define PYTHON_NATIVE_BATCH_H

#include "call.h"

typedef void batch_release(void *batch, void *stream);

/* Takes the batch and the list `items`, even on failure, and returns (handle, tensor, items). */
PyObject *batch_result(void *batch, batch_release *release, const fwr_tensor *tensor,
                       PyObject *items);

#endif
