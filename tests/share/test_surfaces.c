/* Surfaces that are shared with a real Vulkan driver: Mesa's software one, or the GPU's. */
#include "screen.h"

#include "base/os/clock.h"

#ifdef FWR_HAVE_CUDA
#include "device/cuda/context.h"
#endif

static fwr_ring *grey_ring(int count) {
    return screen_ring(&screen.vulkan, count);
}

static fwr_surface *acquire(fwr_ring *ring, uint64_t key) {
    fwr_surface *surface;

    assert_ok(fwr_surface_acquire(ring, key, TIMEOUT, &surface));
    return surface;
}

static void draw(fwr_surface *surface, uint64_t number) {
    renderer_wait(&screen);
    draw_numbered(&(fwr_image){.data = {screen.pixels}, .stride = {WIDTH}}, number);
    fwr_surface_image(surface)->tag = number;
    renderer_use(&screen, surface, true);
}

/* Checks its pixels against its tag, releases it with key 0, and returns the tag. */
static uint64_t show(fwr_surface *surface) {
    const fwr_image seen = {
        .data = {screen.pixels}, .stride = {WIDTH}, .tag = fwr_surface_image(surface)->tag};

    renderer_use(&screen, surface, false);
    assert_ok(fwr_surface_release(surface, 0));
    renderer_wait(&screen);
    assert_true(is_numbered(&seen, seen.tag));
    return seen.tag;
}

static void give_signal(const fwr_vulkan_image *shared) {
    const VkSemaphoreSignalInfo signal = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO,
                                          .semaphore = shared->semaphore,
                                          .value = shared->signal_value};

    VK(vkSignalSemaphore(screen.vulkan.device, &signal));
}

static void destroy_both(fwr_pipeline *p, fwr_ring *ring) {
    assert_status(fwr_ring_destroy(ring), FWR_ERR_USAGE);
    fwr_pipeline_destroy(p);
    renderer_wait(&screen);
    assert_ok(fwr_ring_destroy(ring));
}

static void rendered_pictures_enter_a_pipeline_in_order(void **state) {
    fwr_ring *ring = grey_ring(3);
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    probe sink = {.sink = true};
    fwr_port *in = fwr_add_surface_input(p, ring, NULL);
    (void)state;

    add_probe(p, &in, 1, &sink);
    assert_ok(fwr_pipeline_start(p));
    for (uint64_t i = 0; i < 300; i++) {
        fwr_surface *surface = acquire(ring, 0);

        assert_int_equal(fwr_surface_index(surface), i % 3);
        draw(surface, i);
        assert_ok(fwr_surface_release(surface, 1));
    }

    assert_ok(fwr_pipeline_finish(p, TIMEOUT));
    assert_counts(p, NULL, 300, 0, 0, 0);
    for (uint64_t i = 0; i < 300; i++)
        assert_int_equal(sink.seen[i], i);
    destroy_both(p, ring);
}

static void finishing_takes_no_surface_that_is_released_after_it(void **state) {
    fwr_ring *ring = grey_ring(3);
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    fwr_port *out = fwr_add_output(p, fwr_add_surface_input(p, ring, NULL), NULL);
    fwr_vulkan_image shared = {.struct_size = sizeof shared};
    fwr_surface *before = acquire(ring, 0), *after = acquire(ring, 0);
    fwr_frame *frame;
    (void)state;

    /* The first still awaits its signal, so the source has not come to its end by itself. */
    assert_ok(fwr_pipeline_start(p));
    assert_ok(fwr_vulkan_describe(before, &shared));
    assert_ok(fwr_surface_release(before, 1));
    assert_status(fwr_pipeline_finish(p, FWR_NO_WAIT), FWR_TIMEOUT);
    assert_ok(fwr_surface_release_unused(after, 1));
    give_signal(&shared);

    assert_ok(fwr_pull(out, TIMEOUT, &frame));
    assert_status(fwr_pull(out, TIMEOUT, &frame), FWR_END);
    assert_ok(fwr_pipeline_finish(p, TIMEOUT));
    assert_counts(p, NULL, 1, 0, 0, 0);
    destroy_both(p, ring);
}

