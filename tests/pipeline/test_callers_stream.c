/* Device memory and signals that are ordered against a held stream of the caller's. */
#include "probe.h"

#include "base/os/clock.h"
#include "device/kernels.h"

#include <string.h>

/* The caller's side: a stream that can be held, and a frame in pinned and in device memory. */
typedef struct caller {
    fwr_device *device;
    fwr_module *module;
    fwr_function *hold;
    fwr_stream *stream;
    fwr_fence *fence;
    atomic_uint *released;
    fwr_image host, gpu;
    fwr_pipeline *p;
    fwr_port *in, *out;
} caller;

static int set_up(void **state) {
    static caller c;
    fwr_device *device = test_device();
    const fwr_device_ops *ops = device->ops;

    c = (caller){.device = device, .host.stride = {WIDTH}, .gpu.stride = {WIDTH}};
    assert_ok(ops->module_load(device, test_device_kernels, &c.module));
    assert_ok(ops->function_get(device, c.module, "hold", &c.hold));
    assert_ok(ops->stream_create(device, false, &c.stream));
    assert_ok(ops->fence_create(device, FWR_FENCE_SLEEPING, &c.fence));
    assert_ok(ops->alloc(device, FWR_MEMORY_HOST, sizeof *c.released, (void **)&c.released));
    assert_ok(ops->alloc(device, FWR_MEMORY_HOST, WIDTH * HEIGHT, &c.host.data[0]));
    assert_ok(ops->alloc(device, FWR_MEMORY_DEVICE, WIDTH * HEIGHT, &c.gpu.data[0]));
    c.gpu.stream = c.stream;
    *state = &c;
    return 0;
}

static void synchronise(const caller *c) {
    assert_ok(c->device->ops->fence_record(c->device, c->fence, c->stream));
    assert_ok(c->device->ops->fence_wait(c->device, c->fence));
}

static int tear_down(void **state) {
    const caller *c = *state;
    const fwr_device_ops *ops = c->device->ops;

    fwr_pipeline_destroy(c->p);
    synchronise(c);
    ops->free(c->device, FWR_MEMORY_DEVICE, c->gpu.data[0]);
    ops->free(c->device, FWR_MEMORY_HOST, c->host.data[0]);
    ops->free(c->device, FWR_MEMORY_HOST, c->released);
    ops->fence_destroy(c->device, c->fence);
    ops->stream_destroy(c->device, c->stream);
    ops->module_unload(c->device, c->module);
    return 0;
}

static void start(caller *c, fwr_memory in, fwr_memory out) {
    c->p = fwr_pipeline_create(c->device, fwr_pipeline_params(.depth = 1));
    c->in = add_grey_input(c->p, .memory = in);
    c->out = fwr_add_output(c->p, c->in, fwr_output_params(.memory = out));
    assert_ok(fwr_pipeline_start(c->p));
}

static void hold_stream(const caller *c) {
    const fwr_launch launch = launch_of(c->hold, (test_args){.word = (uint32_t *)c->released});

    atomic_store(c->released, 0);
    assert_ok(c->device->ops->launch(c->device, c->stream, &launch));
}

/* Copies between the caller's pinned frame and one on the GPU, on the caller's stream. */
static void queue_copy(const caller *c, const fwr_image *gpu, bool upload) {
    const fwr_format format = {.width = WIDTH, .height = HEIGHT, .pixel = FWR_GRAY8};
    const fwr_image_transfer copy = {.format = &format,
                                     .to = upload ? gpu : &c->host,
                                     .from = upload ? &c->host : gpu,
                                     .to_memory = upload ? FWR_MEMORY_DEVICE : FWR_MEMORY_HOST,
                                     .from_memory = upload ? FWR_MEMORY_HOST : FWR_MEMORY_DEVICE};

    assert_ok(fwr_device_transfer(c->device, c->stream, &copy));
}

static void assert_arrives_only_after_release(const caller *c, uint64_t number) {
    fwr_frame *frame;

    assert_status(fwr_pull(c->out, SHORT_WAIT, &frame), FWR_TIMEOUT);
    atomic_store(c->released, 1);
    assert_int_equal(must_pull(c->out), number);
}

static void a_push_reads_device_memory_in_the_streams_order(void **state) {
    caller *c = *state;

    start(c, FWR_MEMORY_DEVICE, FWR_MEMORY_HOST);
    test_driver_seal();
    draw_numbered(&c->host, 4);
    hold_stream(c);
    queue_copy(c, &c->gpu, true);
    c->gpu.tag = 4;
    assert_ok(fwr_push(c->in, &c->gpu, TIMEOUT));

    char *text = fwr_pipeline_explain(c->p);
    assert_contains(text, "waits for the caller's stream");
    fwr_free(text);
    assert_arrives_only_after_release(c, 4);
    test_driver_unseal();
}

