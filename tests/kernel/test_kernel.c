/* What every kind of user kernel can do, on both devices. */
#include "fixture.h"

#include <string.h>

static code_kind kind_in_use;

static fwr_port *add(code_kind kind, const char *kernel, fwr_port *source,
                     fwr_kernel_params *params) {
    kind_in_use = kind;
    fixture_use_kind(params, kind, kernel);
    return fwr_add_kernel(fixture.pipeline, source, params);
}

static void run_and_check(fwr_port *port, int width, int height, int (*expected)(int, int, int)) {
    const char *name = fixture_kind_name(kind_in_use);

    if (fixture_start(port) != FWR_OK)
        fail_msg("%s does not start: %s", name, fwr_last_error());
    test_driver_seal();
    if (fixture_run() != FWR_OK)
        fail_msg("%s fails: %s", name, fwr_last_error());
    if (kind_in_use != KIND_CAPTURE)
        test_driver_unseal();
    fixture_check(name, width, height, expected);
}

static int expected_index(int frame) {
    return kind_in_use == KIND_CAPTURE ? 0 : frame;
}

static int three_inputs(int frame, int x, int y) {
    return fixture_pixel(0, frame, x, y) + 2 * fixture_pixel(1, frame, x, y) +
           3 * fixture_pixel(2, frame, x, y) + expected_index(frame) + 5;
}

static void inputs_of_three_sizes_make_an_output_of_a_fourth(void **state) {
    (void)state;
    FOR_EACH_KIND(kind) {
        fixture_open(3);
        run_and_check(
            add(kind, "combine", fixture.inputs[0],
                fwr_kernel_params(.more_inputs = fixture.inputs + 1, .more_input_count = 2,
                                  .width = 2 * WIDTH - 1, .height = 2 * HEIGHT, .values = &(int){5},
                                  .values_size = sizeof(int))),
            2 * WIDTH - 1, 2 * HEIGHT, three_inputs);
        assert_int_equal(fixture.metadata[7].pts, 70);
        assert_int_equal(fixture.metadata[7].tag, 1007);
    }
}

static int running_total(int frame, int x, int y) {
    return frame < 0 ? 0 : running_total(frame - 1, x, y) + fixture_pixel(0, frame, x, y) + 1;
}

static void kernel_that_accumulates_runs_once_for_each_frame_in_order(void **state) {
    (void)state;
    FOR_EACH_KIND(kind) {
        fixture_open(1);
        run_and_check(add(kind, "accumulate", fixture.inputs[0],
                          fwr_kernel_params(.scratch_size = WIDTH * HEIGHT)),
                      WIDTH, HEIGHT, running_total);
    }
}

static int value_of(int frame) {
    return frame % 3 ? frame * 7 : 100;
}

static int with_values(int frame, int x, int y) {
    return fixture_pixel(0, frame, x, y) + value_of(frame);
}

static void values_follow_their_frame_and_a_pure_kernel_gets_no_index(void **state) {
    (void)state;
    FOR_EACH_KIND(kind) {
        fixture_open(1);
        fwr_port *port =
            add(kind, "combine", fixture.inputs[0],
                fwr_kernel_params(.values = &(int){100}, .values_size = sizeof(int), .pure = true));

        assert_ok(fixture_start(port));
        for (int frame = 0; frame < FRAMES; frame++)
            assert_ok(fixture_push(
                frame,
                frame % 3 ? &(fwr_values){port, &(int){value_of(frame)}, sizeof(int)} : NULL));
        assert_ok(fwr_pipeline_finish(fixture.pipeline, FWR_SECONDS(20)));
        fixture_check(fixture_kind_name(kind), WIDTH, HEIGHT, with_values);
    }
}

static int update_value(void *user, const fwr_kernel_args *args, void *values) {
    const int frame = (*(int *)user)++;
    const double error = args->time - frame / 10.0;

    if (args->index != frame || args->pts != 10 * frame || args->tag != 1000U + frame ||
        error * error > 1e-12 || *(int *)values != 100)
        return 1;
    *(int *)values = value_of(frame);
    return 0;
}

static void update_sets_the_values_from_the_frames_time(void **state) {
    (void)state;
    FOR_EACH_KIND(kind) {
        int calls = 0;

        fixture_open(1);
        run_and_check(add(kind, "combine", fixture.inputs[0],
                          fwr_kernel_params(.values = &(int){100}, .values_size = sizeof(int),
                                            .update = update_value, .user = &calls, .pure = true)),
                      WIDTH, HEIGHT, with_values);
        assert_int_equal(calls, FRAMES);
    }
}

static int fill_scratch(void *user, const fwr_kernel_args *args, void *stream) {
    ++*(int *)user;
    if (args->output.data[0] || args->input[0].data[0] || args->input[0].width != WIDTH ||
        args->output.stride[0] < WIDTH || args->scratch_size != 3 || !stream != !test_on_cuda())
        return 1;
    return (int)test_device()->ops->write(test_device(), args->scratch, &(uint8_t){77}, 1);
}

