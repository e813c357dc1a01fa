/* The public functions of <frameweir/vulkan.h>. */
#include "share/vulkan.h"
#include "base/arith.h"
#include "base/error.h"
#include "base/params.h"
#include "share/ring.h"

fwr_status fwr_vulkan_pick(fwr_device *device, const fwr_vulkan_params *given,
                           VkPhysicalDevice *physical_device) {
    fwr_vulkan_params params;

    if (!device || !physical_device)
        return fwr_fail(FWR_ERR_USAGE, "the device or the physical device pointer is NULL");
    FWR_TRY(fwr_device_check_process(device));
    FWR_TRY(FWR_READ_PARAMS(&params, given));
    return fwr_vulkan_find(device, &params, physical_device);
}

const char *const *fwr_vulkan_extensions(const fwr_device *device, uint32_t *count) {
    static const char *const exports[] = {VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME,
                                          VK_KHR_EXTERNAL_SEMAPHORE_FD_EXTENSION_NAME};

    if (count)
        *count = device && device->interop ? FWR_COUNT(exports) : 0;
    return exports;
}

static fwr_status create(fwr_device *device, const fwr_vulkan_params *given_vulkan,
                         const fwr_ring_params *given, fwr_ring **ring) {
    fwr_vulkan_params vulkan;
    fwr_ring_params params;
    fwr_graphics *graphics;

    if (!device)
        return fwr_fail(FWR_ERR_USAGE, "the device is NULL; open one with fwr_device_open()");
    FWR_TRY(fwr_device_check_process(device));
    FWR_TRY(FWR_READ_PARAMS(&vulkan, given_vulkan));
    FWR_TRY(FWR_READ_PARAMS(&params, given));
    FWR_TRY(fwr_vulkan_open(device, &vulkan, &graphics));
    return fwr_ring_open(device, graphics, &params, ring);
}

fwr_ring *fwr_vulkan_ring_create(fwr_device *device, const fwr_vulkan_params *vulkan,
                                 const fwr_ring_params *params) {
    fwr_ring *ring = NULL;

    return create(device, vulkan, params, &ring) == FWR_OK ? ring : NULL;
}

fwr_status fwr_vulkan_describe(const fwr_surface *surface, fwr_vulkan_image *image) {
    if (!surface)
        return fwr_fail(FWR_ERR_USAGE, "the surface is NULL");

    const fwr_vulkan_image ours = {.image = (VkImage)surface->shared.image,
                                   .semaphore = (VkSemaphore)surface->shared.semaphore,
                                   .wait_value = surface->value,
                                   .signal_value = surface->value + 1,
                                   .format = fwr_vulkan_format(surface->ring->format.pixel)};
    return fwr_params_write(image, &ours, sizeof ours);
}

static void record_barrier(const fwr_surface *surface, VkCommandBuffer commands, bool acquire) {
    if (surface && commands)
        fwr_vulkan_barrier((const fwr_vulkan *)surface->ring->graphics, &surface->shared, commands,
                           acquire);
}

void fwr_vulkan_begin_use(const fwr_surface *surface, VkCommandBuffer commands) {
    record_barrier(surface, commands, true);
}

void fwr_vulkan_end_use(const fwr_surface *surface, VkCommandBuffer commands) {
    record_barrier(surface, commands, false);
}
