/* What a tensor should hold, worked out step by step in double precision. */
#ifndef TESTS_TENSOR_REFERENCE_H
#define TESTS_TENSOR_REFERENCE_H

#include "filters/picture.h"

typedef struct rectangle {
    int x, y, width, height;
} rectangle;

/* Element (c, x, y) of a dense tensor, whose params have their size. */
double tensor_get(const fwr_tensor_params *params, const void *data, int c, int x, int y);

/* Fails unless `data` is the crop `from` of the picture `rgb`, resized to the rectangle `to` of the
 * tensor. The params give the filter, the flip and the values. */
void assert_tensor_shows(const fwr_tensor_params *params, const void *data, const picture *rgb,
                         rectangle from, rectangle to, const char *what);

#endif
