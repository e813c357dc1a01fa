/* Opens the tests' renderer, and tells a machine that has none from a library that finds none. */
#include "screen.h"

#include "base/arith.h"

renderer screen;

/* Asks Vulkan itself, since fwr_vulkan_pick() is under test. */
static bool vulkan_has_a_device(void) {
    const VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                           .apiVersion = VK_API_VERSION_1_2};
    const VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                       .pApplicationInfo = &application};
    VkInstance instance;
    VkPhysicalDevice devices[16];
    uint32_t count = FWR_COUNT(devices);
    bool found = false;

    if (vkCreateInstance(&info, NULL, &instance) != VK_SUCCESS)
        return false;
    if (vkEnumeratePhysicalDevices(instance, &count, devices) < 0)
        count = 0;
    for (uint32_t i = 0; i < count; i++) {
        VkPhysicalDeviceProperties properties;

        vkGetPhysicalDeviceProperties(devices[i], &properties);
        found |= properties.apiVersion >= VK_API_VERSION_1_2;
    }
    vkDestroyInstance(instance, NULL);
    return found;
}

void screen_open(void) {
    if (renderer_open(&screen, test_device(), WIDTH * HEIGHT))
        return;

    /* The CPU device shares with any Vulkan device, and a GPU only with itself. */
    if (!test_on_cuda() && vulkan_has_a_device()) {
        printf("Vulkan has a device, but fwr_vulkan_pick() finds none\n");
        exit(EXIT_FAILURE);
    }
    test_skip_program("Vulkan does not have this device");
}

int screen_close(void **state) {
    (void)state;
    renderer_close(&screen);
    return 0;
}

fwr_ring *screen_ring(const fwr_vulkan_params *vulkan, int count) {
    fwr_ring *ring =
        fwr_vulkan_ring_create(test_device(), vulkan,
                               fwr_ring_params(.name = "screen", .width = WIDTH, .height = HEIGHT,
                                               .format = FWR_GRAY8, .count = count));

    if (!ring)
        fail_msg("%s", fwr_last_error());
    return ring;
}
