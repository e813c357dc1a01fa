/* What is known of kernels: which are loaded, which may poll, and how much stack each needs. */
#ifndef CHECK_PROBE_KERNELS_H
#define CHECK_PROBE_KERNELS_H

#include "driver.h"

void kernels_read_module(const void *image, size_t size);

/* TRAIT_POLLS, TRAIT_MAY_POLL or neither. */
uint16_t kernels_poll_traits(const char *name);

/* Records a use of this CUfunction or CUkernel. True if lazy loading loads it now. */
bool kernels_first_use(uint32_t context, const void *handle);

/* Whether the context has less stack than this kernel needs. */
bool kernels_grows_stack(uint32_t context, const char *name);

/* Record that the context's stack size has grown to what the kernel needs, or was set to
 * `bytes`. */
void kernels_ran(uint32_t context, const char *name);
void kernels_set_stack(uint32_t context, uint64_t bytes);

/* The name of a CUfunction or a CUkernel; "" if the driver cannot say. */
const char *kernels_name(CUfunction function, CUkernel kernel);

#endif