static int check_context(void *user, const fwr_kernel_args *args, void *stream) {
    (void)args;
    (void)stream;

    ++*(int *)user;
    return fixture_swap_context(test_device()->info.cuda_context) !=
           test_device()->info.cuda_context;
}

static void prepare_hook_has_the_devices_context_and_the_caller_keeps_its_own(void **state) {
    (void)state;
    FOR_EACH_KIND(kind) {
        int calls = 0;

        fixture_open(1);
        fwr_port *port = add(kind, "combine", fixture.inputs[0],
                             fwr_kernel_params(.prepare = check_context, .user = &calls));
        void *before = fixture_swap_context(NULL);
        assert_ok(fixture_start(port));
        assert_null(fixture_swap_context(before));
        assert_int_equal(calls, 1);
    }
}

static int with_scratch(int frame, int x, int y) {
    return fixture_pixel(0, frame, x, y) + expected_index(frame) + 77;
}

static void prepare_hook_fills_the_scratch_memory_once(void **state) {
    (void)state;
    FOR_EACH_KIND(kind) {
        int calls = 0;

        fixture_open(1);
        run_and_check(
            add(kind, "combine", fixture.inputs[0],
                fwr_kernel_params(.scratch_size = 3, .prepare = fill_scratch, .user = &calls)),
            WIDTH, HEIGHT, with_scratch);
        assert_int_equal(calls, 1);
    }
}

static int plus_six(int frame, int x, int y) {
    return fixture_pixel(0, frame, x, y) + 6;
}

static void run_of_kernels_is_one_graph_launch_for_each_frame(void **state) {
    const int64_t graphs = test_driver_calls("exec_launch"), launches = test_driver_calls("launch");
    (void)state;

    fixture_open(1);
    fwr_port *port = fixture.inputs[0];
    for (int value = 1; value <= 3; value++)
        port = add(FIRST_KIND, "combine", port,
                   fwr_kernel_params(.values = &value, .values_size = sizeof value, .pure = true));
    run_and_check(port, WIDTH, HEIGHT, plus_six);

    assert_int_equal(test_driver_calls("exec_launch") - graphs, test_on_cuda() ? FRAMES : 0);
    assert_int_equal(test_driver_calls("launch"), launches);
}

static int green_on_cpu(void *user, const fwr_kernel_args *args) {
    (void)user;
    for (int y = 0; y < HEIGHT; y++) {
        uint8_t *row = FWR_ROW(uint8_t, args->output, 0, y);

        for (int x = 0; x < WIDTH; x++)
            row[x] = FWR_ROW(uint8_t, args->input[0], 0, y)[4 * x + 1];
    }
    return args->input[0].format != FWR_RGBA || args->output.format != FWR_GRAY8;
}

static void input_is_converted_to_the_wanted_format(void **state) {
    static const char source[] =
        "#include <cuda_fp16.h>\n"
        "__global__ void green(fwr_kernel_args args) {\n"
        "    extern __shared__ __half row[];\n"
        "    const int x = threadIdx.x, y = blockIdx.x;\n"
        "    row[x * 700] = __int2half_rn(FWR_ROW(uchar4, args.input[0], 0, y)[x].y);\n"
        "    FWR_ROW(unsigned char, args.output, 0, y)[x] = __half2int_rn(row[x * 700]);\n"
        "}";
    (void)state;

    test_need_real_kernels();
    fixture_open(1);
    kind_in_use = FIRST_KIND;
    run_and_check(
        fwr_add_kernel(fixture.pipeline, fixture.inputs[0],
                       fwr_kernel_params(.source = source, .block = {WIDTH}, .grid = {HEIGHT, 1},
                                         .shared_size = 64000, .cpu = green_on_cpu,
                                         .format = FWR_RGBA, .output_format = FWR_GRAY8)),
        WIDTH, HEIGHT, fixture_unchanged);
    assert_null(strstr(fixture.log, "stack"));
}

static int fail_at_frame_9(void *user, const fwr_kernel_args *args, void *third) {
    (void)user;
    (void)third;
    return args->index == 9 ? -42 : 0;
}

static int cpu_function_that_fails(void *user, const fwr_kernel_args *args) {
    return fail_at_frame_9(user, args, NULL);
}

static int hook_that_fails(void *user, const fwr_kernel_args *args, void *stream) {
    return !user && args->input_count == 1 && !stream == !test_on_cuda() ? 3 : 0;
}

