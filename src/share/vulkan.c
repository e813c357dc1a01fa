/* Finds Vulkan's functions and the right physical device, and reads and signals its semaphores. */
#include "share/vulkan.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_PHYSICAL_DEVICES = 64
};

fwr_status fwr_vulkan_check(VkResult result, const char *call) {
    switch (result) {
    case VK_SUCCESS:
        return FWR_OK;
    case VK_ERROR_OUT_OF_HOST_MEMORY:
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
        return fwr_fail(FWR_ERR_MEMORY, "%s ran out of memory", call);
    case VK_ERROR_DEVICE_LOST:
        return fwr_fail(FWR_ERR_DEVICE, "%s found the Vulkan device lost", call);
    default:
        return fwr_fail(FWR_ERR_DEVICE, "%s failed with VkResult %d", call, (int)result);
    }
}

#define LOAD(name)                                                                          \
    if (!(vk->name = (PFN_vk##name)params->get_proc_address(params->instance, "vk" #name))) \
        missing = "vk" #name;

static fwr_status load(fwr_vulkan *vk, const fwr_vulkan_params *params) {
    const char *missing = NULL;

    if (!params->get_proc_address || !params->instance)
        return fwr_fail(FWR_ERR_USAGE, "Vulkan's params need get_proc_address and instance");
    vk->params = *params;
    FWR_VULKAN_CALLS(LOAD)
    return missing ? fwr_fail(FWR_ERR_UNSUPPORTED, "Vulkan lacks %s; make a 1.2 instance", missing)
                   : FWR_OK;
}

/* FWR_ERR_UNSUPPORTED if the device cannot share images with it. */
static fwr_status check_match(const fwr_vulkan *vk, fwr_device *device, VkPhysicalDevice physical) {
    VkPhysicalDeviceIDProperties id = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES};
    VkPhysicalDeviceProperties2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                       .pNext = &id};
    unsigned char uuid[VK_UUID_SIZE];

    vk->GetPhysicalDeviceProperties2(physical, &all);
    if (all.properties.apiVersion < VK_API_VERSION_1_2)
        return fwr_fail(FWR_ERR_UNSUPPORTED, "%s lacks Vulkan 1.2; update its driver",
                        all.properties.deviceName);
    if (!device->interop)
        return FWR_OK;

    FWR_TRY(device->interop->uuid(device, uuid));
    if (memcmp(uuid, id.deviceUUID, sizeof uuid) != 0)
        return fwr_fail(
            FWR_ERR_UNSUPPORTED,
            "Vulkan's %s is not %s, %s; install that card's Vulkan driver, and choose it "
            "with fwr_vulkan_pick()",
            all.properties.deviceName, device->id, device->name);
    return FWR_OK;
}

fwr_status fwr_vulkan_find(fwr_device *device, const fwr_vulkan_params *params,
                           VkPhysicalDevice *found) {
    VkPhysicalDevice all[MAX_PHYSICAL_DEVICES];
    uint32_t count = MAX_PHYSICAL_DEVICES;
    fwr_vulkan vk;

    FWR_TRY(load(&vk, params));
    if (vk.EnumeratePhysicalDevices(params->instance, &count, all) < 0 || count == 0)
        return fwr_fail(FWR_ERR_UNSUPPORTED, "Vulkan has no device; install a Vulkan driver");

    for (uint32_t i = 0; i < count; i++) {
        if (check_match(&vk, device, all[i]) == FWR_OK) {
            *found = all[i];
            return FWR_OK;
        }
    }
    return FWR_ERR_UNSUPPORTED;
}

static fwr_status semaphore_read(fwr_graphics *graphics, const fwr_shared_image *image,
                                 uint64_t *value) {
    const fwr_vulkan *vk = (const fwr_vulkan *)graphics;

    return fwr_vulkan_check(
        vk->GetSemaphoreCounterValue(vk->params.device, (VkSemaphore)image->semaphore, value),
        "vkGetSemaphoreCounterValue");
}

static fwr_status semaphore_signal(fwr_graphics *graphics, const fwr_shared_image *image,
                                   uint64_t value) {
    const fwr_vulkan *vk = (const fwr_vulkan *)graphics;
    const VkSemaphoreSignalInfo signal = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO,
                                          .semaphore = (VkSemaphore)image->semaphore,
                                          .value = value};

    return fwr_vulkan_check(vk->SignalSemaphore(vk->params.device, &signal), "vkSignalSemaphore");
}

static void destroy(fwr_graphics *graphics) {
    free(graphics);
}

static const fwr_graphics_ops vulkan_ops = {fwr_vulkan_image_create, fwr_vulkan_image_destroy,
                                            semaphore_read, semaphore_signal, destroy};

static fwr_status load_exports(fwr_vulkan *vk) {
    VkDevice device = vk->params.device;

    vk->GetMemoryFdKHR = (PFN_vkGetMemoryFdKHR)vk->GetDeviceProcAddr(device, "vkGetMemoryFdKHR");
    vk->GetSemaphoreFdKHR =
        (PFN_vkGetSemaphoreFdKHR)vk->GetDeviceProcAddr(device, "vkGetSemaphoreFdKHR");
    if (!vk->GetMemoryFdKHR || !vk->GetSemaphoreFdKHR)
        return fwr_fail(FWR_ERR_USAGE, "the VkDevice cannot export memory and semaphores; enable "
                                       "fwr_vulkan_extensions() when you make it");
    return FWR_OK;
}

fwr_status fwr_vulkan_open(fwr_device *device, const fwr_vulkan_params *params,
                           fwr_graphics **graphics) {
    fwr_vulkan vk = {.graphics.ops = &vulkan_ops, .exports = device->interop != NULL};

    FWR_TRY(load(&vk, params));
    if (!params->physical_device || !params->device || !params->queue)
        return fwr_fail(FWR_ERR_USAGE, "Vulkan's params need physical_device, device and queue");
    FWR_TRY(check_match(&vk, device, params->physical_device));
    if (vk.exports)
        FWR_TRY(load_exports(&vk));

    if (!vk.params.usage)
        vk.params.usage = VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT;
    vk.params.usage |= VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;

    fwr_vulkan *kept = malloc(sizeof *kept);
    if (!kept)
        return fwr_out_of_memory();
    *kept = vk;
    *graphics = &kept->graphics;
    return FWR_OK;
}
