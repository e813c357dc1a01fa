/* The batcher: when a batch leaves, whose frames are in it, and sources that stall, end or go. */
#include "device.h"

#include "api/batcher/queues.h"
#include "base/os/clock.h"
#include "support/clip_cache.h"

#include <stdlib.h>

enum {
    SIDE = 6,
    BYTES = 3 * SIDE * SIDE
};

/* Its nth frame is grey at the level 10 * tag + n, and has the timestamp 100 * n. */
typedef struct camera {
    fwr_pipeline *p;
    fwr_port *input;
    int tag, pushed;
} camera;

static fwr_batcher *create(int batch, fwr_timeout max_delay) {
    fwr_batcher *batcher;

    assert_ok(fwr_batcher_create(
        test_device(),
        fwr_batcher_params(.tensor = fwr_tensor_params(.width = SIDE, .height = SIDE),
                           .batch = batch, .max_delay = max_delay),
        &batcher));
    return batcher;
}

static camera attach(fwr_batcher *batcher, int tag, int queue, bool live) {
    camera c = {.p = fwr_pipeline_create(test_device(), NULL), .tag = tag};

    c.input = fwr_add_input(c.p, fwr_input_params(.width = 8 + tag, .height = 8,
                                                  .format = FWR_GRAY8, .time_base = {1, 1000}));
    fwr_add_to_batcher(
        c.p, c.input,
        fwr_batcher_source_params(.batcher = batcher, .tag = tag, .queue = queue, .live = live));
    assert_ok(fwr_pipeline_start(c.p));
    return c;
}

static fwr_job_id submit(camera *c) {
    uint8_t pixels[32 * 8];
    const fwr_image image = {.data = {pixels}, .pts = 100 * c->pushed, .tag = 7 + c->pushed};
    fwr_job_id job;

    memset(pixels, 10 * c->tag + c->pushed++, sizeof pixels);
    assert_ok(fwr_push_job(c->input, &image, NULL, FWR_FOREVER, &job));
    return job;
}

/* Returns once the frames have reached the batcher. */
static void push(camera *c, int count) {
    for (int i = 0; i < count; i++)
        assert_ok(fwr_job_wait(c->p, submit(c), FWR_FOREVER));
}

/* The levels of the batch's frames, as in "10 20". Each must agree with its description. */
static const char *levels_of(const fwr_frame_batch *batch) {
    fwr_batched_frame *frame = fwr_batched_frame();
    const char *levels = "";
    fwr_tensor tensor;
    int count = 0;

    assert_ok(fwr_frame_batch_tensor(batch, &tensor));
    uint8_t *data = download(tensor.data, tensor.size);
    for (; fwr_frame_batch_describe(batch, count, frame) == FWR_OK; count++) {
        const int level = (int)(10 * frame->source + frame->index);

        for (int i = 0; i < BYTES; i++)
            assert_int_equal(data[count * BYTES + i], level);
        assert_int_equal(frame->pts, 100 * frame->index);
        assert_int_equal(frame->tag, 7 + frame->index);
        assert_int_equal(frame->time_base.den, 1000);
        assert_int_equal(frame->width, 8 + frame->source);
        levels = test_text("%s%s%d", levels, count ? " " : "", level);
        if (frame->dropped)
            levels = test_text("%s(lost %d)", levels, (int)frame->dropped);
    }
    assert_memory_equal(tensor.shape, ((int64_t[]){count, 3, SIDE, SIDE}), 4 * sizeof(int64_t));
    free(data);
    return levels;
}

static const char *pull(fwr_batcher *batcher) {
    fwr_frame_batch *batch;

    assert_ok(fwr_batcher_pull(batcher, FWR_FOREVER, &batch));

    const char *levels = levels_of(batch);
    fwr_frame_batch_release(batch, NULL);
    return levels;
}

static void assert_no_batch(fwr_batcher *batcher, fwr_status status) {
    fwr_frame_batch *batch;

    assert_status(fwr_batcher_pull(batcher, status == FWR_END ? FWR_FOREVER : FWR_MS(2), &batch),
                  status);
}