static void a_borrowed_device_frame_is_used_once_the_stream_has_filled_it(void **state) {
    caller *c = *state;
    fwr_frame *frame;

    start(c, FWR_MEMORY_DEVICE, FWR_MEMORY_HOST);
    draw_numbered(&c->host, 6);
    assert_ok(fwr_borrow(c->in, TIMEOUT, &frame));
    hold_stream(c);
    queue_copy(c, fwr_frame_image(frame), true);
    fwr_frame_image(frame)->stream = c->stream;
    fwr_frame_image(frame)->tag = 6;
    assert_ok(fwr_submit(frame));
    assert_arrives_only_after_release(c, 6);
}

/* Passes enough frames to reuse every slot that is free. */
static void cycle_slots(const caller *c) {
    for (uint64_t i = 100; i < 130; i++) {
        fwr_frame *frame;

        must_push(c->in, i, NULL);
        assert_ok(fwr_pull(c->out, TIMEOUT, &frame));
        fwr_frame_image(frame)->stream = FWR_NO_STREAM;
        fwr_release(frame);
    }
}

static void assert_stream_reads(caller *c, uint64_t number) {
    cycle_slots(c);
    atomic_store(c->released, 1);
    synchronise(c);
    c->host.tag = number;
    assert_true(is_numbered(&c->host, number));
}

static void a_released_device_frame_is_not_reused_before_the_stream_has_read_it(void **state) {
    caller *c = *state;
    fwr_frame *frame;

    start(c, FWR_MEMORY_HOST, FWR_MEMORY_DEVICE);
    must_push(c->in, 8, NULL);
    assert_ok(fwr_pull(c->out, TIMEOUT, &frame));
    hold_stream(c);
    queue_copy(c, fwr_frame_image(frame), false);
    fwr_frame_image(frame)->stream = c->stream;
    fwr_release(frame);
    assert_stream_reads(c, 8);
}

static fwr_buffer *keep_and_read_on_held_stream(const caller *c, uint64_t number) {
    fwr_frame *frame;
    fwr_buffer *buffer;
    fwr_image image;

    must_push(c->in, number, NULL);
    assert_ok(fwr_pull(c->out, TIMEOUT, &frame));
    assert_ok(fwr_frame_keep(frame, &buffer, &image));
    assert_ok(fwr_buffer_use_stream(buffer, c->stream));
    hold_stream(c);
    queue_copy(c, &image, false);
    return buffer;
}

static void a_kept_frame_is_not_reused_before_the_stream_has_read_it(void **state) {
    caller *c = *state;

    start(c, FWR_MEMORY_HOST, FWR_MEMORY_DEVICE);
    fwr_buffer_release(keep_and_read_on_held_stream(c, 3));
    assert_stream_reads(c, 3);
}

static void a_copied_frame_is_not_freed_before_the_stream_has_read_it(void **state) {
    caller *c = *state;
    fwr_frame *frame;
    fwr_buffer *first;

    start(c, FWR_MEMORY_HOST, FWR_MEMORY_DEVICE);
    must_push(c->in, 1, NULL);
    assert_ok(fwr_pull(c->out, TIMEOUT, &frame));
    assert_ok(fwr_frame_keep(frame, &first, &(fwr_image){0}));
    fwr_buffer_release(keep_and_read_on_held_stream(c, 5));
    fwr_buffer_release(first);
    assert_stream_reads(c, 5);
}

static void a_pull_writes_device_memory_in_the_streams_order(void **state) {
    caller *c = *state;

    start(c, FWR_MEMORY_HOST, FWR_MEMORY_DEVICE);
    must_push(c->in, 9, NULL);
    hold_stream(c);
    assert_ok(fwr_pull_into(c->out, &c->gpu, TIMEOUT));
    queue_copy(c, &c->gpu, false);
    assert_stream_reads(c, 9);
}

static void a_stream_signals_when_its_work_completes(void **state) {
    caller *c = *state;
    fwr_timeline *t = fwr_timeline_create(c->device, NULL);

    start(c, FWR_MEMORY_HOST, FWR_MEMORY_HOST);
    must_push(c->in, 2, fwr_job_params(.waits = &(fwr_point){t, 1}, .wait_count = 1));
    hold_stream(c);
    assert_ok(fwr_timeline_signal_after(t, 1, c->stream));
    assert_arrives_only_after_release(c, 2);
    assert_ok(fwr_timeline_destroy(t));
}

