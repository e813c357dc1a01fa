/* Reads from a cubin whether each kernel can spin on a flag, and how much stack it needs. */
#ifndef CHECK_PROBE_CUBIN_H
#define CHECK_PROBE_CUBIN_H

#include <stddef.h>
#include <stdint.h>

typedef struct cubin_kernel {
    const char *name;
    uint16_t traits; /* TRAIT_POLLS, TRAIT_MAY_POLL or neither */
    uint32_t stack;  /* bytes for each thread */
} cubin_kernel;

typedef void cubin_visitor(const cubin_kernel *kernel, void *state);

/* Visits nothing if the image has an unknown format or architecture. */
void cubin_read(const void *image, size_t size, cubin_visitor *visit, void *state);

#endif
