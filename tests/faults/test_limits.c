/* The largest frames work, and what exceeds a limit is refused before anything is allocated.
 * `test_limits SIDE` sends a square of that side through the GPU. */
#include "crash_kernel.h"
#include "driver_faults.h"
#include "heap.h"
#include "pipeline/probe.h"

#include <stdlib.h>
#include <string.h>

/* With a margin: the minimum pools of the pipeline below take about 20. */
#define GPU_BYTES_PER_PIXEL 48

static int square_side = 16384;

static uint8_t grey_at(int x, int y) {
    return (uint8_t)(x * 7 + y * 13 + (x >> 8) * 3 + (y >> 8) * 5);
}

/* Sends a grey picture through every kind of filter, which together change nothing. */
static void assert_passes_unchanged(int width, int height) {
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    fwr_port *in =
        fwr_add_input(p, fwr_input_params(.width = width, .height = height, .format = FWR_GRAY8,
                                          .max_held = 1, .color.range = FWR_RANGE_FULL));
    fwr_port *port = fwr_add_convert(p, in, fwr_convert_params(.format = FWR_RGBA));
    fwr_frame *frame;

    port = fwr_add_rotate(p, port, fwr_rotate_params(.degrees = 90));
    port = fwr_add_flip(p, port, fwr_flip_params(.direction = FWR_FLIP_BOTH));
    port = fwr_add_rotate(p, port, fwr_rotate_params(.degrees = 90));
    port = fwr_add_convert(p, port,
                           fwr_convert_params(.format = FWR_GRAY8, .color.range = FWR_RANGE_FULL));
    fwr_port *out =
        fwr_add_output(p, add_crash_kernel(p, port, NEVER_CRASH), fwr_output_params(.max_held = 1));
    fwr_port *small =
        fwr_add_output(p, fwr_add_scale(p, in, fwr_scale_params(.width = 8, .height = 8)), NULL);

    assert_ok(fwr_pipeline_start(p));
    assert_ok(fwr_borrow(in, TIMEOUT, &frame));
    const fwr_image *image = fwr_frame_image(frame);
    for (int y = 0; y < height; y++) {
        for (int x = 0; x < width; x++)
            ((uint8_t *)image->data[0])[y * image->stride[0] + x] = grey_at(x, y);
    }
    assert_ok(fwr_submit(frame));

    assert_ok(fwr_pull(out, TIMEOUT, &frame));
    image = fwr_frame_image(frame);
    for (int y = 0; y < height; y++) {
        for (int x = 0; x < width; x++) {
            if (((uint8_t *)image->data[0])[y * image->stride[0] + x] != grey_at(x, y))
                fail_msg("%dx%d is wrong at %d, %d", width, height, x, y);
        }
    }

    /* The pattern has every grey equally often. Near the edges, their pixels weigh more. */
    assert_ok(fwr_pull(small, TIMEOUT, &frame));
    image = fwr_frame_image(frame);
    for (int i = 0; i < 16; i++)
        assert_in_range(((uint8_t *)image->data[0])[(2 + i / 4) * image->stride[0] + 2 + i % 4],
                        124, 131);
    fwr_pipeline_destroy(p);
}

static void the_longest_sides_pass_every_filter(void **state) {
    (void)state;
    test_need_real_kernels();
    for (int side = 16384; side <= FWR_MAX_SIDE; side *= 2) {
        assert_passes_unchanged(side, 24);
        assert_passes_unchanged(24, side);
    }
}

static void the_largest_square_passes_on_the_gpu(void **state) {
    fwr_device_info *gpu = fwr_device_info();
    (void)state;

    test_need_real_kernels();
    if (!test_on_cuda())
        test_skip("the square goes only through a GPU");
    assert_ok(fwr_device_describe(test_device(), gpu));
    if (gpu->memory < (size_t)square_side * square_side * GPU_BYTES_PER_PIXEL)
        test_skip("the GPU is too small for a square of %d", square_side);
    assert_passes_unchanged(square_side, square_side);
}

static fwr_rig *small_rig(void) {
    fwr_rig *rig;

    assert_ok(fwr_rig_dual_fisheye(
        fwr_dual_fisheye_params(.fov = 200, .width = 2 * WIDTH, .height = WIDTH), &rig));
    return rig;
}

static int do_nothing(void *user, const fwr_host_step *step) {
    (void)user;
    (void)step;
    return 0;
}

/* The calls that take a size. Those before SIZE_OF_LINK make a pipeline that could run. */
typedef enum sized {
    SIZE_OF_INPUT,
    SIZE_OF_SCALE,
    SIZE_OF_HOST_STAGE,
    SIZE_OF_STITCH,
    SIZE_OF_LINK,
    SIZE_OF_KERNEL,
    SIZES
} sized;

