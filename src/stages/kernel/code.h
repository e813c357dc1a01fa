/* From the user's source, file or module to something that the driver loads. */
#ifndef FWR_STAGES_KERNEL_CODE_H
#define FWR_STAGES_KERNEL_CODE_H

#include "base/bytes.h"

#include <frameweir/kernel.h>

/* Either part may be empty. The driver is given the machine code if there is any. */
typedef struct fwr_code {
    fwr_bytes ptx, binary;
} fwr_code;

/* `capability` is the GPU's compute capability. `code` starts zeroed, and is the caller's to free
 * even on failure. */
fwr_status fwr_code_get(const fwr_kernel_params *params, int capability, const fwr_log *log,
                        fwr_code *code);
void fwr_code_free(fwr_code *code);

#endif
