/* Frames in and out through host memory. */
#include "probe.h"

#include "base/arith.h"
#include "frame/format.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>

typedef struct loop {
    fwr_pipeline *p;
    fwr_port *in, *out;
} loop;

static loop start_loop(const fwr_input_params *input, const fwr_output_params *output) {
    loop l = {.p = fwr_pipeline_create(test_device(), NULL)};

    l.in = fwr_add_input(l.p, input);
    assert_non_null(l.in);
    l.out = fwr_add_output(l.p, through_device(l.p, l.in), output);
    assert_ok(fwr_pipeline_start(l.p));
    return l;
}

#define grey(...) \
    fwr_input_params(.width = WIDTH, .height = HEIGHT, .format = FWR_GRAY8, __VA_ARGS__)

/* Planes that lie apart, with `padding` bytes after each row. */
static fwr_image make_image(const fwr_format *format, int padding, uint64_t *random) {
    fwr_image image = {0};

    for (int i = 0; i < fwr_layout_of(format->pixel)->planes; i++) {
        image.stride[i] = (ptrdiff_t)fwr_plane_row_bytes(format, i) + padding;

        const size_t size = (size_t)image.stride[i] * (size_t)fwr_plane_height(format, i);
        uint8_t *bytes = image.data[i] = malloc(size);
        for (size_t k = 0; k < size; k++)
            bytes[k] = random ? (uint8_t)test_random(random) : 0xEE;
    }
    return image;
}

static void free_image(fwr_image *image) {
    for (int i = 0; i < FWR_MAX_PLANES; i++)
        free(image->data[i]);
}

/* `got` was made without random bytes, and its padding must still be as it was. */
static void assert_same_pixels(const fwr_format *format, const fwr_image *got,
                               const fwr_image *sent) {
    for (int i = 0; i < fwr_layout_of(format->pixel)->planes; i++) {
        const size_t bytes = fwr_plane_row_bytes(format, i);

        for (int y = 0; y < fwr_plane_height(format, i); y++) {
            const uint8_t *row = (const uint8_t *)got->data[i] + y * got->stride[i];

            assert_memory_equal(row, (const uint8_t *)sent->data[i] + y * sent->stride[i], bytes);
            assert_true((size_t)got->stride[i] == bytes || row[bytes] == 0xEE);
        }
    }
}

static void round_trip(const fwr_format *format, int padding_in, int padding_out) {
    uint64_t random = format->pixel;
    fwr_image sent = make_image(format, padding_in, &random),
              got = make_image(format, padding_out, NULL);
    const loop l = start_loop(
        fwr_input_params(.width = format->width, .height = format->height, .format = format->pixel),
        NULL);

    assert_ok(fwr_push(l.in, &sent, TIMEOUT));
    assert_ok(fwr_pull_into(l.out, &got, TIMEOUT));
    assert_int_equal(got.format, format->pixel);
    assert_same_pixels(format, &got, &sent);

    fwr_pipeline_destroy(l.p);
    free_image(&sent);
    free_image(&got);
}

static void every_format_comes_back_whole_at_any_stride(void **state) {
    (void)state;
    for (int pixel = 1; pixel <= FWR_LAST_FORMAT; pixel++) {
        round_trip(&(fwr_format){.width = 67, .height = 35, .pixel = pixel}, 13, 5);
        round_trip(&(fwr_format){.width = 1, .height = 1, .pixel = pixel}, 0, 0);
    }
}

static void a_frame_larger_than_the_cache_comes_back_whole(void **state) {
    (void)state;
    round_trip(&(fwr_format){.width = 3840, .height = 2160, .pixel = FWR_I420}, 0, 0);
    round_trip(&(fwr_format){.width = 3001, .height = 1003, .pixel = FWR_RGB24}, 7, 3);
}

static void a_bottom_up_image_arrives_upright(void **state) {
    const loop l = start_loop(grey(), NULL);
    uint8_t pixels[WIDTH * HEIGHT];
    fwr_image image = {.data = {pixels + WIDTH * (HEIGHT - 1)}, .stride = {-WIDTH}};
    (void)state;

    draw_numbered(&image, 5);
    assert_ok(fwr_push(l.in, &image, TIMEOUT));
    assert_int_equal(must_pull(l.out), 5);
    fwr_pipeline_destroy(l.p);
}

