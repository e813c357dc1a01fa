/* The CPU device: ordinary memory, with kernels that run on the device's thread pool. */
#include "base/arith.h"
#include "base/error.h"
#include "base/os/sysinfo.h"
#include "device/device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void cpu_destroy(fwr_device *device) {
    free(device);
}

static fwr_status cpu_bind_thread(fwr_device *device) {
    (void)device;
    return FWR_OK;
}

static fwr_status cpu_alloc(fwr_device *device, fwr_memory memory, size_t size, void **block) {
    (void)device;
    (void)memory;
    *block = aligned_alloc(FWR_PLANE_ALIGN, FWR_ROUND_UP(size, FWR_PLANE_ALIGN));
    if (!*block)
        return fwr_fail(FWR_ERR_MEMORY, "cannot allocate %zu bytes", size);
    fwr_host_prefer_huge_pages(*block, size);
    return FWR_OK;
}

static void cpu_free(fwr_device *device, fwr_memory memory, void *block) {
    (void)device;
    (void)memory;
    free(block);
}

static fwr_status cpu_free_memory(fwr_device *device, size_t *bytes) {
    *bytes = device->info.memory;
    return FWR_OK;
}

static fwr_status cpu_write(fwr_device *device, void *to, const void *from, size_t size) {
    (void)device;
    memcpy(to, from, size);
    return FWR_OK;
}

static fwr_status cpu_clear(fwr_device *device, void *block, size_t size) {
    (void)device;
    memset(block, 0, size);
    return FWR_OK;
}

static const fwr_device_ops cpu_ops = {
    .destroy = cpu_destroy,
    .bind_thread = cpu_bind_thread,
    .alloc = cpu_alloc,
    .free = cpu_free,
    .free_memory = cpu_free_memory,
    .write = cpu_write,
    .clear = cpu_clear,
};

fwr_status fwr_cpu_device_create(const fwr_device_params *params, fwr_device **result) {
    fwr_device *device = calloc(1, sizeof *device);
    (void)params;

    if (!device)
        return fwr_out_of_memory();
    device->ops = &cpu_ops;
    device->info.kind = FWR_DEVICE_CPU;
    device->info.memory = fwr_host_memory();
    snprintf(device->name, sizeof device->name, "%s", fwr_host_has_avx2() ? "AVX2" : "plain C");
    *result = device;
    return FWR_OK;
}
