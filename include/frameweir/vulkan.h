/* Surfaces that are shared with Vulkan. <frameweir/frameweir.h> leaves this header out.
 *
 * The VkDevice needs Vulkan 1.2, the timelineSemaphore feature, and fwr_vulkan_extensions(). With
 * the CUDA device, images and semaphores are exported to it. With the CPU device, images are linear
 * and mapped, and semaphores are awaited and signalled from the host. */
#ifndef FRAMEWEIR_VULKAN_H
#define FRAMEWEIR_VULKAN_H

#include <frameweir/surface.h>

#include <vulkan/vulkan_core.h>

typedef struct fwr_vulkan_params {
    size_t struct_size;
    PFN_vkGetInstanceProcAddr get_proc_address; /* frameweir does not link Vulkan itself */
    VkInstance instance;
    VkPhysicalDevice physical_device;
    VkDevice device;
    VkQueue queue;         /* used once, while the ring is made, to give its images their layout */
    uint32_t queue_family; /* of `queue`, and of all work on the images */
    /* Beside transfers both ways. Default: sampled, and a colour attachment. */
    VkImageUsageFlags usage;
} fwr_vulkan_params;

#define fwr_vulkan_params(...) FWR_PARAMS(fwr_vulkan_params, __VA_ARGS__)

/* Finds the physical device to render on: the same GPU, or for the CPU device the first with Vulkan
 * 1.2. Reads only `get_proc_address` and `instance`. Any thread; does not block. */
FWR_API fwr_status fwr_vulkan_pick(fwr_device *device, const fwr_vulkan_params *vulkan,
                                   VkPhysicalDevice *physical_device);

/* The device extensions to enable, and in `*count` how many. Static. Any thread; does not block. */
FWR_API const char *const *fwr_vulkan_extensions(const fwr_device *device, uint32_t *count);

/* Makes a ring, which the caller owns and destroys before the VkDevice; NULL on failure.
 * Any thread, while no other uses `queue`; blocks on that queue and on the drivers. */
FWR_API fwr_ring *fwr_vulkan_ring_create(fwr_device *device, const fwr_vulkan_params *vulkan,
                                         const fwr_ring_params *params);

/* The holder's work waits for `semaphore` to reach `wait_value`, which it has already, and signals
 * `signal_value` when it is done with the image. The ring owns both handles. */
typedef struct fwr_vulkan_image {
    size_t struct_size;
    VkImage image; /* in VK_IMAGE_LAYOUT_GENERAL whenever its owner changes */
    VkSemaphore semaphore;
    uint64_t wait_value, signal_value;
    VkFormat format;
    int reserved;
} fwr_vulkan_image;

#define fwr_vulkan_image(...) FWR_PARAMS(fwr_vulkan_image, __VA_ARGS__)

/* Fills `image`, whose `struct_size` the caller has set. The holder; does not block. */
FWR_API fwr_status fwr_vulkan_describe(const fwr_surface *surface, fwr_vulkan_image *image);

/* Record the barriers that go before and after the holder's commands on the image.
 * The holder, with the command buffer to itself; do not block. */
FWR_API void fwr_vulkan_begin_use(const fwr_surface *surface, VkCommandBuffer commands);
FWR_API void fwr_vulkan_end_use(const fwr_surface *surface, VkCommandBuffer commands);

#endif