static void planes_that_are_not_given_follow_the_first(void **state) {
    const loop l = start_loop(fwr_input_params(.width = 4, .height = 2, .format = FWR_I420), NULL);
    uint8_t packed[12] = {1, 2, 3, 4, 5, 6, 7, 8, 20, 21, 30, 31};
    fwr_frame *frame;
    (void)state;

    assert_int_equal(fwr_image_size(FWR_I420, 4, 2), sizeof packed);
    assert_ok(fwr_push(l.in, &(fwr_image){.data = {packed}}, TIMEOUT));
    assert_ok(fwr_pull(l.out, TIMEOUT, &frame));
    assert_memory_equal(fwr_frame_image(frame)->data[1], packed + 8, 2);
    assert_memory_equal(fwr_frame_image(frame)->data[2], packed + 10, 2);
    fwr_pipeline_destroy(l.p);
}

static void timestamps_are_kept_or_generated(void **state) {
    const loop timestamped = start_loop(grey(.time_base = {1, 1000}), NULL),
               counted = start_loop(grey(), NULL);
    const int64_t timestamps[] = {40, 0, -7, 1000000000000};
    uint8_t pixels[WIDTH * HEIGHT] = {0};
    (void)state;

    for (int i = 0; i < FWR_COUNT(timestamps); i++) {
        fwr_image image = {.data = {pixels}, .pts = timestamps[i], .duration = 33},
                  got = {.data = {pixels}};

        assert_ok(fwr_push(timestamped.in, &image, TIMEOUT));
        assert_ok(fwr_pull_into(timestamped.out, &got, TIMEOUT));
        assert_int_equal(got.pts, timestamps[i]);
        assert_int_equal(got.duration, 33);

        must_push(counted.in, 0, NULL);
        assert_ok(fwr_pull_into(counted.out, &got, TIMEOUT));
        assert_int_equal(got.pts, i);
    }

    assert_status(fwr_push(counted.in, &(fwr_image){.data = {pixels}, .pts = 9}, TIMEOUT),
                  FWR_ERR_USAGE);
    assert_contains(fwr_last_error(), "set time_base");
    fwr_pipeline_destroy(timestamped.p);
    fwr_pipeline_destroy(counted.p);
}

static bool readable(int fd, int milliseconds) {
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, milliseconds) == 1;
}

static void a_full_pipeline_applies_backpressure_and_its_descriptors_show_it(void **state) {
    const loop l = start_loop(grey(), NULL);
    const int capacity = fwr_port_fd(l.in), frames = fwr_port_fd(l.out);
    fwr_frame *frame;
    (void)state;

    assert_true(readable(capacity, 0));
    assert_false(readable(frames, 0));
    assert_status(fwr_pull(l.out, FWR_NO_WAIT, &frame), FWR_TIMEOUT);

    const uint64_t pushed = fill(l.p, l.in, 0, 0);
    assert_in_range(pushed, 1, 200);
    assert_status(push_numbered(l.in, pushed, NULL, SHORT_WAIT, NULL), FWR_TIMEOUT);
    assert_false(readable(capacity, 0));

    for (uint64_t i = 0; i < pushed; i++) {
        assert_true(readable(frames, 60000));
        assert_int_equal(must_pull(l.out), i);
    }
    assert_true(readable(capacity, 0));
    assert_false(readable(frames, 0));

    assert_ok(fwr_pipeline_finish(l.p, TIMEOUT));
    assert_true(readable(frames, 0));
    assert_status(fwr_pull(l.out, FWR_NO_WAIT, &frame), FWR_END);
    fwr_pipeline_destroy(l.p);
}

static uint64_t capacity_with(int queue) {
    const loop l = start_loop(grey(.queue = queue), NULL);
    const uint64_t capacity = fill(l.p, l.in, 0, 0);

    fwr_pipeline_destroy(l.p);
    return capacity;
}