static void a_surface_changes_holder_only_after_the_renderers_signal(void **state) {
    fwr_ring *ring = grey_ring(1);
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    fwr_port *out = fwr_add_output(p, fwr_add_surface_input(p, ring, NULL), NULL);
    fwr_vulkan_image shared = {.struct_size = sizeof shared};
    fwr_surface *surface = acquire(ring, 0), *again;
    fwr_frame *frame;
    (void)state;

    assert_ok(fwr_pipeline_start(p));
    assert_ok(fwr_vulkan_describe(surface, &shared));
    assert_ok(fwr_surface_release(surface, 1));
    assert_status(fwr_surface_release(surface, 1), FWR_ERR_USAGE);

    assert_status(fwr_pull(out, SHORT_WAIT, &frame), FWR_TIMEOUT);
    assert_status(fwr_surface_acquire(ring, 0, SHORT_WAIT, &again), FWR_TIMEOUT);
    assert_contains(fwr_last_error(), "key 0 of \"screen\"; surface 0 is awaiting its signal");
    char *text = fwr_pipeline_explain(p);
    assert_contains(text, "read screen: job 1 waits for key 1; surface 0 is awaiting its signal");
    fwr_free(text);

    give_signal(&shared);
    assert_ok(fwr_pull(out, TIMEOUT, &frame));

    /* A signal that never comes does not keep the ring from closing. */
    assert_ok(fwr_surface_release(acquire(ring, 0), 1));
    destroy_both(p, ring);
}

static fwr_pipeline *start_display(fwr_ring *ring, bool newest, fwr_port **in) {
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);

    *in = add_grey_input(p, );
    fwr_add_surface_output(p, *in, ring, fwr_surface_output_params(.newest = newest));
    assert_ok(fwr_pipeline_start(p));
    return p;
}

static void a_renderer_gets_every_frame_and_then_the_end(void **state) {
    fwr_ring *ring = grey_ring(2);
    fwr_port *in;
    fwr_pipeline *p = start_display(ring, false, &in);
    fwr_surface *surface;
    (void)state;

    for (uint64_t i = 0; i < 300; i++) {
        must_push(in, i, NULL);
        if (i > 0)
            assert_int_equal(show(acquire(ring, 1)), i - 1);
    }
    assert_ok(fwr_pipeline_finish(p, TIMEOUT));
    fwr_pipeline_destroy(p);

    assert_int_equal(show(acquire(ring, 1)), 299);
    assert_status(fwr_surface_acquire(ring, 1, FWR_FOREVER, &surface), FWR_END);
    assert_ok(fwr_ring_destroy(ring));
}

static void a_display_takes_the_newest_frame_and_never_blocks_the_pipeline(void **state) {
    fwr_ring *ring = grey_ring(3);
    fwr_port *in;
    fwr_pipeline *p = start_display(ring, true, &in);
    (void)state;

    must_push(in, 0, NULL);
    fwr_surface *displayed = acquire(ring, 1);
    for (uint64_t i = 1; i < 200; i++)
        must_push(in, i, NULL);
    assert_ok(fwr_pipeline_finish(p, TIMEOUT));

    assert_int_equal(show(displayed), 0);
    assert_int_equal(show(acquire(ring, 1)), 199);
    assert_int_equal(fwr_ring_skipped(ring), 198);
    destroy_both(p, ring);
}

static void *acquire_and_exit(void *ring) {
    fwr_surface *surface;

    fwr_surface_acquire(ring, 1, TIMEOUT, &surface);
    return NULL;
}

static void a_holder_that_exits_is_reported_as_abandoned(void **state) {
    fwr_ring *ring = grey_ring(1);
    fwr_port *in;
    fwr_pipeline *p = start_display(ring, false, &in);
    fwr_surface *surface;
    fwr_thread holder;
    (void)state;

    must_push(in, 0, NULL);
    must_push(in, 1, NULL);
    assert_ok(fwr_thread_start(&holder, "holder", acquire_and_exit, ring));
    assert_status(fwr_pipeline_finish(p, TIMEOUT), FWR_ERR_ABANDONED);
    assert_contains(fwr_last_error(),
                    "surface 0 of \"screen\" was abandoned: the thread that held it");
    fwr_thread_join(&holder);

    assert_status(fwr_surface_acquire(ring, 0, FWR_FOREVER, &surface), FWR_ERR_ABANDONED);
    destroy_both(p, ring);
}

