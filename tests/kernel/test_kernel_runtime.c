/* A program that uses the CUDA runtime mixes with the library. */
#include "fixture.h"
#include "runtime.h"

static int counted(int frame, int x, int y) {
    return fixture_pixel(0, frame, x, y) + frame;
}

static void assert_counts_only_real_frames(const char *what, fwr_port *port) {
    assert_ok(fixture_start(port));
    assert_int_equal(runtime_take_count(), 0);
    assert_ok(fixture_run());
    fixture_check(what, WIDTH, HEIGHT, counted);
    assert_int_equal(runtime_take_count(), FRAMES);
}

static void function_launches_with_angle_brackets(void **state) {
    (void)state;
    fixture_open(1);
    assert_counts_only_real_frames("launch",
                                   runtime_add_launch(fixture.pipeline, fixture.inputs[0], false));
}

static void such_a_function_can_be_captured(void **state) {
    (void)state;
    fixture_open(1);
    assert_counts_only_real_frames("capture",
                                   runtime_add_launch(fixture.pipeline, fixture.inputs[0], true));
}

static void graph_of_the_runtime_is_replayed(void **state) {
    (void)state;
    fixture_open(1);
    assert_counts_only_real_frames("graph",
                                   runtime_add_graph(fixture.pipeline, fixture.inputs[0], false));
}

static void graph_that_allocates_is_refused(void **state) {
    (void)state;
    fixture_open(1);
    assert_refused(runtime_add_graph(fixture.pipeline, fixture.inputs[0], true), FWR_ERR_USAGE,
                   "a memory node");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        fixture_test(function_launches_with_angle_brackets),
        fixture_test(such_a_function_can_be_captured),
        fixture_test(graph_of_the_runtime_is_replayed),
        fixture_test(graph_that_allocates_is_refused),
    };

    fixture_init();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
