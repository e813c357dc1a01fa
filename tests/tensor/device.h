/* Tensors on the device under test, which may be the fake driver. */
#ifndef TESTS_TENSOR_DEVICE_H
#define TESTS_TENSOR_DEVICE_H

#include "stages/tensor/tile.h"
#include "support/driver.h"

/* Runs the CUDA kernel's grid as C, on host memory. */
void run_tiles(const fwr_tensor_args *args);

/* Opens the device and counts its driver's calls. The fake driver is given run_tiles() as the
 * kernel. Call it first in main(). */
void open_tensor_device(void);

/* A copy of device memory, which the caller frees. */
void *download(const void *data, size_t size);

#endif
