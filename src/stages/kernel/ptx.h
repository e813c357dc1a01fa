/* Finds a kernel and its signature in PTX. */
#ifndef FWR_STAGES_KERNEL_PTX_H
#define FWR_STAGES_KERNEL_PTX_H

#include "base/bytes.h"

typedef struct fwr_signature {
    int parameters;
    size_t size; /* of the last one */
} fwr_signature;

/* Finds the kernel that the user calls `entry`, or with NULL the only one. `symbol` receives its
 * name as the driver knows it. */
fwr_status fwr_ptx_find_entry(const char *ptx, const char *entry, fwr_bytes *symbol,
                              fwr_signature *signature);

#endif
