/* The topology that deadlocks hand-written pipelines: four producers, a stage that frees device
 * memory while others launch, and a sink that falls behind. */
#include "fixture.h"

#include "base/os/clock.h"
#include "base/os/thread.h"

#include <string.h>

enum {
    PRODUCERS = 4,
    FREE_EVERY = 16, /* frames */
    SLEEP_EVERY = 200
};

typedef struct producer {
    fwr_thread thread;
    uint64_t number;
    fwr_status status;
} producer;

static int frame_count;
static int frees;

/* The driver's own, which are not counted as the library's. */
static int (*driver_alloc)(uint64_t *address, size_t size);
static int (*driver_free)(uint64_t address);

static uint8_t pixel_of(uint64_t tag, int i) {
    return (uint8_t)((tag * 2654435761U >> 7) + tag + (uint64_t)i * 31);
}

static void *produce(void *arg) {
    producer *p = arg;
    uint8_t pixels[WIDTH * HEIGHT];

    for (uint64_t tag = p->number; tag < (uint64_t)frame_count && !p->status; tag += PRODUCERS) {
        for (int i = 0; i < WIDTH * HEIGHT; i++)
            pixels[i] = pixel_of(tag, i);
        p->status = fwr_push(fixture.inputs[0], &(fwr_image){.data = {pixels}, .tag = tag},
                             FWR_SECONDS(20));
    }
    return NULL;
}

static int copy_and_free(void *user, const fwr_host_step *step) {
    const fwr_image *input = &step->inputs[0];
    uint64_t address;
    (void)user;

    for (int y = 0; y < HEIGHT; y++)
        memcpy((char *)step->output->data[0] + y * step->output->stride[0],
               (char *)input->data[0] + y * input->stride[0], WIDTH);
    if (!driver_free || step->index % FREE_EVERY)
        return 0;

    frees++;
    return driver_alloc(&address, 4096) || driver_free(address);
}

static fwr_port *build(void) {
    fixture_open(0);
    fwr_port *port = fixture.inputs[0] = fwr_add_input(
        fixture.pipeline, fwr_input_params(.width = WIDTH, .height = HEIGHT, .format = FWR_GRAY8));

    for (int value = 1; value <= 2; value++)
        port = fixture_add_combine(
            port, fwr_kernel_params(.values = &value, .values_size = sizeof(int), .pure = true));
    port = fwr_add_host_stage(fixture.pipeline, port, fwr_host_stage_params(.run = copy_and_free));
    port = fixture_add_combine(port, fwr_kernel_params(.name = "index"));
    return fwr_add_output(fixture.pipeline, port, NULL);
}

static void check_frame(const fwr_image *image, int index, uint64_t *next_tags) {
    assert_int_equal(image->pts, index);
    assert_int_equal(image->tag, next_tags[image->tag % PRODUCERS]);
    next_tags[image->tag % PRODUCERS] += PRODUCERS;

    for (int i = 0; i < WIDTH * HEIGHT; i++) {
        if (((uint8_t *)image->data[0])[i / WIDTH * image->stride[0] + i % WIDTH] !=
            (uint8_t)(pixel_of(image->tag, i) + 3 + index))
            fail_msg("frame %d is wrong at pixel %d", index, i);
    }
}

static producer producers[PRODUCERS];

static void frames_arrive_complete_and_in_order_with_nothing_allocated(void **state) {
    fwr_port *output = build();
    fwr_counts *counts = fwr_counts(.admitted = 0);
    uint64_t next_tags[PRODUCERS];
    const int64_t uploads = test_driver_calls("copy_htod");
    fwr_frame *frame;
    (void)state;

    assert_ok(fwr_pipeline_start(fixture.pipeline));
    test_driver_seal();
    for (int i = 0; i < PRODUCERS; i++) {
        producers[i].number = next_tags[i] = (uint64_t)i;
        assert_ok(fwr_thread_start(&producers[i].thread, "producer", produce, &producers[i]));
    }

    for (int index = 0; index < frame_count; index++) {
        assert_ok(fwr_pull(output, FWR_SECONDS(20), &frame));
        if (index % SLEEP_EVERY == 0)
            fwr_sleep(FWR_MS(2));
        check_frame(fwr_frame_image(frame), index, next_tags);
        fwr_release(frame);
    }
    assert_ok(fwr_pipeline_finish(fixture.pipeline, FWR_SECONDS(20)));
    assert_status(fwr_pull(output, FWR_NO_WAIT, &frame), FWR_END);
    test_driver_unseal();

    assert_ok(fwr_pipeline_counts(fixture.pipeline, output, counts));
    assert_int_equal(counts->admitted, frame_count);
    assert_int_equal(counts->delivered, frame_count);
    assert_int_equal(frees, test_on_cuda() ? frame_count / FREE_EVERY : 0);
    assert_true(test_driver_calls("copy_htod") - uploads >= (test_on_cuda() ? 2 * frame_count : 0));
    assert_int_equal(test_driver_calls("exec_launch"), test_on_cuda() ? frame_count : 0);
    print_message("%d frames, %d calls of cuMemFree, %lld graph launches, %lld node updates\n",
                  frame_count, frees, (long long)test_driver_calls("exec_launch"),
                  (long long)test_driver_calls("exec_set_kernel"));
}

static int join_and_close(void **state) {
    fwr_pipeline_abort(fixture.pipeline);
    for (int i = 0; i < PRODUCERS; i++)
        fwr_thread_join(&producers[i].thread);
    return fixture_close(state);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(frames_arrive_complete_and_in_order_with_nothing_allocated,
                                  join_and_close),
    };

    fixture_init();
    frame_count = test_on_cuda() && !test_fake() ? 100000 : 4000;
    if (test_on_cuda()) {
        driver_alloc = test_driver_symbol("cuMemAlloc_v2");
        driver_free = test_driver_symbol("cuMemFree_v2");
    }
    return cmocka_run_group_tests(tests, NULL, NULL);
}