static fwr_port *add_of_size(fwr_pipeline *p, sized what, int width, int height) {
    fwr_port *in = fwr_add_input(
        p, fwr_input_params(.width = what == SIZE_OF_INPUT ? width : 2 * WIDTH,
                            .height = what == SIZE_OF_INPUT ? height : WIDTH, .format = FWR_RGBA));
    fwr_rig *rig = small_rig();
    fwr_port *port = in;

    if (what == SIZE_OF_SCALE)
        port = fwr_add_scale(p, in, fwr_scale_params(.width = width, .height = height));
    else if (what == SIZE_OF_HOST_STAGE)
        port = fwr_add_host_stage(
            p, in, fwr_host_stage_params(.run = do_nothing, .width = width, .height = height));
    else if (what == SIZE_OF_STITCH)
        port = fwr_add_stitch(p, (fwr_port *[]){in, in}, 2,
                              fwr_stitch_params(.rig = rig, .width = width, .height = height));
    else if (what == SIZE_OF_LINK)
        port =
            fwr_add_link(p, fwr_link_params(.width = width, .height = height, .format = FWR_RGBA));
    else if (what == SIZE_OF_KERNEL)
        port = fwr_add_kernel(p, in, fwr_kernel_params(.width = width, .height = height));
    fwr_rig_destroy(rig);
    return port;
}

static void assert_refused_at_once(sized what, int width, int height, size_t memory,
                                   fwr_status status, const char *why) {
    const size_t asked = driver_allocated_bytes();

    heap_begin(HEAP_OURS, 0);
    fwr_pipeline *p = fwr_pipeline_create(test_device(), fwr_pipeline_params(.memory = memory));
    fwr_add_output(p, add_of_size(p, what, width, height), NULL);
    const fwr_status refusal = fwr_pipeline_start(p);
    heap_end();

    assert_status(refusal, status);
    assert_contains(fwr_last_error(), why);
    assert_in_range(heap_largest_block(), 1, 4 << 20);
    assert_int_equal(driver_allocated_bytes(), asked);
    fwr_pipeline_destroy(p);
}

static void a_side_past_the_limit_is_refused_before_allocating(void **state) {
    (void)state;
    for (sized what = SIZE_OF_INPUT; what < SIZES; what++) {
        assert_refused_at_once(what, FWR_MAX_SIDE + 1, 16, 0, FWR_ERR_USAGE, "32768");
        assert_refused_at_once(what, 16, INT32_MAX, 0, FWR_ERR_USAGE, "32768");
    }
}

static void frames_that_do_not_fit_are_refused_before_allocating(void **state) {
    (void)state;
    for (sized what = SIZE_OF_INPUT; what < SIZE_OF_LINK; what++)
        assert_refused_at_once(what, FWR_MAX_SIDE, FWR_MAX_SIDE / 2, 1 << 30, FWR_ERR_MEMORY,
                               "needs at least");
}

static void a_pool_that_no_machine_holds_is_refused_before_allocating(void **state) {
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    fwr_port *in = fwr_add_input(p, fwr_input_params(.width = FWR_MAX_SIDE, .height = FWR_MAX_SIDE,
                                                     .format = FWR_RGBA, .max_held = 1024));
    const size_t asked = driver_allocated_bytes();
    (void)state;

    fwr_add_output(p, in, fwr_output_params(.max_held = 1024));
    assert_status(fwr_pipeline_start(p), FWR_ERR_MEMORY);
    assert_contains(fwr_last_error(), "needs at least 8388608 MB");
    assert_int_equal(driver_allocated_bytes(), asked);
    fwr_pipeline_destroy(p);
}

static void too_many_sinks_that_drop_are_refused(void **state) {
    (void)state;
    for (int count = FWR_MAX_DROPPING_SINKS; count <= FWR_MAX_DROPPING_SINKS + 1; count++) {
        fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
        fwr_port *in = add_grey_input(p, ), *out = NULL;

        for (int i = 0; i < count; i++)
            fwr_set_drop(p, out = fwr_add_output(p, in, NULL),
                         fwr_drop_params(.policy = FWR_DROP_OLDEST));
        assert_status(fwr_pipeline_start(p),
                      count > FWR_MAX_DROPPING_SINKS ? FWR_ERR_USAGE : FWR_OK);
        if (count == FWR_MAX_DROPPING_SINKS) {
            must_push(in, 5, NULL);
            assert_int_equal(must_pull(out), 5);
        } else {
            assert_contains(fwr_last_error(), "sinks of a pipeline may drop frames");
        }
        fwr_pipeline_destroy(p);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_longest_sides_pass_every_filter),
        cmocka_unit_test(the_largest_square_passes_on_the_gpu),
        cmocka_unit_test(a_side_past_the_limit_is_refused_before_allocating),
        cmocka_unit_test(frames_that_do_not_fit_are_refused_before_allocating),
        cmocka_unit_test(a_pool_that_no_machine_holds_is_refused_before_allocating),
        cmocka_unit_test(too_many_sinks_that_drop_are_refused),
    };

    if (argc > 1)
        square_side = (int)strtol(argv[1], NULL, 10);
    driver_faults_install();
    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
