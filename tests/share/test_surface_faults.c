/* Surfaces when things go wrong: a Vulkan device that is lost, a pipeline that fails, and a display
 * that falls behind. */
#include "pipeline/waiters.h"
#include "screen.h"

#include "base/error.h"

#include <string.h>

static atomic_bool lost;

static VkResult read_semaphore(VkDevice device, VkSemaphore semaphore, uint64_t *value) {
    return lost ? VK_ERROR_DEVICE_LOST : vkGetSemaphoreCounterValue(device, semaphore, value);
}

static VkResult signal_semaphore(VkDevice device, const VkSemaphoreSignalInfo *signal) {
    return lost ? VK_ERROR_DEVICE_LOST : vkSignalSemaphore(device, signal);
}

static PFN_vkVoidFunction find_function(VkInstance instance, const char *name) {
    if (strcmp(name, "vkGetSemaphoreCounterValue") == 0)
        return (PFN_vkVoidFunction)read_semaphore;
    if (strcmp(name, "vkSignalSemaphore") == 0)
        return (PFN_vkVoidFunction)signal_semaphore;
    return vkGetInstanceProcAddr(instance, name);
}

static fwr_ring *losable_ring(void) {
    fwr_vulkan_params vulkan = screen.vulkan;

    lost = false;
    vulkan.get_proc_address = find_function;
    return screen_ring(&vulkan, 0);
}

static void a_device_that_is_lost_before_its_signal_wakes_both_sides(void **state) {
    waiter next = {WAIT_TO_ACQUIRE, .ring = losable_ring(), .key = 0};
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    fwr_port *out = fwr_add_output(p, fwr_add_surface_input(p, next.ring, NULL), NULL);
    fwr_surface *surface;
    fwr_frame *frame;
    (void)state;

    assert_ok(fwr_pipeline_start(p));
    assert_ok(fwr_surface_acquire(next.ring, 0, TIMEOUT, &surface));
    assert_ok(fwr_surface_release(surface, 1));
    waiters_start(&next, 1);
    lost = true;

    assert_status(fwr_pull(out, TIMEOUT, &frame), FWR_ERR_ABANDONED);
    assert_string_equal(fwr_last_error(),
                        "read screen: surface 0 of \"screen\" was abandoned: "
                        "vkGetSemaphoreCounterValue found the Vulkan device lost");
    waiters_expect(&next, 1, FWR_ERR_ABANDONED, "found the Vulkan device lost");
    assert_status(fwr_pipeline_wait(p, TIMEOUT), FWR_ERR_ABANDONED);
    fwr_pipeline_destroy(p);

    p = fwr_pipeline_create(test_device(), NULL);
    fwr_add_output(p, fwr_add_surface_input(p, next.ring, NULL), NULL);
    assert_status(fwr_pipeline_start(p), FWR_ERR_ABANDONED);
    fwr_pipeline_destroy(p);
    assert_ok(fwr_ring_destroy(next.ring));
}

static void a_device_that_is_lost_under_the_pipeline_fails_its_stage(void **state) {
    (void)state;
    if (test_on_cuda())
        test_skip("the CUDA device gives its signals through its own driver");

    waiter display = {WAIT_TO_ACQUIRE, .ring = losable_ring(), .key = 1};
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    fwr_port *in = add_grey_input(p, );

    fwr_add_surface_output(p, in, display.ring, NULL);
    assert_ok(fwr_pipeline_start(p));
    waiters_start(&display, 1);
    lost = true;
    must_push(in, 0, NULL);

    assert_status(fwr_pipeline_wait(p, TIMEOUT), FWR_ERR_DEVICE);
    waiters_expect(&display, 1, FWR_ERR_ABANDONED,
                   "write screen: vkSignalSemaphore found the Vulkan device lost");
    fwr_pipeline_destroy(p);
    assert_ok(fwr_ring_destroy(display.ring));
}

static fwr_status fail_at_once(probe *pr, uint64_t tag) {
    (void)pr;
    (void)tag;
    return fwr_out_of_memory();
}

static void a_display_is_told_why_its_pipeline_failed(void **state) {
    waiter display = {WAIT_TO_ACQUIRE, .ring = losable_ring(), .key = 1};
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    fwr_port *in = add_grey_input(p, );
    probe failing = {.on_frame = fail_at_once};
    (void)state;

    fwr_add_surface_output(p, add_probe(p, &in, 1, &failing), display.ring, NULL);
    assert_ok(fwr_pipeline_start(p));
    waiters_start(&display, 1);
    must_push(in, 0, NULL);
    waiters_expect(&display, 1, FWR_ERR_ABANDONED, "probe: out of host memory");
    fwr_pipeline_destroy(p);
    assert_ok(fwr_ring_destroy(display.ring));
}

static void a_display_that_may_drop_blocks_neither_the_source_nor_the_end(void **state) {
    fwr_ring *ring = losable_ring();
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    fwr_port *in = add_grey_input(p, );
    fwr_surface *surface;
    (void)state;

    fwr_set_drop(p, fwr_add_surface_output(p, in, ring, NULL),
                 fwr_drop_params(.policy = FWR_DROP_OLDEST, .frames = 2));
    assert_ok(fwr_pipeline_start(p));
    must_push(in, 0, NULL);
    assert_ok(fwr_surface_acquire(ring, 1, TIMEOUT, &surface));
    for (int i = 1; i < 100; i++) {
        assert_ok(push_numbered(in, i, NULL, FWR_NO_WAIT, NULL));
        await_idle(p, 0);
    }

    assert_ok(fwr_surface_release_unused(surface, 0));
    assert_ok(fwr_surface_acquire(ring, 1, TIMEOUT, &surface));
    assert_in_range(fwr_surface_image(surface)->tag, 95, 98);

    assert_ok(fwr_pipeline_finish(p, TIMEOUT));
    assert_counts(p, NULL, 2, 0, 98, 0);
    assert_ok(fwr_surface_release_unused(surface, 0));
    fwr_pipeline_destroy(p);
    assert_ok(fwr_ring_destroy(ring));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_device_that_is_lost_before_its_signal_wakes_both_sides),
        cmocka_unit_test(a_device_that_is_lost_under_the_pipeline_fails_its_stage),
        cmocka_unit_test(a_display_is_told_why_its_pipeline_failed),
        cmocka_unit_test(a_display_that_may_drop_blocks_neither_the_source_nor_the_end),
    };

    screen_open();
    return cmocka_run_group_tests(tests, NULL, screen_close);
}
