/* The Vulkan back end: loads its functions, picks the physical device, and makes a ring's images
 * and semaphores, which are exported for CUDA or mapped for the CPU. */
#include "share/vulkan.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_PHYSICAL_DEVICES = 64
};

static fwr_status check_result(VkResult result, const char *call) {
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
            "Vulkan's %s is not %s, %s; install that GPU's Vulkan driver, and choose it "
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

#define VK_TRY(call, ...) FWR_TRY(check_result(vk->call(__VA_ARGS__), "vk" #call))

VkFormat fwr_vulkan_format(fwr_pixel_format format) {
    if (format == FWR_GRAY8)
        return VK_FORMAT_R8_UNORM;
    return format == FWR_BGRA ? VK_FORMAT_B8G8R8A8_UNORM : VK_FORMAT_R8G8B8A8_UNORM;
}

static fwr_status create_image(const fwr_vulkan *vk, const fwr_format *format,
                               fwr_shared_image *shared) {
    const VkExternalMemoryImageCreateInfo external = {
        .sType = VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO,
        .handleTypes = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT};
    const VkImageCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
        .pNext = vk->exports ? &external : NULL,
        .imageType = VK_IMAGE_TYPE_2D,
        .format = fwr_vulkan_format(format->pixel),
        .extent = {(uint32_t)format->width, (uint32_t)format->height, 1},
        .mipLevels = 1,
        .arrayLayers = 1,
        .samples = VK_SAMPLE_COUNT_1_BIT,
        .tiling = vk->exports ? VK_IMAGE_TILING_OPTIMAL : VK_IMAGE_TILING_LINEAR,
        .usage = vk->params.usage};
    VkImageFormatProperties limits;
    VkImage image;

    if (vk->GetPhysicalDeviceImageFormatProperties(vk->params.physical_device, info.format,
                                                   info.imageType, info.tiling, info.usage, 0,
                                                   &limits) != VK_SUCCESS ||
        info.extent.width > limits.maxExtent.width || info.extent.height > limits.maxExtent.height)
        return fwr_fail(
            FWR_ERR_UNSUPPORTED,
            "Vulkan has no %s %dx%d %s image with the usage 0x%x; ask for less usage or a "
            "smaller size",
            vk->exports ? "exportable" : "linear", format->width, format->height,
            fwr_format_name(format->pixel), info.usage);

    VK_TRY(CreateImage, vk->params.device, &info, NULL, &image);
    shared->image = (uint64_t)image;
    return FWR_OK;
}

static fwr_status find_memory_type(const fwr_vulkan *vk, uint32_t allowed, uint32_t *type) {
    const VkMemoryPropertyFlags needed =
        vk->exports ? VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
                    : VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    const VkMemoryPropertyFlags wanted =
        needed | (vk->exports ? 0 : VK_MEMORY_PROPERTY_HOST_CACHED_BIT);
    VkPhysicalDeviceMemoryProperties memory;

    vk->GetPhysicalDeviceMemoryProperties(vk->params.physical_device, &memory);
    for (int pass = 0; pass < 2; pass++) {
        const VkMemoryPropertyFlags flags = pass == 0 ? wanted : needed;

        for (*type = 0; *type < memory.memoryTypeCount; ++*type) {
            if ((allowed >> *type & 1) &&
                (memory.memoryTypes[*type].propertyFlags & flags) == flags)
                return FWR_OK;
        }
    }
    return fwr_fail(FWR_ERR_UNSUPPORTED, "Vulkan has no memory for an image that can be shared");
}

static fwr_status bind_memory(const fwr_vulkan *vk, fwr_shared_image *shared) {
    VkImage image = (VkImage)shared->image;
    const VkExportMemoryAllocateInfo exported = {
        .sType = VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO,
        .handleTypes = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT};
    const VkMemoryDedicatedAllocateInfo dedicated = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO,
        .pNext = vk->exports ? &exported : NULL,
        .image = image};
    VkMemoryAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                 .pNext = &dedicated};
    VkMemoryRequirements needs;
    VkDeviceMemory memory;

    vk->GetImageMemoryRequirements(vk->params.device, image, &needs);
    info.allocationSize = shared->exported.memory_size = needs.size;
    FWR_TRY(find_memory_type(vk, needs.memoryTypeBits, &info.memoryTypeIndex));

    VK_TRY(AllocateMemory, vk->params.device, &info, NULL, &memory);
    shared->memory = (uint64_t)memory;
    VK_TRY(BindImageMemory, vk->params.device, image, memory, 0);
    return FWR_OK;
}

