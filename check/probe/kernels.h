/* What is known of kernels: which are loaded, which may poll, and how much stack each needs. */
#ifndef CHECK_PROBE_KERNELS_H
#define CHECK_PROBE_KERNELS_H

#include "driver.h"

void kernels_read_module(const void *image, size_t size);

/* TRAIT_POLLS, TRAIT_MAY_POLL or neither. */
uint16_t kernels_poll_traits(const char *name);

/* Notes that a context needs this function or kernel. True if that loads it. */
bool kernels_first_use(uint32_t context, const void *handle);

/* Whether the context has less stack than this kernel needs. */
bool kernels_grows_stack(uint32_t context, const char *name);

/* Notes that it has had that much, or `bytes`. */
void kernels_ran(uint32_t context, const char *name);
void kernels_set_stack(uint32_t context, uint64_t bytes);

/* Of a function or kernel; "" if the driver cannot say. */
const char *kernels_name(CUfunction function, CUkernel kernel);

#endif