static void a_longer_queue_takes_that_many_frames_more(void **state) {
    (void)state;
    assert_int_equal(capacity_with(6), capacity_with(1) + 5);
}

static void the_caller_holds_no_more_frames_than_declared(void **state) {
    const loop l = start_loop(grey(.max_held = 2), fwr_output_params(.max_held = 3));
    fwr_frame *held[4];
    (void)state;

    assert_ok(fwr_borrow(l.in, TIMEOUT, &held[0]));
    assert_ok(fwr_borrow(l.in, TIMEOUT, &held[1]));
    assert_status(fwr_borrow(l.in, SHORT_WAIT, &held[2]), FWR_TIMEOUT);
    fwr_release(held[0]);
    draw_numbered(fwr_frame_image(held[1]), 0);
    assert_ok(fwr_submit(held[1]));
    assert_status(fwr_submit(held[1]), FWR_ERR_USAGE);

    for (int i = 0; i < 3; i++) {
        must_push(l.in, (uint64_t)i + 1, NULL);
        assert_ok(fwr_pull(l.out, TIMEOUT, &held[i]));
    }
    assert_status(fwr_pull(l.out, SHORT_WAIT, &held[3]), FWR_TIMEOUT);

    /* Frames go on flowing past the two that are never given back, and do not touch them. */
    fwr_release(held[2]);
    for (uint64_t i = 3; i < 100; i++) {
        assert_int_equal(must_pull(l.out), i);
        must_push(l.in, i + 1, NULL);
    }
    assert_true(is_numbered(fwr_frame_image(held[0]), 0));
    assert_true(is_numbered(fwr_frame_image(held[1]), 1));
    fwr_pipeline_destroy(l.p);
}

enum {
    PRODUCERS = 4,
    EACH = 2000,
};

typedef struct producer {
    fwr_thread thread;
    fwr_port *in;
    uint64_t first;
    fwr_status status;
} producer;

static void *produce(void *arg) {
    producer *self = arg;

    for (uint64_t i = 0; i < EACH && self->status == FWR_OK; i++)
        self->status = push_numbered(self->in, self->first + i, NULL, TIMEOUT, NULL);
    return NULL;
}

static void frames_from_many_threads_keep_each_threads_order(void **state) {
    const loop l = start_loop(grey(.max_held = 2), NULL);
    producer producers[PRODUCERS];
    uint64_t next[PRODUCERS] = {0};
    (void)state;

    test_driver_seal();
    for (int i = 0; i < PRODUCERS; i++) {
        producers[i] = (producer){.in = l.in, .first = (uint64_t)i * EACH};
        assert_ok(fwr_thread_start(&producers[i].thread, "producer", produce, &producers[i]));
    }
    for (int i = 0; i < PRODUCERS * EACH; i++) {
        const uint64_t tag = must_pull(l.out);

        assert_int_equal(tag % EACH, next[tag / EACH]++);
    }
    for (int i = 0; i < PRODUCERS; i++) {
        fwr_thread_join(&producers[i].thread);
        assert_ok(producers[i].status);
    }

    assert_ok(fwr_pipeline_finish(l.p, TIMEOUT));
    test_driver_unseal();
    assert_counts(l.p, l.out, PRODUCERS * EACH, 0, 0, 0);
    fwr_pipeline_destroy(l.p);
}