static void an_aborted_pipeline_is_reported_as_abandoned(void **state) {
    fwr_ring *ring = grey_ring(1);
    fwr_port *in;
    fwr_pipeline *p = start_display(ring, false, &in);
    fwr_surface *surface;
    (void)state;

    fwr_pipeline_abort(p);
    assert_status(fwr_surface_acquire(ring, 1, FWR_FOREVER, &surface), FWR_ERR_ABANDONED);
    destroy_both(p, ring);
}

static void a_pipeline_that_never_started_leaves_nobody_waiting(void **state) {
    fwr_ring *ring = grey_ring(1);
    fwr_pipeline *p = fwr_pipeline_create(test_device(), fwr_pipeline_params(.memory = 1));
    fwr_surface *surface;
    (void)state;

    fwr_add_surface_output(p, add_grey_input(p, ), ring, NULL);
    assert_status(fwr_pipeline_start(p), FWR_ERR_MEMORY);
    fwr_pipeline_destroy(p);
    assert_status(fwr_surface_acquire(ring, 1, SHORT_WAIT, &surface), FWR_ERR_ABANDONED);
    assert_ok(fwr_ring_destroy(ring));
}

static void frames_are_converted_to_the_rings_format(void **state) {
    fwr_ring *ring =
        fwr_vulkan_ring_create(test_device(), &screen.vulkan,
                               fwr_ring_params(.width = 3, .height = 1, .format = FWR_BGRA));
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    fwr_port *in = fwr_add_input(p, fwr_input_params(.width = 3, .height = 1, .format = FWR_RGB24));
    uint8_t rgb[] = {1, 2, 3, 4, 5, 6, 7, 8, 9};
    (void)state;

    fwr_add_surface_output(p, in, ring, NULL);
    assert_ok(fwr_pipeline_start(p));
    assert_ok(fwr_push(in, &(fwr_image){.data = {rgb}}, TIMEOUT));
    renderer_use(&screen, acquire(ring, 1), false);
    renderer_wait(&screen);
    assert_memory_equal(screen.pixels, ((uint8_t[]){3, 2, 1, 255, 6, 5, 4, 255, 9, 8, 7, 255}), 12);
    destroy_both(p, ring);
}

static void misuse_is_refused_with_its_remedy(void **state) {
    fwr_ring *ring = grey_ring(2);
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    (void)state;

    assert_null(
        fwr_vulkan_ring_create(test_device(), &screen.vulkan,
                               fwr_ring_params(.width = 8, .height = 8, .format = FWR_NV12)));
    assert_contains(fwr_last_error(), "use rgba, bgra or gray8");
    assert_null(
        fwr_vulkan_ring_create(test_device(), NULL, fwr_ring_params(.width = 8, .height = 8)));
    assert_contains(fwr_last_error(), "need get_proc_address and instance");

    assert_null(fwr_add_surface_output(p, add_grey_input(p, ), ring,
                                       fwr_surface_output_params(.newest = true)));
    assert_contains(fwr_pipeline_error(p), "`newest` needs three");
    fwr_pipeline_destroy(p);

    p = fwr_pipeline_create(test_device(), NULL);
    assert_null(fwr_add_surface_output(p, add_grey_input(p, ), ring,
                                       fwr_surface_output_params(.reserved[0] = 1)));
    assert_contains(fwr_pipeline_error(p), "leave it zero");
    fwr_pipeline_destroy(p);
    assert_ok(fwr_ring_destroy(ring));
}

