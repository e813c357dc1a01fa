/* A minimal Vulkan renderer: it draws a picture of its own onto a surface, or reads one back.
 *
 * Only renderer_use() has to do with sharing. The rest is what any Vulkan program has already. */
#ifndef EXAMPLES_RENDERER_H
#define EXAMPLES_RENDERER_H

#include <frameweir/frameweir.h>
#include <frameweir/vulkan.h>

#include <stdio.h>
#include <stdlib.h>

#define VK(call) renderer_check(call, #call)

typedef struct renderer {
    fwr_vulkan_params vulkan;
    VkCommandPool pool;
    VkCommandBuffer commands;
    VkFence idle;
    VkBuffer buffer;
    VkDeviceMemory memory;
    uint8_t *pixels; /* of `buffer`, with no padding */
} renderer;

static inline void renderer_check(VkResult result, const char *call) {
    if (result == VK_SUCCESS)
        return;
    fprintf(stderr, "%s failed with %d\n", call, result);
    exit(1);
}

static inline void renderer_create_device(renderer *r, fwr_device *device) {
    fwr_vulkan_params *vulkan = &r->vulkan;
    const float priority = 1;
    const VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                           .queueCount = 1,
                                           .pQueuePriorities = &priority};
    VkPhysicalDeviceVulkan12Features features = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
        .timelineSemaphore = VK_TRUE};
    VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                               .pNext = &features,
                               .queueCreateInfoCount = 1,
                               .pQueueCreateInfos = &queue};

    info.ppEnabledExtensionNames = fwr_vulkan_extensions(device, &info.enabledExtensionCount);
    VK(vkCreateDevice(vulkan->physical_device, &info, NULL, &vulkan->device));
    vkGetDeviceQueue(vulkan->device, 0, 0, &vulkan->queue);

    const VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                          .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT};
    VK(vkCreateCommandPool(vulkan->device, &pool, NULL, &r->pool));

    const VkCommandBufferAllocateInfo commands = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
        .commandPool = r->pool,
        .commandBufferCount = 1};
    const VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO,
                                     .flags = VK_FENCE_CREATE_SIGNALED_BIT};
    VK(vkAllocateCommandBuffers(vulkan->device, &commands, &r->commands));
    VK(vkCreateFence(vulkan->device, &fence, NULL, &r->idle));
}

static inline void renderer_create_buffer(renderer *r, size_t size) {
    VkDevice device = r->vulkan.device;
    const VkBufferCreateInfo buffer = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                       .size = size,
                                       .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                                VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    const VkMemoryPropertyFlags flags = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
                                        VK_MEMORY_PROPERTY_HOST_COHERENT_BIT |
                                        VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
    VkMemoryAllocateInfo memory = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO};
    VkPhysicalDeviceMemoryProperties types;
    VkMemoryRequirements needs;

    VK(vkCreateBuffer(device, &buffer, NULL, &r->buffer));
    vkGetBufferMemoryRequirements(device, r->buffer, &needs);
    vkGetPhysicalDeviceMemoryProperties(r->vulkan.physical_device, &types);
    for (uint32_t i = 0; i < types.memoryTypeCount; i++) {
        if ((needs.memoryTypeBits >> i & 1) &&
            (types.memoryTypes[i].propertyFlags & flags) == flags)
            memory.memoryTypeIndex = i;
    }

    memory.allocationSize = needs.size;
    VK(vkAllocateMemory(device, &memory, NULL, &r->memory));
    VK(vkBindBufferMemory(device, r->buffer, r->memory, 0));
    VK(vkMapMemory(device, r->memory, 0, size, 0, (void **)&r->pixels));
}

/* For pictures of up to `size` bytes. False, with the reason printed, if Vulkan lacks the device.
 */