typedef struct chained_launches {
    const caller *caller;
    fwr_timeline *first_done;
    int launches;
    fwr_status early, late;
} chained_launches;

/* The first frame's work stays on the device until the second's launch lets it go. */
static int wait_for_the_frame_before(void *user, const fwr_kernel_args *args, void *stream) {
    chained_launches *r = user;
    const caller *c = r->caller;
    const fwr_launch hold = launch_of(c->hold, (test_args){.word = (uint32_t *)c->released});
    (void)args;

    if (r->launches++ == 0)
        return c->device->ops->launch(c->device, stream, &hold);
    r->early = fwr_timeline_wait(r->first_done, 1, NULL, SHORT_WAIT);
    atomic_store(c->released, 1);
    r->late = fwr_timeline_wait(r->first_done, 1, NULL, TIMEOUT);
    return 0;
}

static void a_launch_may_wait_for_a_job_whose_work_it_has_queued(void **state) {
    caller *c = *state;
    chained_launches r = {.caller = c, .first_done = fwr_timeline_create(c->device, NULL)};
    fwr_frame *frame;

    atomic_store(c->released, 0);
    c->p = fwr_pipeline_create(c->device, NULL);
    c->in = add_grey_input(c->p, .memory = FWR_MEMORY_DEVICE);
    c->out = fwr_add_kernel(c->p, c->in,
                            fwr_kernel_params(.launch = wait_for_the_frame_before, .user = &r));
    c->out = fwr_add_output(c->p, c->out, NULL);
    assert_ok(fwr_pipeline_start(c->p));
    for (size_t i = 0; i < 2; i++) {
        assert_ok(fwr_borrow(c->in, TIMEOUT, &frame));
        fwr_frame_image(frame)->stream = FWR_NO_STREAM;
        assert_ok(fwr_submit_job(
            frame, fwr_job_params(.signals = &(fwr_point){r.first_done, 1}, .signal_count = 1 - i),
            NULL));
    }
    for (int i = 0; i < 2; i++)
        assert_ok(fwr_pull(c->out, TIMEOUT, &frame));

    assert_int_equal(r.early, FWR_TIMEOUT);
    assert_int_equal(r.late, FWR_OK);
    assert_ok(fwr_timeline_destroy(r.first_done));
}

#define caller_test(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

static void a_released_batch_is_not_reused_before_the_stream_has_read_it(void **state) {
    caller *c = *state;
    fwr_frame_batch *batches[3], *next;
    fwr_batcher *batcher;

    assert_ok(fwr_batcher_create(
        c->device, fwr_batcher_params(.tensor = fwr_tensor_params(.width = 8, .height = 8)),
        &batcher));
    c->p = fwr_pipeline_create(c->device, NULL);
    c->in = fwr_add_input(c->p,
                          fwr_input_params(.width = WIDTH, .height = HEIGHT, .format = FWR_GRAY8));
    fwr_add_to_batcher(c->p, c->in, fwr_batcher_source_params(.batcher = batcher, .queue = 4));
    assert_ok(fwr_pipeline_start(c->p));
    for (int i = 0; i < 4; i++)
        assert_ok(fwr_push(c->in, &c->host, FWR_FOREVER));
    for (int i = 0; i < 3; i++)
        assert_ok(fwr_batcher_pull(batcher, FWR_FOREVER, &batches[i]));

    hold_stream(c);
    for (int i = 0; i < 3; i++)
        fwr_frame_batch_release(batches[i], c->stream);
    assert_status(fwr_batcher_pull(batcher, FWR_MS(20), &next), FWR_TIMEOUT);
    assert_contains(fwr_last_error(), "still use them");

    atomic_store(c->released, 1);
    assert_ok(fwr_batcher_pull(batcher, FWR_FOREVER, &next));
    fwr_frame_batch_release(next, FWR_NO_STREAM);
    fwr_batcher_destroy(batcher);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        caller_test(a_push_reads_device_memory_in_the_streams_order),
        caller_test(a_borrowed_device_frame_is_used_once_the_stream_has_filled_it),
        caller_test(a_released_device_frame_is_not_reused_before_the_stream_has_read_it),
        caller_test(a_released_batch_is_not_reused_before_the_stream_has_read_it),
        caller_test(a_kept_frame_is_not_reused_before_the_stream_has_read_it),
        caller_test(a_copied_frame_is_not_freed_before_the_stream_has_read_it),
        caller_test(a_pull_writes_device_memory_in_the_streams_order),
        caller_test(a_stream_signals_when_its_work_completes),
        caller_test(a_launch_may_wait_for_a_job_whose_work_it_has_queued),
    };

    test_driver_watch();
    test_device();
    define_mocks();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