#ifdef FWR_HAVE_CUDA
/* A graph that copies `buffers[0]` to `buffers[1]`. */
static CUgraph capture_copy(const fwr_image *buffers) {
    CUstream stream;
    CUgraph graph;

    assert_int_equal(fwr_cuda.stream_create(&stream, CU_STREAM_NON_BLOCKING, 0), CUDA_SUCCESS);
    fwr_cuda.capture_begin(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
    fwr_cuda.copy_dtod(fwr_cuda_address(buffers[1].data[0]), fwr_cuda_address(buffers[0].data[0]),
                       WIDTH * HEIGHT, stream);
    assert_int_equal(fwr_cuda.capture_end(stream, &graph), CUDA_SUCCESS);
    fwr_cuda.stream_destroy(stream);
    return graph;
}

/* With a host node that takes the surface's lock, the first of these frees would never return. */
static void the_holder_may_free_memory_and_stall_while_its_graph_is_replayed(void **state) {
    fwr_device *device = test_device();
    fwr_image buffers[2] = {0};
    void *scratch;
    (void)state;

    if (!test_on_cuda())
        test_skip("the CPU device has no graphs");
    assert_ok(device->ops->bind_thread(device));
    for (int i = 0; i < 2; i++)
        assert_ok(
            device->ops->alloc(device, FWR_MEMORY_DEVICE, WIDTH * HEIGHT, &buffers[i].data[0]));

    CUgraph graph = capture_copy(buffers);
    fwr_ring *ring = grey_ring(2);
    fwr_pipeline *p = fwr_pipeline_create(device, NULL);
    fwr_port *port = add_grey_input(p, ), *in = port;
    port = fwr_add_kernel(p, port,
                          fwr_kernel_params(.graph = graph, .graph_inputs = &buffers[0],
                                            .graph_output = &buffers[1]));
    fwr_add_surface_output(p, port, ring, NULL);
    assert_ok(fwr_pipeline_start(p));

    must_push(in, 0, NULL);
    for (uint64_t i = 0; i < 200; i++) {
        fwr_surface *surface = acquire(ring, 1);

        must_push(in, i + 1, NULL);
        assert_ok(device->ops->alloc(device, FWR_MEMORY_DEVICE, 8 << 20, &scratch));
        device->ops->free(device, FWR_MEMORY_DEVICE, scratch);
        if (i == 100)
            fwr_sleep(FWR_SECONDS(2));
        assert_int_equal(show(surface), i);
    }

    destroy_both(p, ring);
    fwr_cuda.graph_destroy(graph);
    for (int i = 0; i < 2; i++)
        device->ops->free(device, FWR_MEMORY_DEVICE, buffers[i].data[0]);
}
#endif

static void the_example_hands_one_texture_back_and_forth(void **state) {
    const int rounds = test_on_cuda() ? 10000 : 1000;
    (void)state;

    assert_contains(
        test_must_run("%s %d %s", test_built("examples/share_vulkan"), rounds, test_device_name()),
        test_text("%d of %d pictures came back right", rounds, rounds));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rendered_pictures_enter_a_pipeline_in_order),
        cmocka_unit_test(finishing_takes_no_surface_that_is_released_after_it),
        cmocka_unit_test(a_surface_changes_holder_only_after_the_renderers_signal),
        cmocka_unit_test(a_renderer_gets_every_frame_and_then_the_end),
        cmocka_unit_test(a_display_takes_the_newest_frame_and_never_blocks_the_pipeline),
        cmocka_unit_test(a_holder_that_exits_is_reported_as_abandoned),
        cmocka_unit_test(an_aborted_pipeline_is_reported_as_abandoned),
        cmocka_unit_test(a_pipeline_that_never_started_leaves_nobody_waiting),
        cmocka_unit_test(frames_are_converted_to_the_rings_format),
        cmocka_unit_test(misuse_is_refused_with_its_remedy),
#ifdef FWR_HAVE_CUDA
        cmocka_unit_test(the_holder_may_free_memory_and_stall_while_its_graph_is_replayed),
#endif
        cmocka_unit_test(the_example_hands_one_texture_back_and_forth),
    };

    screen_open();
    return cmocka_run_group_tests(tests, NULL, screen_close);
}
