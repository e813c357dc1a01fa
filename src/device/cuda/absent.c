/* Takes the CUDA back end's place in a build without the CUDA toolkit. */
#include "base/error.h"
#include "device/device.h"

static const char reason[] = "this build has no CUDA; install the CUDA toolkit and build again";

fwr_status fwr_cuda_device_create(const fwr_device_params *params, fwr_device **device) {
    (void)params;
    (void)device;
    return fwr_fail(FWR_ERR_UNSUPPORTED, "%s", reason);
}

bool fwr_cuda_is_inherited(void) {
    return false;
}

int fwr_cuda_device_count(void) {
    fwr_set_error("%s", reason);
    return 0;
}
