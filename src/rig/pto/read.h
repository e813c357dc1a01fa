/* Reads Hugin's .pto files. */
#ifndef FWR_RIG_PTO_READ_H
#define FWR_RIG_PTO_READ_H

#include "rig/rig.h"

#define FWR_PTO_MAX_BYTES ((size_t)16 << 20)

/* `text` has a NUL after its `size` bytes, and is modified in place. `path` may be NULL. */
fwr_status fwr_pto_parse(char *text, size_t size, const char *path, const fwr_log *log,
                         fwr_rig **rig);

#endif