static void batch_leaves_when_it_is_full_and_sources_take_turns(void **state) {
    fwr_batcher *batcher = create(4, FWR_FOREVER);
    camera fast = attach(batcher, 1, 8, false), slow = attach(batcher, 2, 8, false);

    (void)state;
    test_driver_seal();
    push(&fast, 3);
    assert_no_batch(batcher, FWR_TIMEOUT);
    push(&fast, 4);
    push(&slow, 1);
    assert_string_equal(pull(batcher), "10 20 11 12");
    assert_string_equal(pull(batcher), "13 14 15 16");
    test_driver_unseal();
    fwr_pipeline_destroy(fast.p);
    fwr_pipeline_destroy(slow.p);
    fwr_batcher_destroy(batcher);
}

static void stalled_source_holds_up_nobody_past_the_deadline(void **state) {
    fwr_batcher *batcher = create(3, FWR_MS(3));
    camera a = attach(batcher, 1, 0, true), stalled = attach(batcher, 2, 0, true);

    (void)state;
    for (int i = 0; i < 3; i++) {
        submit(&a);
        assert_string_equal(pull(batcher), test_text("%d", 10 + i));
    }
    fwr_pipeline_destroy(a.p);
    fwr_pipeline_destroy(stalled.p);
    fwr_batcher_destroy(batcher);
}

static void live_source_keeps_its_newest_frames_and_counts_the_rest(void **state) {
    fwr_batcher *batcher = create(4, FWR_FOREVER);
    camera c = attach(batcher, 1, 0, true);
    fwr_counts *counts = fwr_counts();

    (void)state;
    push(&c, 7);
    assert_string_equal(pull(batcher), "15(lost 5) 16");
    assert_ok(fwr_pipeline_finish(c.p, FWR_FOREVER));
    assert_ok(fwr_pipeline_counts(c.p, NULL, counts));
    assert_int_equal(counts->delivered, 2);
    assert_int_equal(counts->dropped, 5);
    fwr_pipeline_destroy(c.p);
    fwr_batcher_destroy(batcher);
}

static void sources_end_and_go_and_others_come(void **state) {
    fwr_batcher *batcher = create(4, FWR_FOREVER);

    (void)state;
    assert_no_batch(batcher, FWR_TIMEOUT);

    camera ending = attach(batcher, 1, 0, false), going = attach(batcher, 2, 0, false);
    push(&ending, 2);
    push(&going, 1);
    assert_status(fwr_pipeline_finish(ending.p, FWR_MS(2)), FWR_TIMEOUT);
    fwr_pipeline_destroy(going.p);
    assert_string_equal(pull(batcher), "10 11");
    assert_ok(fwr_pipeline_wait(ending.p, FWR_FOREVER));
    assert_no_batch(batcher, FWR_END);

    camera coming = attach(batcher, 3, 0, false);
    push(&coming, 4);
    assert_string_equal(pull(batcher), "30 31 32 33");
    fwr_pipeline_destroy(ending.p);
    fwr_pipeline_destroy(coming.p);
    fwr_batcher_destroy(batcher);
}

static void batches_and_pipelines_outlive_their_batcher(void **state) {
    fwr_batcher *batcher = create(1, 0);
    camera c = attach(batcher, 1, 2, false);
    fwr_frame_batch *held[6];

    (void)state;
    for (int i = 0; i < FWR_COUNT(held); i++) {
        submit(&c);
        assert_ok(fwr_batcher_pull(batcher, FWR_FOREVER, &held[i]));
    }
    push(&c, 2);
    fwr_batcher_destroy(batcher);
    push(&c, 9);
    assert_ok(fwr_pipeline_finish(c.p, FWR_FOREVER));
    fwr_pipeline_destroy(c.p);

    for (int i = 0; i < FWR_COUNT(held); i++) {
        assert_string_equal(levels_of(held[i]), test_text("%d", 10 + i));
        fwr_frame_batch_release(held[i], FWR_NO_STREAM);
    }
}

