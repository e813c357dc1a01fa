/* The Vulkan implementation of fwr_graphics_ops, and the calls that need Vulkan's types. */
#ifndef FWR_SHARE_VULKAN_H
#define FWR_SHARE_VULKAN_H

#include "share/graphics.h"

#include <frameweir/vulkan.h>

#define FWR_VULKAN_CALLS(X)                   \
    X(EnumeratePhysicalDevices)               \
    X(GetPhysicalDeviceProperties2)           \
    X(GetPhysicalDeviceMemoryProperties)      \
    X(GetPhysicalDeviceImageFormatProperties) \
    X(GetDeviceProcAddr)                      \
    X(CreateImage)                            \
    X(DestroyImage)                           \
    X(GetImageMemoryRequirements)             \
    X(GetImageSubresourceLayout)              \
    X(AllocateMemory)                         \
    X(FreeMemory)                             \
    X(BindImageMemory)                        \
    X(MapMemory)                              \
    X(CreateSemaphore)                        \
    X(DestroySemaphore)                       \
    X(GetSemaphoreCounterValue)               \
    X(SignalSemaphore)                        \
    X(CreateCommandPool)                      \
    X(DestroyCommandPool)                     \
    X(AllocateCommandBuffers)                 \
    X(BeginCommandBuffer)                     \
    X(EndCommandBuffer)                       \
    X(CmdPipelineBarrier)                     \
    X(QueueSubmit)                            \
    X(QueueWaitIdle)

#define FWR_VULKAN_FIELD(name) PFN_vk##name name;

typedef struct fwr_vulkan {
    fwr_graphics graphics;
    fwr_vulkan_params params;
    bool exports; /* to a device that imports; otherwise images are mapped */
    FWR_VULKAN_CALLS(FWR_VULKAN_FIELD)
    PFN_vkGetMemoryFdKHR GetMemoryFdKHR;
    PFN_vkGetSemaphoreFdKHR GetSemaphoreFdKHR;
} fwr_vulkan;

/* The first physical device that can share images with `device`. */
fwr_status fwr_vulkan_find(fwr_device *device, const fwr_vulkan_params *params,
                           VkPhysicalDevice *found);
fwr_status fwr_vulkan_open(fwr_device *device, const fwr_vulkan_params *params,
                           fwr_graphics **graphics);

VkFormat fwr_vulkan_format(fwr_pixel_format format);

/* Records the barrier with which the caller's queue acquires or releases the image. */
void fwr_vulkan_barrier(const fwr_vulkan *vk, const fwr_shared_image *image,
                        VkCommandBuffer commands, bool acquire);

#endif