static void the_callers_buffers_serve_as_the_pools(void **state) {
    enum {
        BUFFERS = 3
    };
    const fwr_format format = {.width = 322, .height = 182, .pixel = FWR_I420};
    fwr_image sources[BUFFERS], targets[BUFFERS];
    uint64_t random = 1;
    (void)state;

    for (int i = 0; i < BUFFERS; i++) {
        sources[i] = make_image(&format, i * 3, &random);
        targets[i] = make_image(&format, 2 - i, NULL);
    }
    const loop l = start_loop(fwr_input_params(.width = format.width, .height = format.height,
                                               .format = FWR_I420, .buffers = sources,
                                               .buffer_count = BUFFERS),
                              fwr_output_params(.buffers = targets, .buffer_count = BUFFERS));

    test_driver_seal();
    for (int round = 0; round < 4; round++) {
        fwr_frame *frames[BUFFERS];
        int slots[BUFFERS];

        for (int i = 0; i < BUFFERS; i++) {
            assert_ok(fwr_borrow(l.in, TIMEOUT, &frames[i]));
            slots[i] = fwr_frame_slot(frames[i]);
            assert_ptr_equal(fwr_frame_image(frames[i])->data[1], sources[slots[i]].data[1]);
            ((uint8_t *)sources[slots[i]].data[2])[0] = (uint8_t)round;
        }
        for (int i = 0; i < BUFFERS; i++)
            assert_ok(fwr_submit(frames[i]));
        for (int i = 0; i < BUFFERS; i++) {
            assert_ok(fwr_pull(l.out, TIMEOUT, &frames[i]));
            assert_same_pixels(&format, &targets[fwr_frame_slot(frames[i])], &sources[slots[i]]);
            fwr_release(frames[i]);
        }
    }
    test_driver_unseal();

    fwr_pipeline_destroy(l.p);
    for (int i = 0; i < BUFFERS; i++) {
        free_image(&sources[i]);
        free_image(&targets[i]);
    }
}

static void a_wrong_image_is_refused_and_the_pipeline_goes_on(void **state) {
    const loop l = start_loop(grey(), NULL);
    uint8_t pixels[WIDTH * HEIGHT];
    const struct {
        fwr_image image;
        const char *message;
    } wrong[] = {
        {{.data = {pixels}, .width = 32, .height = 16},
         "the image is 32x16, but the port is 64x16"},
        {{.data = {pixels}, .format = FWR_NV12}, "the image is nv12, but the port is gray8"},
        {{.data = {pixels}, .stride = {WIDTH - 1}}, "its rows are 64 bytes"},
        {{.width = WIDTH}, "no pixels"},
    };
    (void)state;

    for (int i = 0; i < FWR_COUNT(wrong); i++) {
        fwr_image image = wrong[i].image;

        assert_status(fwr_push(l.in, &image, TIMEOUT), FWR_ERR_USAGE);
        assert_contains(fwr_last_error(), wrong[i].message);
        assert_status(fwr_pull_into(l.out, &image, TIMEOUT), FWR_ERR_USAGE);
    }
    assert_status(push_numbered(l.out, 0, NULL, TIMEOUT, NULL), FWR_ERR_USAGE);
    assert_contains(fwr_last_error(), "output is not an input");
    assert_status(fwr_push(l.in, NULL, TIMEOUT), FWR_ERR_USAGE);

    must_push(l.in, 3, NULL);
    assert_int_equal(must_pull(l.out), 3);
    assert_ok(fwr_pipeline_finish(l.p, TIMEOUT));
    assert_status(push_numbered(l.in, 4, NULL, TIMEOUT, NULL), FWR_ERR_USAGE);
    assert_contains(fwr_last_error(), "the pipeline was finished");
    assert_counts(l.p, NULL, 1, 0, 0, 0);
    fwr_pipeline_destroy(l.p);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_format_comes_back_whole_at_any_stride),
        cmocka_unit_test(a_frame_larger_than_the_cache_comes_back_whole),
        cmocka_unit_test(a_bottom_up_image_arrives_upright),
        cmocka_unit_test(planes_that_are_not_given_follow_the_first),
        cmocka_unit_test(timestamps_are_kept_or_generated),
        cmocka_unit_test(a_full_pipeline_applies_backpressure_and_its_descriptors_show_it),
        cmocka_unit_test(a_longer_queue_takes_that_many_frames_more),
        cmocka_unit_test(the_caller_holds_no_more_frames_than_declared),
        cmocka_unit_test(frames_from_many_threads_keep_each_threads_order),
        cmocka_unit_test(the_callers_buffers_serve_as_the_pools),
        cmocka_unit_test(a_wrong_image_is_refused_and_the_pipeline_goes_on),
    };

    test_driver_watch();
    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