static void files_lose_no_frame_beside_a_live_one(void **state) {
    const char *clip = test_ffmpeg_output(
        "clip.mkv", "-f lavfi -i testsrc2=size=64x48:rate=250 -frames:v 25 -c:v mpeg4");
    fwr_batcher *batcher = create(4, 0);
    fwr_batched_frame *frame = fwr_batched_frame();
    fwr_pipeline *p[3];
    int64_t next[3] = {0};
    fwr_frame_batch *batch;
    fwr_status status;

    (void)state;
    for (int i = 0; i < 3; i++) {
        p[i] = fwr_pipeline_create(test_device(), NULL);
        fwr_add_to_batcher(p[i],
                           fwr_add_decoder(p[i], fwr_decoder_params(.url = clip, .software = true,
                                                                    .live = i == 2)),
                           fwr_batcher_source_params(.batcher = batcher, .tag = i, .queue = 1 + i));
        assert_ok(fwr_pipeline_start(p[i]));
    }
    while ((status = fwr_batcher_pull(batcher, FWR_FOREVER, &batch)) == FWR_OK) {
        for (int i = 0; fwr_frame_batch_describe(batch, i, frame) == FWR_OK; i++) {
            assert_true(frame->source == 2 ? frame->index >= next[2]
                                           : frame->index == next[frame->source]);
            next[frame->source] = frame->index + 1;
        }
        fwr_frame_batch_release(batch, FWR_NO_STREAM);
    }
    assert_status(status, FWR_END);
    assert_true(next[0] == 25 && next[1] == 25 && next[2] > 0);
    for (int i = 0; i < 3; i++) {
        assert_ok(fwr_pipeline_wait(p[i], FWR_FOREVER));
        fwr_pipeline_destroy(p[i]);
    }
    fwr_batcher_destroy(batcher);
}

static void dropping_frames_does_not_put_off_the_deadline(void **state) {
    fwr_queued_frame frames[2];
    fwr_source_queue busy = {.frames = frames, .limit = 1, .drops = true}, idle = {.limit = 1};
    fwr_source_queues queues = {TAILQ_HEAD_INITIALIZER(queues.list), .batch = 2, .max_delay = 50};

    (void)state;
    TAILQ_INSERT_TAIL(&queues.list, &busy, link);
    TAILQ_INSERT_TAIL(&queues.list, &idle, link);
    assert_int_equal(fwr_source_queues_due(&queues), FWR_NEVER);
    for (int64_t now = 100; now < 140; now += 10) {
        fwr_source_queue_push(&busy, (fwr_queued_frame){.since = now});
        assert_int_equal(fwr_source_queues_due(&queues), 150);
    }
}

static int pull_in_stage(void *batcher, const fwr_host_step *step) {
    fwr_frame_batch *batch;

    (void)step;
    return fwr_batcher_pull(batcher, FWR_FOREVER, &batch) != FWR_ERR_DEADLOCK;
}

static void misuse_is_refused(void **state) {
    fwr_batcher *batcher;

    (void)state;
    assert_status(fwr_batcher_create(test_device(), NULL, &batcher), FWR_ERR_USAGE);
    assert_contains(fwr_last_error(), "a width and a height");

    batcher = create(2, FWR_FOREVER);
    camera c = {.p = fwr_pipeline_create(test_device(), NULL)};
    c.input = fwr_add_input(c.p, fwr_input_params(.width = 8, .height = 8, .format = FWR_GRAY8));
    fwr_add_to_batcher(c.p, c.input, fwr_batcher_source_params(.batcher = batcher));
    fwr_add_host_stage(c.p, c.input,
                       fwr_host_stage_params(.run = pull_in_stage, .user = batcher, .sink = true));
    assert_ok(fwr_pipeline_start(c.p));
    push(&c, 1);
    fwr_pipeline_destroy(c.p);
    fwr_batcher_destroy(batcher);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(batch_leaves_when_it_is_full_and_sources_take_turns),
        cmocka_unit_test(stalled_source_holds_up_nobody_past_the_deadline),
        cmocka_unit_test(live_source_keeps_its_newest_frames_and_counts_the_rest),
        cmocka_unit_test(sources_end_and_go_and_others_come),
        cmocka_unit_test(batches_and_pipelines_outlive_their_batcher),
        cmocka_unit_test(files_lose_no_frame_beside_a_live_one),
        cmocka_unit_test(dropping_frames_does_not_put_off_the_deadline),
        cmocka_unit_test(misuse_is_refused),
    };

    open_tensor_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
