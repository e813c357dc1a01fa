/* Images as dicts. */
#ifndef PYTHON_NATIVE_FRAME_H
#define PYTHON_NATIVE_FRAME_H

#include "fields.h"

extern const field image_fields[];

#endif