static void failure_of_the_users_function_names_it_and_the_frame(void **state) {
    (void)state;
    fixture_open(1);
    assert_ok(
        fixture_start(fwr_add_kernel(fixture.pipeline, fixture.inputs[0],
                                     fwr_kernel_params(.name = "mine", .launch = fail_at_frame_9,
                                                       .cpu = cpu_function_that_fails))));
    assert_status(fixture_run(), FWR_ERR_CALLBACK);
    assert_contains(fwr_last_error(), "kernel mine");
    assert_contains(fwr_last_error(), test_text("%s function returned -42 for frame 9",
                                                test_on_cuda() ? ".launch" : ".cpu"));

    fixture_open(1);
    assert_ok(fixture_start(add(FIRST_KIND, "combine", fixture.inputs[0],
                                fwr_kernel_params(.values_size = 4, .update = fail_at_frame_9))));
    assert_status(fixture_run(), FWR_ERR_CALLBACK);
    assert_contains(fwr_last_error(), ".update function returned -42 for frame 9");

    fixture_open(1);
    assert_refused(add(FIRST_KIND, "combine", fixture.inputs[0],
                       fwr_kernel_params(.prepare = hook_that_fails)),
                   FWR_ERR_CALLBACK, ".prepare function returned 3");
}

static void misuse_is_refused_with_its_remedy(void **state) {
    const struct {
        fwr_kernel_params *params;
        const char *message;
    } cases[] = {
        {fwr_kernel_params(.source = ""), "only one of"},
        {fwr_kernel_params(.entry = "blur"), "only go with"},
        {fwr_kernel_params(.block = {8}), "only go with"},
        {fwr_kernel_params(.graph_output = &fixture.graph_output), "need .graph"},
        {fwr_kernel_params(.values_size = 513), "at most 512"},
        {fwr_kernel_params(.values = ""), "need .values_size"},
        {fwr_kernel_params(.width = 8), "both sides or neither"},
        {fwr_kernel_params(.width = -8, .height = 8), "out of range"},
        {fwr_kernel_params(.format = 99), "no pixel format"},
        {fwr_kernel_params(.output_format = 99), "no pixel format"},
        {fwr_kernel_params(.more_input_count = 1), "or neither"},
        {fwr_kernel_params(.more_inputs = fixture.inputs, .more_input_count = 32),
         "at most 32 inputs"},
    };
    (void)state;

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        fixture_open(1);
        cases[i].params->launch = fail_at_frame_9;
        cases[i].params->cpu = cpu_function_that_fails;
        assert_refused(fwr_add_kernel(fixture.pipeline, fixture.inputs[0], cases[i].params),
                       FWR_ERR_USAGE, cases[i].message);
    }

    fixture_open(1);
    assert_refused(fwr_add_kernel(fixture.pipeline, fixture.inputs[0], NULL),
                   test_on_cuda() ? FWR_ERR_USAGE : FWR_ERR_UNSUPPORTED,
                   test_on_cuda() ? "no code for the CUDA device" : "no code for the CPU device");
    fixture_open(1);
    assert_refused(add(FIRST_KIND, "combine", fixture.inputs[0],
                       fwr_kernel_params(.scratch_size = (size_t)1 << 50)),
                   FWR_ERR_MEMORY, "needs at least");
}

/* The fake driver aborts if anything is freed twice. */
static void start_that_fails_at_any_creation_leaves_nothing_behind(void **state) {
    const fake_controls *fake = test_fake();
    (void)state;

    if (!fake) {
        test_skip("only the fake driver fails on request");
        return;
    }
    FOR_EACH_KIND(kind) {
        const int before = fake->live_objects();
        int failures = 0;

        for (bool failed = true; failed; failures += failed) {
            fwr_kernel_params *params =
                fwr_kernel_params(.scratch_size = 3, .prepare = fill_scratch, .user = &(int){0});

            fixture_open(1);
            fixture_use_kind(params, kind, "combine");
            fake->fail_creation(failures + 1);
            const fwr_status status =
                fixture_start(fwr_add_kernel(fixture.pipeline, fixture.inputs[0], params));
            failed = fake->fail_creation(0);

            assert_status(status, failed ? FWR_ERR_MEMORY : FWR_OK);
            fixture_close(NULL);
            assert_int_equal(fake->live_objects(), before);
        }
        assert_true(failures > 10);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        fixture_test(inputs_of_three_sizes_make_an_output_of_a_fourth),
        fixture_test(kernel_that_accumulates_runs_once_for_each_frame_in_order),
        fixture_test(values_follow_their_frame_and_a_pure_kernel_gets_no_index),
        fixture_test(update_sets_the_values_from_the_frames_time),
        fixture_test(prepare_hook_fills_the_scratch_memory_once),
        fixture_test(prepare_hook_has_the_devices_context_and_the_caller_keeps_its_own),
        fixture_test(run_of_kernels_is_one_graph_launch_for_each_frame),
        fixture_test(input_is_converted_to_the_wanted_format),
        fixture_test(failure_of_the_users_function_names_it_and_the_frame),
        fixture_test(misuse_is_refused_with_its_remedy),
        fixture_test(start_that_fails_at_any_creation_leaves_nothing_behind),
    };

    fixture_init();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
