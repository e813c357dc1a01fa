/* The public functions on devices. */
#include "base/error.h"
#include "base/params.h"
#include "media/decode/nvdec/pool.h"
#include "pipeline/build/runtime.h"
#include "pipeline/run/executor.h"

const char *fwr_version(void) {
    return FWR_VERSION;
}

fwr_status fwr_device_open(const fwr_device_params *given, fwr_device **result) {
    fwr_device_params params;
    fwr_device *device;

    if (!result)
        return fwr_fail(FWR_ERR_USAGE, "fwr_device_open() needs a pointer for the result");
    *result = NULL;
    FWR_TRY(FWR_READ_PARAMS(&params, given));
    FWR_TRY(fwr_device_create(&params, &device));

    fwr_device_retain(device);
    fwr_status status = fwr_runtime_create(device);
    if (status == FWR_OK && fwr_device_is_cuda(device))
        status = fwr_nvdec_pool_create(device);
    if (status != FWR_OK) {
        fwr_device_release(device);
        return status;
    }
    *result = device;
    return FWR_OK;
}

void fwr_device_close(fwr_device *device) {
    if (device && !fwr_device_is_inherited(device))
        fwr_device_release(device);
}

void fwr_device_abandon(fwr_device *device) {
    if (device)
        atomic_store(&device->abandoned, true);
}

fwr_status fwr_device_describe(const fwr_device *device, fwr_device_info *info) {
    if (!device)
        return fwr_fail(FWR_ERR_USAGE, "the device is NULL; open one with fwr_device_open()");
    return fwr_params_write(info, &device->info, sizeof device->info);
}
