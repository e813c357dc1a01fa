/* Results that are not pictures, and reach an output with their frame. */
#include "device.h"

enum {
    SIDE = 16,
    FRAMES = 24
};

static fwr_port *add_source(fwr_pipeline *p) {
    return fwr_add_input(p, fwr_input_params(.width = SIDE, .height = SIDE, .format = FWR_GRAY8));
}

static void push_level(fwr_port *input, int level) {
    uint8_t pixels[SIDE * SIDE];

    memset(pixels, level, sizeof pixels);
    assert_ok(fwr_push(input, &(fwr_image){.data = {pixels}}, FWR_FOREVER));
}

/* Sums a tensor of 3 x 2 x 2 bytes, and finds nothing in every fifth frame. */
static int detect(void *user, const fwr_host_step *step) {
    const uint8_t *tensor = step->inputs[0].data[0];
    int32_t result[2] = {0, (int32_t)step->index};

    (void)user;
    for (int i = 0; i < 12; i++)
        result[0] += tensor[i];
    memcpy(step->output->data[0], result, sizeof result);
    return step->index % 5 == 4 ? FWR_DROPPED : 0;
}

static void assert_side_data(const fwr_frame *frame, int index, const void *expected, size_t size) {
    size_t got;
    const void *data = fwr_frame_side_data(frame, index, &got);

    assert_int_equal(got, size);
    assert_int_equal((uintptr_t)data % 16, 0);
    assert_memory_equal(data, expected, size);
}

static void results_of_another_branch_stay_with_a_frame_while_it_is_held(void **state) {
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    fwr_port *input = add_source(p);
    fwr_port *labels =
        fwr_add_input(p, fwr_input_params(.width = 3, .height = 1, .format = FWR_BYTES));
    fwr_port *tensor = fwr_add_tensor(p, input, fwr_tensor_params(.width = 2));
    fwr_port *results = fwr_add_host_stage(
        p, tensor,
        fwr_host_stage_params(.run = detect, .width = 4, .height = 2, .output_format = FWR_BYTES));
    fwr_port *output =
        fwr_add_output(p, input,
                       fwr_output_params(.side_data = (fwr_port *[]){labels, results, tensor},
                                         .side_data_count = 3));
    fwr_frame *first = NULL, *frame;

    (void)state;
    assert_ok(fwr_pipeline_start(p));
    test_driver_seal();
    for (int i = 0; i < FRAMES; i++) {
        uint8_t label[3] = {'n', (uint8_t)i, 0}, levels[12];

        push_level(input, 50 + i);
        assert_ok(fwr_push(labels, &(fwr_image){.data = {label}}, FWR_FOREVER));
        if (i % 5 == 4)
            continue;
        assert_ok(fwr_pull(output, FWR_FOREVER, &frame));
        assert_int_equal(*(uint8_t *)fwr_frame_image(frame)->data[0], 50 + i);
        assert_side_data(frame, 0, label, sizeof label);
        assert_side_data(frame, 1, (int32_t[]){12 * (50 + i), i}, 8);
        assert_side_data(frame, 2, memset(levels, 50 + i, sizeof levels), sizeof levels);
        assert_null(fwr_frame_side_data(frame, 3, NULL));
        if (first)
            fwr_release(frame);
        else
            first = frame;
    }
    assert_side_data(first, 1, (int32_t[]){12 * 50, 0}, 8);
    fwr_release(first);
    assert_ok(fwr_pipeline_finish(p, FWR_FOREVER));
    test_driver_unseal();
    fwr_pipeline_destroy(p);
}

static int copy_corner(void *user, const fwr_kernel_args *args) {
    (void)user;
    memset(args->output.data[0], args->input[0].data[0][0], (size_t)args->output.width);
    return 0;
}

static void kernel_reads_a_tensor_and_gives_bytes(void **state) {
    static const char source[] =
        "extern \"C\" __global__ void corner(const __grid_constant__ fwr_kernel_args args) {\n"
        "    if (threadIdx.y == 0 && threadIdx.x < args.output.width)\n"
        "        args.output.data[0][threadIdx.x] = args.input[0].data[0][0];\n"
        "}\n";
    fwr_frame *frame;

    (void)state;
    test_need_real_kernels();

    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    fwr_port *input = add_source(p);
    fwr_port *bytes =
        fwr_add_kernel(p, fwr_add_tensor(p, input, fwr_tensor_params(.width = 4)),
                       fwr_kernel_params(.source = source, .cpu = copy_corner, .width = 5,
                                         .height = 1, .output_format = FWR_BYTES, .pure = true));
    fwr_port *output = fwr_add_output(
        p, input,
        fwr_output_params(.memory = FWR_MEMORY_DEVICE, .side_data = &bytes, .side_data_count = 1));

    assert_ok(fwr_pipeline_start(p));
    for (int i = 0; i < FRAMES; i++) {
        push_level(input, i);
        assert_ok(fwr_pull(output, FWR_FOREVER, &frame));
        assert_side_data(frame, 0, (uint8_t[]){i, i, i, i, i}, 5);
        fwr_release(frame);
    }
    fwr_pipeline_destroy(p);
}

static void output_that_drops_keeps_each_frame_with_its_own(void **state) {
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    fwr_port *input = add_source(p);
    fwr_port *tensor = fwr_add_tensor(p, input, fwr_tensor_params(.width = 1));
    fwr_port *output =
        fwr_add_output(p, input, fwr_output_params(.side_data = &tensor, .side_data_count = 1));
    fwr_frame *frame;
    int pulled = 0;

    (void)state;
    assert_ok(fwr_set_drop(p, output, fwr_drop_params(.policy = FWR_DROP_OLDEST, .frames = 2)));
    assert_ok(fwr_pipeline_start(p));
    for (int i = 0; i < FRAMES; i++)
        push_level(input, i);
    fwr_pipeline_stop(p);
    for (; fwr_pull(output, FWR_FOREVER, &frame) == FWR_OK; pulled++) {
        assert_side_data(frame, 0, fwr_frame_image(frame)->data[0], 3);
        fwr_release(frame);
    }
    assert_in_range(pulled, 1, FRAMES - 1);
    fwr_pipeline_destroy(p);
}

static void pictures_and_large_tensors_are_refused(void **state) {
    (void)state;
    for (int i = 0; i < 2; i++) {
        fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
        fwr_port *input = add_source(p);
        fwr_port *side = i ? fwr_add_tensor(p, input, fwr_tensor_params(.width = 1000)) : input;

        assert_null(
            fwr_add_output(p, input, fwr_output_params(.side_data = &side, .side_data_count = 1)));
        assert_contains(fwr_pipeline_error(p), i ? "an output of its own" : "FWR_BYTES");
        fwr_pipeline_destroy(p);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_of_another_branch_stay_with_a_frame_while_it_is_held),
        cmocka_unit_test(kernel_reads_a_tensor_and_gives_bytes),
        cmocka_unit_test(output_that_drops_keeps_each_frame_with_its_own),
        cmocka_unit_test(pictures_and_large_tensors_are_refused),
    };

    open_tensor_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