static fwr_status create_semaphore(const fwr_vulkan *vk, fwr_shared_image *shared) {
    const VkExportSemaphoreCreateInfo exported = {
        .sType = VK_STRUCTURE_TYPE_EXPORT_SEMAPHORE_CREATE_INFO,
        .handleTypes = VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT};
    const VkSemaphoreTypeCreateInfo type = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                            .pNext = vk->exports ? &exported : NULL,
                                            .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    const VkSemaphoreCreateInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO,
                                        .pNext = &type};
    VkSemaphore semaphore;

    VK_TRY(CreateSemaphore, vk->params.device, &info, NULL, &semaphore);
    shared->semaphore = (uint64_t)semaphore;
    return FWR_OK;
}

static fwr_status export_handles(const fwr_vulkan *vk, fwr_shared_image *shared) {
    const VkMemoryGetFdInfoKHR memory = {.sType = VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR,
                                         .memory = (VkDeviceMemory)shared->memory,
                                         .handleType =
                                             VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT};
    const VkSemaphoreGetFdInfoKHR semaphore = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_GET_FD_INFO_KHR,
                                               .semaphore = (VkSemaphore)shared->semaphore,
                                               .handleType =
                                                   VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT};
    int fd;

    shared->exported.kind = FWR_HANDLE_OPAQUE_FD;
    shared->exported.render_target = vk->params.usage & VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT;
    VK_TRY(GetMemoryFdKHR, vk->params.device, &memory, &fd);
    shared->exported.memory = fd;
    VK_TRY(GetSemaphoreFdKHR, vk->params.device, &semaphore, &fd);
    shared->exported.semaphore = fd;
    return FWR_OK;
}

static fwr_status map_image(const fwr_vulkan *vk, fwr_shared_image *shared) {
    const VkImageSubresource colour = {.aspectMask = VK_IMAGE_ASPECT_COLOR_BIT};
    VkSubresourceLayout layout;
    void *start;

    vk->GetImageSubresourceLayout(vk->params.device, (VkImage)shared->image, &colour, &layout);
    VK_TRY(MapMemory, vk->params.device, (VkDeviceMemory)shared->memory, 0, VK_WHOLE_SIZE, 0,
           &start);
    shared->mapped.data[0] = (char *)start + layout.offset;
    shared->mapped.stride[0] = (ptrdiff_t)layout.rowPitch;
    return FWR_OK;
}