static inline bool renderer_open(renderer *r, fwr_device *device, size_t size) {
    const VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                           .apiVersion = VK_API_VERSION_1_2};
    const VkInstanceCreateInfo instance = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                           .pApplicationInfo = &application};

    *r = (renderer){.vulkan = *fwr_vulkan_params(.get_proc_address = vkGetInstanceProcAddr)};
    if (vkCreateInstance(&instance, NULL, &r->vulkan.instance) != VK_SUCCESS) {
        fprintf(stderr, "no Vulkan driver is installed\n");
        return false;
    }
    if (fwr_vulkan_pick(device, &r->vulkan, &r->vulkan.physical_device) != FWR_OK) {
        fprintf(stderr, "%s\n", fwr_last_error());
        vkDestroyInstance(r->vulkan.instance, NULL);
        return false;
    }
    renderer_create_device(r, device);
    renderer_create_buffer(r, size);
    return true;
}

/* Returns once the last use is over, and `pixels` is the host's. */
static inline void renderer_wait(const renderer *r) {
    VK(vkWaitForFences(r->vulkan.device, 1, &r->idle, VK_TRUE, UINT64_MAX));
}

static inline void renderer_close(const renderer *r) {
    VK(vkDeviceWaitIdle(r->vulkan.device));
    vkDestroyBuffer(r->vulkan.device, r->buffer, NULL);
    vkFreeMemory(r->vulkan.device, r->memory, NULL);
    vkDestroyFence(r->vulkan.device, r->idle, NULL);
    vkDestroyCommandPool(r->vulkan.device, r->pool, NULL);
    vkDestroyDevice(r->vulkan.device, NULL);
    vkDestroyInstance(r->vulkan.instance, NULL);
}

/* Submits a copy of `pixels` onto a surface that this thread holds, or from it, and does not wait.
 */
static inline void renderer_use(renderer *r, fwr_surface *surface, bool draw) {
    const fwr_image *picture = fwr_surface_image(surface);
    const VkBufferImageCopy whole = {
        .imageSubresource = {.aspectMask = VK_IMAGE_ASPECT_COLOR_BIT, .layerCount = 1},
        .imageExtent = {(uint32_t)picture->width, (uint32_t)picture->height, 1}};
    const VkMemoryBarrier for_host = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                      .srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                                      .dstAccessMask = VK_ACCESS_HOST_READ_BIT};
    const VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    fwr_vulkan_image shared = {.struct_size = sizeof shared};

    fwr_vulkan_describe(surface, &shared);
    renderer_wait(r);
    VK(vkBeginCommandBuffer(r->commands, &begin));
    fwr_vulkan_begin_use(surface, r->commands);
    if (draw)
        vkCmdCopyBufferToImage(r->commands, r->buffer, shared.image, VK_IMAGE_LAYOUT_GENERAL, 1,
                               &whole);
    else
        vkCmdCopyImageToBuffer(r->commands, shared.image, VK_IMAGE_LAYOUT_GENERAL, r->buffer, 1,
                               &whole);
    fwr_vulkan_end_use(surface, r->commands);
    vkCmdPipelineBarrier(r->commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0,
                         1, &for_host, 0, NULL, 0, NULL);
    VK(vkEndCommandBuffer(r->commands));

    const VkPipelineStageFlags stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    const VkTimelineSemaphoreSubmitInfo values = {
        .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
        .waitSemaphoreValueCount = 1,
        .pWaitSemaphoreValues = &shared.wait_value,
        .signalSemaphoreValueCount = 1,
        .pSignalSemaphoreValues = &shared.signal_value};
    const VkSubmitInfo submit = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                                 .pNext = &values,
                                 .waitSemaphoreCount = 1,
                                 .pWaitSemaphores = &shared.semaphore,
                                 .pWaitDstStageMask = &stages,
                                 .commandBufferCount = 1,
                                 .pCommandBuffers = &r->commands,
                                 .signalSemaphoreCount = 1,
                                 .pSignalSemaphores = &shared.semaphore};
    VK(vkResetFences(r->vulkan.device, 1, &r->idle));
    VK(vkQueueSubmit(r->vulkan.queue, 1, &submit, r->idle));
}

#endif
