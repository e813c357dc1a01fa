/* Keeps a device's freed blocks and loaded modules for the next pipeline. On CUDA, to free or load
 * one stalls every stream, which would serialise many short pipelines. */
#ifndef FWR_DEVICE_CACHE_H
#define FWR_DEVICE_CACHE_H

#include "device/device.h"

/* Before the device's first pipeline. From then on its `free` does not wait for the device, and
 * `module_load` knows an image by its address. What needs either allocates or loads through
 * `uncached_ops`.
 *
 * The idle blocks are never more than have been in use at once, or than `limit` bytes of each
 * kind of memory. A later call only changes the limit. */
fwr_status fwr_device_cache_enable(fwr_device *device, size_t limit);

/* Frees what is kept, if anything. */
void fwr_device_cache_destroy(fwr_device *device);

#endif