static VkImageMemoryBarrier barrier_on(const fwr_shared_image *image) {
    return (VkImageMemoryBarrier){.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                  .oldLayout = VK_IMAGE_LAYOUT_GENERAL,
                                  .newLayout = VK_IMAGE_LAYOUT_GENERAL,
                                  .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                  .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                  .image = (VkImage)image->image,
                                  .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
}

void fwr_vulkan_barrier(const fwr_vulkan *vk, const fwr_shared_image *image,
                        VkCommandBuffer commands, bool acquire) {
    const VkPipelineStageFlags ours = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    const VkPipelineStageFlags theirs = vk->exports ? ours : VK_PIPELINE_STAGE_HOST_BIT;
    const VkAccessFlags our_access = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
    const VkAccessFlags their_access =
        vk->exports ? 0 : VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT;
    VkImageMemoryBarrier barrier = barrier_on(image);

    barrier.srcAccessMask = acquire ? their_access : our_access;
    barrier.dstAccessMask = acquire ? our_access : their_access;
    if (vk->exports) {
        barrier.srcQueueFamilyIndex = acquire ? VK_QUEUE_FAMILY_EXTERNAL : vk->params.queue_family;
        barrier.dstQueueFamilyIndex = acquire ? vk->params.queue_family : VK_QUEUE_FAMILY_EXTERNAL;
    }
    vk->CmdPipelineBarrier(commands, acquire ? theirs : ours, acquire ? ours : theirs, 0, 0, NULL,
                           0, NULL, 1, &barrier);
}

static fwr_status submit_initial_layout(const fwr_vulkan *vk, const fwr_shared_image *shared,
                                        VkCommandPool pool) {
    const VkCommandBufferAllocateInfo wanted = {.sType =
                                                    VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                                .commandPool = pool,
                                                .commandBufferCount = 1};
    const VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    VkCommandBuffer commands;
    const VkSubmitInfo submit = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                                 .commandBufferCount = 1,
                                 .pCommandBuffers = &commands};
    VkImageMemoryBarrier barrier = barrier_on(shared);

    VK_TRY(AllocateCommandBuffers, vk->params.device, &wanted, &commands);
    VK_TRY(BeginCommandBuffer, commands, &begin);
    barrier.oldLayout = VK_IMAGE_LAYOUT_UNDEFINED;
    vk->CmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT,
                           VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, NULL, 0, NULL, 1, &barrier);
    fwr_vulkan_barrier(vk, shared, commands, false);
    VK_TRY(EndCommandBuffer, commands);

    VK_TRY(QueueSubmit, vk->params.queue, 1, &submit, VK_NULL_HANDLE);
    VK_TRY(QueueWaitIdle, vk->params.queue);
    return FWR_OK;
}

/* The transition from the undefined layout may discard pixels, so it precedes any write. */
static fwr_status set_initial_layout(const fwr_vulkan *vk, const fwr_shared_image *shared) {
    const VkCommandPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                          .queueFamilyIndex = vk->params.queue_family};
    VkCommandPool pool;

    VK_TRY(CreateCommandPool, vk->params.device, &info, NULL, &pool);
    const fwr_status status = submit_initial_layout(vk, shared, pool);
    vk->DestroyCommandPool(vk->params.device, pool, NULL);
    return status;
}

static fwr_status image_create(fwr_graphics *graphics, const fwr_format *format,
                               fwr_shared_image *image) {
    const fwr_vulkan *vk = (const fwr_vulkan *)graphics;

    FWR_TRY(create_image(vk, format, image));
    FWR_TRY(bind_memory(vk, image));
    FWR_TRY(create_semaphore(vk, image));
    FWR_TRY(set_initial_layout(vk, image));
    return vk->exports ? export_handles(vk, image) : map_image(vk, image);
}

static void image_destroy(fwr_graphics *graphics, fwr_shared_image *image) {
    const fwr_vulkan *vk = (const fwr_vulkan *)graphics;

    vk->DestroySemaphore(vk->params.device, (VkSemaphore)image->semaphore, NULL);
    vk->DestroyImage(vk->params.device, (VkImage)image->image, NULL);
    vk->FreeMemory(vk->params.device, (VkDeviceMemory)image->memory, NULL);
}

static fwr_status semaphore_read(fwr_graphics *graphics, const fwr_shared_image *image,
                                 uint64_t *value) {
    const fwr_vulkan *vk = (const fwr_vulkan *)graphics;

    return check_result(
        vk->GetSemaphoreCounterValue(vk->params.device, (VkSemaphore)image->semaphore, value),
        "vkGetSemaphoreCounterValue");
}

static fwr_status semaphore_signal(fwr_graphics *graphics, const fwr_shared_image *image,
                                   uint64_t value) {
    const fwr_vulkan *vk = (const fwr_vulkan *)graphics;
    const VkSemaphoreSignalInfo signal = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO,
                                          .semaphore = (VkSemaphore)image->semaphore,
                                          .value = value};

    return check_result(vk->SignalSemaphore(vk->params.device, &signal), "vkSignalSemaphore");
}

static void destroy(fwr_graphics *graphics) {
    free(graphics);
}

static const fwr_graphics_ops vulkan_ops = {image_create, image_destroy, semaphore_read,
                                            semaphore_signal, destroy};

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
