/* Frames that are kept past their pull and their pipeline, and blocks of the caller's. */
#include "probe.h"

enum {
    MAX_HELD = 3,
    MANY = 40,
};

typedef struct route {
    fwr_pipeline *p;
    fwr_port *in, *out[2];
} route;

typedef struct kept_frame {
    fwr_buffer *buffer;
    fwr_image image;
    bool copied;
} kept_frame;

static route start(fwr_memory memory, int outputs) {
    route r = {.p = fwr_pipeline_create(test_device(), NULL)};

    r.in = add_grey_input(r.p, .memory = FWR_MEMORY_HOST);
    for (int i = 0; i < outputs; i++)
        r.out[i] =
            fwr_add_output(r.p, r.in, fwr_output_params(.memory = memory, .max_held = MAX_HELD));
    assert_ok(fwr_pipeline_start(r.p));
    return r;
}

static kept_frame keep_next(fwr_port *output) {
    fwr_frame *frame;
    kept_frame kept;

    assert_ok(fwr_pull(output, TIMEOUT, &frame));

    const void *pooled = fwr_frame_image(frame)->data[0];
    assert_ok(fwr_frame_keep(frame, &kept.buffer, &kept.image));
    assert_ptr_equal(fwr_buffer_data(kept.buffer), kept.image.data[0]);
    kept.copied = kept.image.data[0] != pooled;
    return kept;
}

static void assert_shows_and_release(const kept_frame *kept, fwr_memory memory, uint64_t number) {
    fwr_image host = kept->image;
    fwr_buffer *copy;

    assert_ok(fwr_buffer_create(test_device(), FWR_MEMORY_HOST, WIDTH * HEIGHT, &copy));
    assert_ok(fwr_buffer_write(
        copy, fwr_buffer_write_params(.data = host.data[0], .row_size = WIDTH, .rows = HEIGHT,
                                      .stride = (size_t)host.stride[0], .memory = memory)));
    host.data[0] = fwr_buffer_data(copy);
    host.stride[0] = WIDTH;
    assert_true(is_numbered(&host, number));
    fwr_buffer_release(copy);
    fwr_buffer_release(kept->buffer);
}

static void any_number_of_frames_outlive_their_pipeline(void **state) {
    (void)state;
    for (fwr_memory memory = FWR_MEMORY_HOST; memory <= FWR_MEMORY_DEVICE; memory++) {
        const route r = start(memory, 1);
        kept_frame kept[MANY];

        for (int i = 0; i < MANY; i++) {
            must_push(r.in, i, NULL);
            kept[i] = keep_next(r.out[0]);
            assert_int_equal(kept[i].copied, i >= MAX_HELD - 1);
        }
        fwr_pipeline_destroy(r.p);
        for (int i = 0; i < MANY; i++)
            assert_shows_and_release(&kept[i], memory, i);
    }
}

static void frames_that_are_released_in_turn_are_never_copied(void **state) {
    const route r = start(FWR_MEMORY_DEVICE, 1);
    kept_frame before = {0};

    (void)state;
    for (int i = 0; i < MANY; i++) {
        must_push(r.in, i, NULL);

        const kept_frame kept = keep_next(r.out[0]);
        assert_false(kept.copied);
        fwr_buffer_release(before.buffer);
        before = kept;
    }
    assert_shows_and_release(&before, FWR_MEMORY_DEVICE, MANY - 1);
    fwr_pipeline_destroy(r.p);
}

static void two_outputs_never_share_a_buffer(void **state) {
    const route r = start(FWR_MEMORY_HOST, 2);

    (void)state;
    must_push(r.in, 7, NULL);

    const kept_frame first = keep_next(r.out[0]), second = keep_next(r.out[1]);
    assert_ptr_not_equal(first.image.data[0], second.image.data[0]);
    fwr_pipeline_destroy(r.p);
    assert_shows_and_release(&first, FWR_MEMORY_HOST, 7);
    assert_shows_and_release(&second, FWR_MEMORY_HOST, 7);
}

static void wrong_calls_are_refused(void **state) {
    const route r = start(FWR_MEMORY_HOST, 1);
    const char bytes[8] = "";
    fwr_buffer *buffer;
    fwr_frame *frame;

    (void)state;
    assert_ok(fwr_borrow(r.in, TIMEOUT, &frame));
    assert_status(fwr_frame_keep(frame, &buffer, &(fwr_image){0}), FWR_ERR_USAGE);
    assert_status(fwr_buffer_create(test_device(), FWR_MEMORY_HOST, 0, &buffer), FWR_ERR_USAGE);

    assert_ok(fwr_buffer_create(test_device(), FWR_MEMORY_HOST, 10, &buffer));
    assert_status(fwr_buffer_write(buffer, fwr_buffer_write_params(.data = bytes, .row_size = 4,
                                                                   .rows = 2, .offset = 3)),
                  FWR_ERR_USAGE);
    assert_contains(fwr_last_error(), "do not fit");
    fwr_buffer_release(buffer);
    fwr_pipeline_destroy(r.p);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_number_of_frames_outlive_their_pipeline),
        cmocka_unit_test(frames_that_are_released_in_turn_are_never_copied),
        cmocka_unit_test(two_outputs_never_share_a_buffer),
        cmocka_unit_test(wrong_calls_are_refused),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
